package debug

import (
	"bytes"
	"iter"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Find yields each address at which some bytes lie wholly within a range of memory.
// It passes over pages that are not in memory, and over devices.
func (d *Debugger) Find(pattern []byte, within Range, virtual bool) iter.Seq[uint32] {
	end := min(uint64(within.Last)+1, cpu.ReservedBase)
	if virtual = virtual && d.mapped(); !virtual {
		end = min(end, uint64(d.ram.Size()))
	}
	return func(yield func(uint32) bool) {
		var window []byte // the last page, after enough of those before it for a match that crosses into it
		for at, n := within.First, uint32(0); uint64(at) < end; at += n {
			n = mmu.InPage(at, uint32(end-uint64(at)))
			pa := sbi.Addr(at)
			if virtual {
				t, err := d.cpu.Translate(at)
				if pa = t.PA; err != nil || !d.ram.Holds(pa, int(n)) {
					window = window[:0]
					continue
				}
			}
			kept := window[max(0, len(window)-len(pattern)+1):]
			window = append(append(window[:0], kept...), d.ram.Bytes()[pa:][:n]...)
			for i := 0; ; i++ {
				further := bytes.Index(window[i:], pattern)
				if i += further; further < 0 {
					break
				} else if !yield(at + n - uint32(len(window)-i)) {
					return
				}
			}
		}
	}
}
