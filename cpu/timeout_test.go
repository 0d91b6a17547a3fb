package cpu

import (
	"fmt"
	"testing"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/sbi"
)

// After a write has timed out, VMS blames the process only if bits 31 and 29 of SBITA are both set.
func TestATimeoutRecordsTheAccessMode(t *testing.T) {
	const enter = "movl $0x8000,sp; mtpr $0x7000,$0; mtpr $0x6000,$17; pushl $%#x; pushab 1f; rei\n1: %s *$0x1000000\n2: brb 2b"
	for _, instruction := range []string{"tstl", "clrl"} {
		for psl, want := range map[uint32]uint32{0: 0x2040_0000, 0x0140_0000: 0x6040_0000, 0x03C0_0000: 0xE040_0000} {
			c := bareProcessor(t, assemble(t, fmt.Appendf(nil, enter, psl, instruction)), false)
			c.Run(sbi.Second / 10000)
			if got, _ := c.PeekIPR(ipr.SBITA); got != want {
				t.Errorf("%s with PSL %08X: SBITA is %08X, want %08X", instruction, psl, got, want)
			}
		}
	}
}
