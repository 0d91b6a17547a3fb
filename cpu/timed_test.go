package cpu

import (
	"strings"
	"testing"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// Taking a branch must not decode its target again, or a large program would overflow the cache.
func TestTimedCodeIsDecodedOnce(t *testing.T) {
	size := func(branch string) int {
		ram := mem.NewRAM(1 << 20)
		ram.Write(0, assemble(t, []byte(strings.Repeat(branch+" r0,1f; incl r1; 1: incl r2\n", 1000)+"halt; bpt")))
		c := newCPU(t, Config{}, sbi.New(), ram)
		c.SetTimed(true)
		if stop := c.Run(sbi.Second); stop != Halted || c.Reg(2) != 1000 {
			t.Fatalf("%s: %v, with %d in R2", branch, stop, c.Reg(2))
		}
		return c.code.Size()
	}
	if taken, notTaken := size("blbc"), size("blbs"); taken > notTaken*5/4 {
		t.Errorf("%d bytes of decoded code when the branches are taken, and %d when they are not", taken, notTaken)
	}
}
