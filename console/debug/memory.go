package debug

import (
	"encoding/binary"
	"fmt"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// Physical returns the physical address of va in the present process.
func (d *Debugger) Physical(va uint32) (sbi.Addr, error) {
	t, err := d.cpu.Translate(va)
	if err != nil {
		return 0, fmt.Errorf("virtual address %08X: %w", va, err)
	}
	return t.PA, nil
}

// Read fills p from virtual memory, and returns the part that it could. It
// stops at I/O space, where bytes cannot be read one by one.
func (d *Debugger) Read(va uint32, p []byte) []byte {
	for n := 0; n < len(p); {
		at := va + uint32(n)
		piece := p[n:min(len(p), n+int(mmu.PageSize-at&mmu.OffsetMask))]
		if t, err := d.cpu.Translate(at); err != nil || !d.ram.Read(t.PA, piece) {
			return p[:n]
		}
		n += len(piece)
	}
	return p
}

// Long returns the longword at va.
func (d *Debugger) Long(va uint32) (uint32, bool) {
	var b [4]byte
	ok := len(d.Read(va, b[:])) == len(b)
	return binary.LittleEndian.Uint32(b[:]), ok
}
