package portable

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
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

// examples are common idioms, each of which should be one sequence.
var examples = []string{
	"calls $1,*$0x100", "ret", "movl (r1),r0", "addl2 (r1),r0", "movl (r1),(r2)", "pushl (r1)", "pushl r3",
	"cmpl (r1),r3; blss top", "cmpb (r1),r3; beql top", "movzbl (r1),r0", "cvtbl (r1),r0", "cvtbl (r1)+,r0",
	"addl2 r3,(r1)", "movl r3,(r1)", "movb r3,(r1)+", "cmpl r3,r4; bneq top", "movl r3,r0; beql top",
	"bicl2 $1,r3",
}

// A sequence stops matching, and the engine just gets slower, if a flow changes its order.
func TestFlowsAreFused(t *testing.T) {
	r := newRig()
	for _, source := range examples {
		ops := r.load(t, source, 0)
		if Prepare(ops); form(ops[0].Form) < issue {
			t.Errorf("%q is not fused: %v", source, ops)
		}
	}
}

func TestFusionChangesNoResult(t *testing.T) {
	fused, plain := newRig(), newRig()
	for _, source := range examples {
		for seed := range uint64(20) {
			a, b := fused.load(t, source, seed), plain.load(t, source, seed)
			chooseSteps(b)
			x := *Run(&fused.State, &fused.TLB.Views[isa.Kernel], Prepare(a))
			y := *runSteps(&plain.State, &plain.TLB.Views[isa.Kernel], nil, &b[0])
			if x.Code.Is(micro.Memory) || x.Code == micro.Guard {
				t.Fatalf("%s stopped early, at %v", source, x)
			}
			if x.Form = y.Form; x != y || fused.R != plain.R || fused.Flags.Get() != plain.Flags.Get() || !bytes.Equal(fused.ram.Bytes(), plain.ram.Bytes()) {
				t.Fatalf("%s, seed %d: stopped at %v with %X, not at %v with %X", source, seed, x, fused.R[:16], y, plain.R[:16])
			}
		}
	}
}

// Forms are numbered by the order of the lists, so stale code would run the wrong steps.
func TestGeneratedCodeIsUpToDate(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("go", "run", "gen.go", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, name := range []string{"fast.go", "timed.go"} {
		got, err1 := os.ReadFile(name)
		want, err2 := os.ReadFile(filepath.Join(dir, name))
		if err := errors.Join(err1, err2); err != nil || !bytes.Equal(bytes.ReplaceAll(got, []byte("\r"), nil), want) {
			t.Errorf("%s is out of date (%v): run go generate", name, err)
		}
	}
}

// Each step of a branch, and its opposite, against the table of conditions.
func TestBranchesAgreeWithTheirConditions(t *testing.T) {
	r := newRig()
	for cond := range micro.NoOverflow + 1 {
		for codes := range isa.PSL(16) {
			ops := []micro.Op{{Code: micro.Branch, Cond: cond}, {Code: micro.Leave, Cost: 1}}
			r.Flags.Set(codes)
			if taken := Run(&r.State, &r.TLB.Empty, Prepare(ops)) == &ops[0]; taken != cond.Holds(codes) {
				t.Errorf("condition %d with NZVC %04b: taken is %v", cond, codes, taken)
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
