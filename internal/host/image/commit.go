package image

import (
	"slices"

	"github.com/vax11/vax11/formats/disk"
)

// commit moves writes from memory into the file. If the host refuses one, as it will
// when a sparse file meets a full disk, what was there before is put back.
func (h *hostFile) commit(writes *disk.Memory) error {
	const maxRun = 256 // pages in one write
	type run struct {
		off  int64
		n    int
		data []byte // nil for zeros
	}
	var undo []run
	oldSize := h.size
	buf := make([]byte, maxRun*disk.PageSize)
	for numbers := writes.Pages(); len(numbers) > 0; {
		count := 1
		for count < min(maxRun, len(numbers)) && numbers[count] == numbers[0]+int64(count) {
			count++
		}
		off := numbers[0] * disk.PageSize
		p := buf[:within(count*disk.PageSize, off, writes.Size())]
		numbers = numbers[count:]

		_, err := h.ReadAt(p, off)
		if err == nil {
			old := run{off: off, n: len(p)}
			if !allZero(p) {
				old.data = slices.Clone(p)
			}
			undo = append(undo, old)
			_, _ = writes.ReadAt(p, off) // all in memory
			_, err = h.WriteAt(p, off)
		}
		if err != nil {
			for _, r := range undo {
				clear(buf)
				copy(buf, r.data)
				// The last run fails again at the same place, having undone all that it did.
				_, _ = h.WriteAt(buf[:r.n], r.off)
			}
			if h.size > oldSize && h.trailer == nil && h.vhd == nil {
				_ = h.Truncate(oldSize) // it only grew by zeros
			}
			return err
		}
	}
	return h.Sync()
}
