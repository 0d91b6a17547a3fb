package debug

import (
	"encoding/binary"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/mem"
)

// memory is the machine's memory as the present process sees it.
type memory struct {
	cpu *cpu.CPU
	ram *mem.RAM
}

func (m memory) mapped() bool {
	mapping, _ := m.cpu.PeekIPR(ipr.MAPEN)
	return mapping != 0
}

// Read fills p from virtual memory, and returns the part that it could. It
// stops at I/O space, where bytes cannot be read one by one.
func (m memory) Read(va uint32, p []byte) []byte {
	for n := 0; n < len(p); {
		at := va + uint32(n)
		piece := p[n:min(len(p), n+int(mmu.PageSize-at&mmu.OffsetMask))]
		if t, err := m.cpu.Translate(at); err != nil || !m.ram.Read(t.PA, piece) {
			return p[:n]
		}
		n += len(piece)
	}
	return p
}

// Long returns the longword at va.
func (m memory) Long(va uint32) (uint32, bool) {
	var b [4]byte
	ok := len(m.Read(va, b[:])) == len(b)
	return binary.LittleEndian.Uint32(b[:]), ok
}
