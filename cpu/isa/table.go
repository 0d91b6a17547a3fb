// Package isa describes the VAX instruction set: the opcode table, operand
// specifiers and the processor status longword. It decodes and disassembles
// instructions, and knows nothing of what they do.
package isa

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

//go:generate go run gen.go

// An Opcode is an instruction's first byte. If that is Escape, it is 0xFD00
// plus the second byte.
type Opcode uint16

// Escape is the first byte of a two-byte opcode.
const Escape = 0xFD

// NumOpcodes bounds Opcode.Index.
const NumOpcodes = 512

// Index numbers the opcodes densely, for arrays of NumOpcodes entries.
func (op Opcode) Index() int { return int(op & (NumOpcodes - 1)) }

// Append appends the opcode's one or two bytes to code.
func (op Opcode) Append(code []byte) []byte {
	if op > 0xFF {
		code = append(code, Escape)
	}
	return append(code, byte(op))
}

func (op Opcode) String() string {
	if info := Lookup(op); info != nil {
		return info.Name
	}
	return fmt.Sprintf("opcode %02X", uint16(op))
}

// Access is the use that an instruction makes of an operand.
type Access uint8

// The access types.
const (
	Read Access = iota
	Write
	Modify
	Address
	Field // the base of a bit field: an address, or a register
	Branch
)

const accessLetters = "rwmavb"

func (a Access) String() string { return accessLetters[a : a+1] }

// DataType is the type of an operand.
type DataType uint8

// The data types.
const (
	Byte DataType = iota
	Word
	Long
	Quad
	Octa
	F
	D
	G
	H
)

const typeLetters = "bwlqofdgh"

func (t DataType) String() string { return typeLetters[t : t+1] }

// Size is the type's size in bytes.
func (t DataType) Size() int { return int("\x01\x02\x04\x08\x10\x04\x08\x08\x10"[t]) }

// IsFloat reports whether t is one of the four floating types.
func (t DataType) IsFloat() bool { return t >= F }

// An Operand is what an instruction expects of one of its specifiers.
type Operand struct {
	Access Access
	Type   DataType
}

func (o Operand) String() string { return o.Access.String() + o.Type.String() }

// A Group is one of the classes into which Emer and Clark sorted instructions
// when they measured the 11/780.
type Group uint8

// The groups.
const (
	GroupSimple    Group = iota // moves, simple arithmetic, logic, branches and subroutines
	GroupField                  // bit fields and bit branches
	GroupFloat                  // floating point, and integer multiply and divide
	GroupCall                   // procedure call and return, PUSHR and POPR
	GroupSystem                 // privileged instructions, mode changes, queues and probes
	GroupCharacter              // character strings and CRC
	GroupDecimal                // decimal strings and EDITPC
	NumGroups
)

var groupNames = []string{"simple", "field", "float", "call", "system", "character", "decimal"}

func (g Group) String() string { return groupNames[g] }

// Info is a row of the opcode table. Callers must not change it.
type Info struct {
	Opcode   Opcode
	Name     string   // in upper case
	Aliases  []string // other names of the same opcode, such as CLRF for CLRL
	Group    Group
	Operands []Operand
}

// IsCase reports whether a table of word displacements follows the instruction.
func (info *Info) IsCase() bool {
	return info.Opcode == CASEB || info.Opcode == CASEW || info.Opcode == CASEL
}

//go:embed opcodes.txt
var tableText string

var (
	all              = parseTable(tableText)
	byOpcode, byName = indexTable(all)
)

// All returns every instruction, in opcode order.
func All() []*Info { return slices.Clone(all) }

// Lookup returns the instruction with an opcode, or nil if it is unassigned.
func Lookup(op Opcode) *Info {
	if info := byOpcode[op.Index()]; info != nil && info.Opcode == op {
		return info
	}
	return nil
}

// LookupName returns the instruction with a name or alias in either case, or nil.
func LookupName(name string) *Info { return byName[strings.ToUpper(name)] }

func parseTable(text string) (rows []*Info) {
	for line := range strings.Lines(text) {
		f := strings.Fields(line)
		if len(f) == 0 || f[0] == "#" {
			continue
		}
		op, err := strconv.ParseUint(f[0], 16, 16)
		if err != nil {
			panic(err)
		}
		names := strings.Split(f[1], ",")
		info := &Info{Opcode: Opcode(op), Name: names[0], Aliases: names[1:], Group: Group(slices.Index(groupNames, f[2]))}
		for _, o := range f[3:] {
			info.Operands = append(info.Operands, Operand{
				Access(strings.IndexByte(accessLetters, o[0])),
				DataType(strings.IndexByte(typeLetters, o[1])),
			})
		}
		rows = append(rows, info)
	}
	return rows
}

func indexTable(rows []*Info) (opcodes [NumOpcodes]*Info, names map[string]*Info) {
	names = make(map[string]*Info)
	for _, info := range rows {
		opcodes[info.Opcode.Index()] = info
		names[info.Name] = info
		for _, alias := range info.Aliases {
			names[alias] = info
		}
	}
	return opcodes, names
}
