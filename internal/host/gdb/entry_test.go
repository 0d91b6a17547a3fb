package gdb

import (
	"fmt"
	"math/bits"
	"testing"

	"github.com/vax11/vax11/cpu/isa"
)

// These are the packets of GDB's reverse-finish.
func TestGoingBackToACall(t *testing.T) {
	for _, steps := range []int{0, 2} {
		r := newRig(t)
		entry := r.symbol("_isprime")
		r.ask("Z0,%x,1", entry+maskSize)
		r.ask("c")
		r.ask("c")
		r.ask("z0,%x,1", entry+maskSize)
		returnsTo, _ := r.debug.Long(r.cpu.Reg(isa.FP) + 16)
		for range steps {
			r.ask("s")
		}
		r.ask("Z0,%x,1", entry)
		for _, argument := range []uint32{3, 2} {
			reply, pc := r.ask("bc"), r.ask("pf")
			got, _ := r.debug.Long(r.cpu.Reg(isa.AP) + 4)
			if reply != "T05" || pc != fmt.Sprintf("%08x", bits.ReverseBytes32(entry)) || got != argument {
				t.Fatalf("after %d steps: %s with PC %s in isprime(%d), want isprime(%d) at %x", steps, reply, pc, got, argument, entry)
			}
		}
		r.ask("z0,%x,1", entry)
		r.ask("bs")
		pc := r.cpu.Reg(isa.PC)
		if opcode := isa.Opcode(r.debug.Read(pc, make([]byte, 1))[0]); opcode != isa.CALLS || returnsTo-pc > 7 {
			t.Errorf("after %d steps: at %x, which is not the call that returns to %x", steps, pc, returnsTo)
		}
		if got := r.ask("pf"); got != fmt.Sprintf("%08x", bits.ReverseBytes32(pc)) {
			t.Errorf("GDB is told that the PC is %s, and it is %x", got, pc)
		}
	}
}
