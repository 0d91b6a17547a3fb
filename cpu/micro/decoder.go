package micro

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
)

// maxBlock is the most instructions in a block. Much of a longer one would never run.
const maxBlock = 24

// Source is what the decoder needs to know of the machine. No method has side effects.
type Source interface {
	// Code returns the bytes from va to the end of its page, or none if they
	// cannot be read.
	Code(va uint32) []byte
	// Reg returns a register, as a basis for guesses.
	Reg(r isa.Reg) uint32
	// Decoded returns the block that already starts at pc, or nil.
	Decoded(pc uint32) *Op
	// HasBreakpoint reports whether the debugger wants to stop at pc.
	HasBreakpoint(pc uint32) bool
}

// Instruments says which operations to add to those that the program needs.
type Instruments struct {
	Native  bool // Enter
	Observe bool // Observe
	// Timing, unless it is nil, asks for its operations in place of fixed costs.
	Timing Timer
}

// Request describes a block to decode.
type Request struct {
	PC  uint32
	PSL isa.PSL
	// Changing, unless it is nil, is the bytes of PC's page that the guest keeps rewriting. The block
	// reads those as it runs, and does not depend on them.
	Changing *mmu.ByteSet
	// Short limits the block to one instruction, for a variant that has many like it.
	Short bool
	// Alone limits the block to one instruction, and ignores a breakpoint on it. The processor takes over after it.
	Alone bool
	// Polled lets the engines go on by themselves after such a block, for as long as the budget lasts.
	Polled bool
	// Resume asks for the rest of a long instruction whose first part is done. It needs Alone.
	Resume bool
	// Again says that the first instruction has been started and rolled back.
	Again bool
	// Seen holds the values that its guards saw then, and Depth how many
	// variants have been tried.
	Seen  []uint32
	Depth uint8
	// Undo holds the Steps that came before that guard, for the block to undo.
	Undo []Op
	// Timed is how many timing operations the instruction had done.
	Timed uint32
}

// Restart returns the request to start op's instruction again. After a Guard that
// failed, it asks for a variant that suits what the guards saw. After a memory
// operation, it asks for the instruction in a block of its own.
func Restart(s *State, op *Op) Request {
	r := Request{PC: op.PC, Alone: true, Polled: s.Timer == nil, Again: true, Timed: timedBefore(op)}
	if op.Code != Guard {
		return r
	}
	r.Alone, r.Depth, r.Seen = op.Attr&Alone != 0, op.Depth()+1, []uint32{s.R[op.A]}
	for op := range op.Earlier() {
		switch op.Code {
		case Guard:
			r.Seen = slices.Insert(r.Seen, 0, s.R[op.A])
		case Step:
			r.Undo = append(r.Undo, *op)
		}
	}
	return r
}

// Decoder expands instructions. What it returns is valid until it is next used.
type Decoder struct {
	Source      Source
	Instruments Instruments

	request Request
	ops     []Op
	decoded mmu.ByteSet
	count   int  // instructions so far
	ended   bool // control does not reach the end of ops
	instruction
}

// instruction is the state of the instruction being expanded.
type instruction struct {
	pc       uint32
	next     uint32 // the address after it
	follow   uint32 // where decoding goes on
	start    int    // its first operation
	guards   int
	skip     uint32 // timing operations that were done before a restart
	unused   Reg    // the next temporary
	in       isa.Instruction
	operands [isa.MaxOperands]operand
	// read holds the literal, immediate, displacement or address of each specifier, if that is read
	// as the instruction runs.
	read  [isa.MaxOperands]Reg
	bytes [isa.MaxLen]byte
}

// Decode expands instructions from one page, until control leaves for good. It
// returns the operations and the bytes that they came from, or nothing if the first
// instruction cannot be fetched whole: decoding never faults.
func (d *Decoder) Decode(r Request) ([]Op, *mmu.ByteSet) {
	if r.Resume {
		r.PSL &^= isa.PSLCM // only VAX instructions can be part done
	}
	d.request, d.ops, d.decoded = r, d.ops[:0], mmu.ByteSet{}
	d.count, d.ended = 0, false
	if d.Instruments.Native && (!r.Alone || r.Polled) {
		d.ops = append(d.ops, Op{Code: Enter, PC: r.PC})
	}
	for _, step := range r.Undo {
		d.ops = append(d.ops, at(value{step.D, -step.ImmB}).in(Op{Code: Lea, D: step.D, PC: r.PC}))
	}
	pc := r.PC
	for d.expand(pc) && !d.ended {
		pc = d.follow
		if r.Alone || r.Short || d.isLongEnough() || !d.inPage(pc) || d.Source.Decoded(pc) != nil {
			break
		}
	}
	if d.count == 0 {
		return nil, nil
	}
	switch {
	case d.ended:
	case r.Alone && r.Polled && d.inPage(pc):
		d.emit(Op{Code: Poll, B: Zero, ImmB: pc})
		d.end(Op{Code: Jump, B: Zero, ImmB: pc})
		d.ops[len(d.ops)-1].Attr &^= Alone // so that it can be linked
	default:
		d.jump(constant(pc), 0)
	}
	return pruneFlags(d.ops), &d.decoded
}

