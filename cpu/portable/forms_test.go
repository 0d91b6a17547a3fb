package portable

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/mem"
)

const (
	memorySize = 8 * mmu.PageSize
	procedure  = 0x100 // saves R6 and R7
	frame      = 0xC00 // as a CALLS of that procedure leaves it
)

// rig is a machine with mapping off, whose TLB holds all its memory.
type rig struct {
	ram *mem.RAM
	micro.State
}

func (r *rig) Code(va uint32) []byte   { return r.ram.Bytes()[va : va|mmu.OffsetMask+1] }
func (r *rig) Reg(n isa.Reg) uint32    { return r.R[n] }
func (*rig) Decoded(uint32) *micro.Op  { return nil }
func (*rig) HasBreakpoint(uint32) bool { return false }

func newRig() *rig {
	r := &rig{ram: mem.NewRAM(memorySize)}
	unit := mmu.New(r.ram)
	r.TLB.Init(&unit)
	for va := uint32(0); va < memorySize; va += mmu.PageSize {
		r.TLB.Fill(isa.Kernel, false, va, &r.ram.Bytes()[va], &mmu.ByteSet{})
		r.TLB.Fill(isa.Kernel, true, va, &r.ram.Bytes()[va], &mmu.ByteSet{})
	}
	return r
}

// load sets up random data and some code at address 0, and decodes that.
// R1 and R2 point at data, and R3 and R4 hold small numbers.
func (r *rig) load(t *testing.T, source string, seed uint64) []micro.Op {
	program, err := asm.Assemble("test.s", []byte("top: "+source+"\nhalt"), asm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range r.ram.Bytes() {
		r.ram.Bytes()[i] = []byte{0, 0, 0xFF, byte(random.Uint32())}[random.IntN(4)]
	}
	r.ram.Write(0, program.Image)
	r.ram.Write(procedure, []byte{0xC0, 0})
	r.ram.Write(frame+4, []byte{0, 0, 0xC0, 0x20})
	clear(r.R[:])
	r.R[1], r.R[2], r.R[3], r.R[4] = 0x400, 0x600, random.Uint32N(3), random.Uint32N(3)
	r.R[micro.SP], r.R[micro.FP], r.Flags = 0xB00, frame, micro.Flags{C: uint8(seed & 1)}
	d := micro.Decoder{Source: r}
	ops, _ := d.Decode(micro.Request{})
	return ops
}

// examples has code that should produce each fused form.
var examples = map[micro.Code]string{
	call:           "calls $1,*$0x100",
	callFrame:      "callg (r1),*$0x100",
	ret:            "ret",
	load4Move:      "movl (r1),r0",
	load4Load:      "addl3 (r1),(r2),r0",
	load4Add:       "addl2 (r1),r0",
	load4Step:      "movl (r1)+,r0",
	load4Store:     "movl (r1),(r2)",
	load4Push:      "pushl (r1)",
	load4Compare:   "cmpl (r1),r3; blss top",
	load1Move:      "movzbl (r1),r0",
	load1Step:      "movb (r1)+,r0",
	load1Bits:      "bbs $2,(r1),top",
	load1Compare:   "cmpb (r1),r3; beql top",
	signed1Narrow:  "cvtbl (r1),r0",
	signed1Step:    "cvtbl (r1)+,r0",
	modify4Add:     "addl2 r3,(r1)",
	push:           "pushl r3",
	store4Move:     "movl r3,(r1)",
	stepStore1:     "movb r3,(r1)+",
	store1Move:     "movb r3,(r1)",
	compare4Branch: "cmpl r3,r4; bgtru top",
	compare1Branch: "cmpb r3,r4; bleq top",
	move4Branch:    "movl r3,r0; bneq top",
	countBranch:    "sobgtr r3,top",
	countCompare:   "aoblss r4,r3,top",
	andMove:        "bicl2 $1,r3",
	orMove:         "bisl2 r4,r3",
	setSet:         "movc3 $4,(r1),(r2)",
}

// A sequence stops matching, and the engine just gets slower, if a flow changes its order.
func TestFlowsAreFused(t *testing.T) {
	r := newRig()
	for _, list := range sequences {
		for _, q := range list {
			ops := r.load(t, examples[q.form], 0)
			if Prepare(ops); !slices.ContainsFunc(ops, func(op micro.Op) bool { return micro.Code(op.Form) == q.form }) {
				t.Errorf("%q is not fused as form %d: %v", examples[q.form], q.form, ops)
			}
		}
	}
}

func TestFusionChangesNoResult(t *testing.T) {
	fused, plain := newRig(), newRig()
	for _, source := range examples {
		for seed := range uint64(20) {
			a, b := fused.load(t, source, seed), plain.load(t, source, seed)
			for i := range b {
				b[i].Form = uint8(single(&b[i]))
			}
			x := *Run(&fused.State, &fused.TLB.Views[isa.Kernel], Prepare(a))
			y := *Run(&plain.State, &plain.TLB.Views[isa.Kernel], &b[0])
			if x.Code.Is(micro.Memory) || x.Code == micro.Guard {
				t.Fatalf("%s stopped early, at %v", source, x)
			}
			if x.Form = y.Form; x != y || fused.R != plain.R || fused.Flags.Get() != plain.Flags.Get() || !bytes.Equal(fused.ram.Bytes(), plain.ram.Bytes()) {
				t.Fatalf("%s, seed %d: stopped at %v with %X, not at %v with %X", source, seed, x, fused.R[:16], y, plain.R[:16])
			}
		}
	}
}

// The processor finishes an operation that misses, so a sequence must return the right one of its own.
func TestAMissReturnsItsOperationUndone(t *testing.T) {
	r := newRig()
	ops := r.load(t, "movl (r1),(r2)", 0)
	r.TLB.DropWrite(r.R[2])
	before := bytes.Clone(r.ram.Bytes())
	if op := Run(&r.State, &r.TLB.Views[isa.Kernel], Prepare(ops)); op.Code != micro.Store || !bytes.Equal(before, r.ram.Bytes()) {
		t.Errorf("stopped at %v, or wrote to memory", op)
	}
}
