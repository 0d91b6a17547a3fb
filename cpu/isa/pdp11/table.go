// Package pdp11 describes the instructions of compatibility mode, in which the
// VAX runs PDP-11 programs, and decodes and disassembles them.
package pdp11

import "strings"

// An Opcode is an instruction with its operand fields clear. The byte form of
// an instruction has the opcode of its word form.
type Opcode uint16

// The opcodes.
const (
	HALT Opcode = 0o000000
	RTI  Opcode = 0o000002
	BPT  Opcode = 0o000003
	IOT  Opcode = 0o000004
	RTT  Opcode = 0o000006
	JMP  Opcode = 0o000100
	RTS  Opcode = 0o000200
	CCC  Opcode = 0o000240 // clears the condition codes in its low bits
	SCC  Opcode = 0o000260 // sets them
	SWAB Opcode = 0o000300
	BR   Opcode = 0o000400
	BNE  Opcode = 0o001000
	BEQ  Opcode = 0o001400
	BGE  Opcode = 0o002000
	BLT  Opcode = 0o002400
	BGT  Opcode = 0o003000
	BLE  Opcode = 0o003400
	JSR  Opcode = 0o004000
	CLR  Opcode = 0o005000
	COM  Opcode = 0o005100
	INC  Opcode = 0o005200
	DEC  Opcode = 0o005300
	NEG  Opcode = 0o005400
	ADC  Opcode = 0o005500
	SBC  Opcode = 0o005600
	TST  Opcode = 0o005700
	ROR  Opcode = 0o006000
	ROL  Opcode = 0o006100
	ASR  Opcode = 0o006200
	ASL  Opcode = 0o006300
	MFPI Opcode = 0o006500
	MTPI Opcode = 0o006600
	SXT  Opcode = 0o006700
	MOV  Opcode = 0o010000
	CMP  Opcode = 0o020000
	BIT  Opcode = 0o030000
	BIC  Opcode = 0o040000
	BIS  Opcode = 0o050000
	ADD  Opcode = 0o060000
	MUL  Opcode = 0o070000
	DIV  Opcode = 0o071000
	ASH  Opcode = 0o072000
	ASHC Opcode = 0o073000
	XOR  Opcode = 0o074000
	SOB  Opcode = 0o077000
	BPL  Opcode = 0o100000
	BMI  Opcode = 0o100400
	BHI  Opcode = 0o101000
	BLOS Opcode = 0o101400
	BVC  Opcode = 0o102000
	BVS  Opcode = 0o102400
	BCC  Opcode = 0o103000
	BCS  Opcode = 0o103400
	EMT  Opcode = 0o104000
	TRAP Opcode = 0o104400
	MFPD Opcode = 0o106500
	MTPD Opcode = 0o106600
	SUB  Opcode = 0o160000

	byteBit = 0o100000
)

// A Field is the part of an instruction's first word that holds an operand.
type Field struct {
	Kind         FieldKind
	Shift, Width uint8
}

// FieldKind says how a field is read.
type FieldKind uint8

// The kinds of field.
const (
	General  FieldKind = iota // a mode and a register, or just a register if three bits wide
	Offset                    // a signed count of words from the next instruction
	Backward                  // a count of words back from it
	Number
)

// Mask returns the field's bits.
func (f Field) Mask() uint16 { return (1<<f.Width - 1) << f.Shift }

var (
	src, dst = Field{General, 6, 6}, Field{General, 0, 6}
	reg      = Field{General, 6, 3}

	single, double = []Field{dst}, []Field{src, dst}
	toReg, fromReg = []Field{dst, reg}, []Field{reg, dst}
	branch         = []Field{{Offset, 0, 8}}
)

// A row gives opcodes that follow each other, with their operands. A name that
// ends in + also has a byte form, and what follows a slash is another name.
var rows = []struct {
	first  Opcode
	names  string
	fields []Field
}{
	{HALT, "halt wait rti bpt iot reset rtt", nil},
	{JMP, "jmp", single},
	{RTS, "rts", []Field{{General, 0, 3}}},
	{SWAB, "swab", single},
	{BR, "br bne beq bge blt bgt ble", branch},
	{JSR, "jsr", fromReg},
	{CLR, "clr+ com+ inc+ dec+ neg+ adc+ sbc+ tst+ ror+ rol+ asr+ asl+", single},
	{MFPI, "mfpi mtpi sxt", single},
	{MOV, "mov+ cmp+ bit+ bic+ bis+ add", double},
	{MUL, "mul div ash ashc", toReg},
	{XOR, "xor", fromReg},
	{SOB, "sob", []Field{reg, {Backward, 0, 6}}},
	{BPL, "bpl bmi bhi blos bvc bvs bcc/bhis bcs/blo", branch},
	{EMT, "emt trap/sys", []Field{{Number, 0, 8}}},
	{MFPD, "mfpd mtpd", single},
	{SUB, "sub", double},
}

// codeNames are the forms of CCC and SCC that have names.
var codeNames = map[uint16]string{
	0o240: "nop", 0o241: "clc", 0o242: "clv", 0o244: "clz", 0o250: "cln", 0o257: "ccc",
	0o261: "sec", 0o262: "sev", 0o264: "sez", 0o270: "sen", 0o277: "scc",
}

// Info describes an instruction.
type Info struct {
	Opcode Opcode
	Word   uint16 // the first word, with its fields clear
	Name   string // empty for the forms of CCC and SCC that have none
	Byte   bool
	Fields []Field // in the order in which operands are written and evaluated
}

var all, byWord, byName = buildTables()

func buildTables() (list []*Info, words *[1 << 16]uint8, names map[string]*Info) {
	list, words, names = []*Info{nil}, new([1 << 16]uint8), map[string]*Info{}
	add := func(info *Info, span int) {
		for i := range span {
			words[int(info.Word)+i] = uint8(len(list))
		}
		list, names[info.Name] = append(list, info), info
	}
	for _, row := range rows {
		span := 1
		for _, f := range row.fields {
			span += int(f.Mask())
		}
		for i, text := range strings.Fields(row.names) {
			op := row.first + Opcode(i*span)
			name, alias, _ := strings.Cut(text, "/")
			name, hasByte := strings.CutSuffix(name, "+")
			add(&Info{op, uint16(op), name, false, row.fields}, span)
			names[alias] = names[name]
			if hasByte {
				add(&Info{op, uint16(op) | byteBit, name + "b", true, row.fields}, span)
			}
		}
	}
	for word := CCC; word <= SCC|0xF; word++ {
		add(&Info{Opcode: word &^ 0xF, Word: uint16(word), Name: codeNames[uint16(word)]}, 1)
	}
	delete(names, "")
	return list, words, names
}

// Lookup returns the instruction that starts with a word, or nil.
func Lookup(word uint16) *Info { return all[byWord[word]] }

// LookupName returns the instruction with a name in either case, or nil.
func LookupName(name string) *Info { return byName[strings.ToLower(name)] }