// isLongEnough reports whether the block should end here. The native engine joins blocks up by itself, so
// it is spared decoding what follows a forward branch, a quarter of which never runs.
func (d *Decoder) isLongEnough() bool {
	if d.Instruments.Native {
		last := &d.ops[len(d.ops)-1]
		return d.count == maxBlock || last.Code.Is(Conditional) && last.ImmB > d.pc
	}
	return d.count == maxBlock
}

// resume calls a routine again. Its operands are already in the general registers.
func (d *Decoder) resume(err error) {
	if err != nil {
		d.fault(ReservedInstruction)
		return
	}
	d.emit(Op{Code: Routine, ImmB: uint32(d.in.Info.Opcode)})
}

func (d *Decoder) inPage(pc uint32) bool { return mmu.SamePage(pc, d.request.PC) }

// expand adds the instruction at pc, if all of it can be fetched.
func (d *Decoder) expand(pc uint32) bool {
	code := d.Source.Code(pc)
	here := len(code)
	length, err := d.parse(code, pc)
	if errors.Is(err, isa.ErrShort) && here > 0 {
		n := copy(d.bytes[:], code)
		code = d.bytes[:n+copy(d.bytes[n:], d.Source.Code(pc+uint32(n)))]
		length, err = d.parse(code, pc)
	}
	if errors.Is(err, isa.ErrShort) {
		return false
	}
	start := pc & mmu.OffsetMask
	d.decoded.Add(start, uint32(min(length, here)))
	d.begin(pc, length)
	if d.request.Resume {
		d.resume(err)
		return true
	}
	if length > here || d.request.Changing != nil && d.request.Changing.HasAny(start, uint32(length)) {
		d.checkBytes(code[:length], err == nil && d.request.PSL&isa.PSLCM == 0)
	}
	d.issue(err)
	if d.request.PSL&isa.PSLCM != 0 {
		d.expandPDP11(code[:length])
	} else {
		d.expandVAX(code, err)
	}
	return true
}

// parse finds the length of the instruction that code starts with.
func (d *Decoder) parse(code []byte, pc uint32) (int, error) {
	if d.request.PSL&isa.PSLCM != 0 {
		return pdp11Length(code, pc)
	}
	err := d.in.Decode(code, pc)
	return d.in.Len, err
}

func (d *Decoder) begin(pc uint32, length int) {
	d.count++
	d.pc, d.next, d.follow = pc, pc+uint32(length), pc+uint32(length)
	d.start, d.guards, d.unused, d.read = len(d.ops), 0, T0, [isa.MaxOperands]Reg{}

	again := d.request.Again && d.count == 1
	breaks := !again && !d.request.Alone && d.Source.HasBreakpoint(pc)
	if d.Instruments.Timing != nil {
		d.beginTimed(again, breaks || d.Instruments.Observe || !d.inPage(d.next-1))
	}
	if breaks {
		d.emit(Op{Code: Break})
	}
	if d.Instruments.Observe {
		d.emit(Op{Code: Observe, ImmB: uint32(Bit(again))})
	}
}

func (d *Decoder) expandVAX(code []byte, err error) {
	if errors.Is(err, isa.ErrOpcode) {
		d.fault(ReservedInstruction)
		return
	}
	for i := range d.in.Count {
		d.specifier(i, code)
	}
	if err == nil {
		d.chargeOperands()
	}
	switch flow := flows[d.in.Info.Opcode.Index()]; {
	case err != nil:
		d.fault(ReservedMode)
	case flow != nil:
		flow(d)
	default:
		d.routine()
	}
}

// A flow expands an opcode, once its specifiers have filled in d.operands.
type flow func(d *Decoder)

// flows holds each opcode's flow. One that has none calls a routine.
var flows [isa.NumOpcodes]flow

func define(f flow, opcodes ...isa.Opcode) {
	for _, opcode := range opcodes {
		flows[opcode.Index()] = f
	}
}
