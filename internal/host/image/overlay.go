package image

import (
	"errors"
	"maps"
	"slices"
)

const pageSize = 4096

// overlay holds writes in memory, over a file that it leaves alone.
type overlay struct {
	base    *hostFile
	visible int64 // how much of base shows through; a tape can be cut short
	size    int64
	pages   map[int64]*[pageSize]byte
}

func newOverlay(base *hostFile) *overlay {
	return &overlay{base: base, visible: base.size, size: base.size, pages: map[int64]*[pageSize]byte{}}
}

func (o *overlay) Size() int64 { return o.size }

// changed reports whether there is an overlay, and it differs from its file.
func (o *overlay) changed() bool { return o != nil && (len(o.pages) > 0 || o.size != o.base.size) }

func (o *overlay) readBase(p []byte, off int64) error {
	n := within(len(p), off, o.visible)
	clear(p[n:])
	_, err := o.base.ReadAt(p[:n], off)
	return err
}

func (o *overlay) ReadAt(p []byte, off int64) (int, error) {
	for rest, filled := p, false; len(rest) > 0; {
		n := min(len(rest), pageSize-int(off%pageSize))
		if page := o.pages[off/pageSize]; page != nil {
			copy(rest, page[off%pageSize:])
		} else if !filled {
			// One read serves this gap and every later one.
			if err := o.readBase(rest, off); err != nil {
				return 0, err
			}
			filled = true
		}
		rest, off = rest[n:], off+int64(n)
	}
	return len(p), nil
}

func (o *overlay) WriteAt(p []byte, off int64) (int, error) {
	for rest := p; len(rest) > 0; {
		number, at := off/pageSize, off%pageSize
		page := o.pages[number]
		if page == nil {
			page = new([pageSize]byte)
			if at != 0 || len(rest) < pageSize {
				if err := o.readBase(page[:], number*pageSize); err != nil {
					return len(p) - len(rest), err
				}
			}
			o.pages[number] = page
		}
		n := copy(page[at:], rest)
		rest, off = rest[n:], off+int64(n)
		o.size = max(o.size, off)
	}
	return len(p), nil
}

func (o *overlay) Truncate(size int64) error {
	for number := roundUp(size, pageSize) / pageSize; number*pageSize < o.size; number++ {
		delete(o.pages, number)
	}
	if page := o.pages[size/pageSize]; page != nil {
		clear(page[size%pageSize:])
	}
	o.size, o.visible = size, min(o.visible, size)
	return nil
}

func (o *overlay) numbers() []int64 { return slices.Sorted(maps.Keys(o.pages)) }

// commit moves the writes into the file. If the host refuses one, as it will
// when a sparse file meets a full disk, what was there before is put back.
func (o *overlay) commit() error {
	const maxRun = 256 // pages in one write
	type run struct {
		off  int64
		n    int
		data []byte // nil for zeros
	}
	var undo []run
	buf := make([]byte, maxRun*pageSize)
	for numbers := o.numbers(); len(numbers) > 0; {
		count := 1
		for count < min(maxRun, len(numbers)) && numbers[count] == numbers[0]+int64(count) {
			count++
		}
		off := numbers[0] * pageSize
		p := buf[:within(count*pageSize, off, o.size)]
		numbers = numbers[count:]

		_, err := o.base.ReadAt(p, off)
		if err == nil {
			old := run{off: off, n: len(p)}
			if !allZero(p) {
				old.data = slices.Clone(p)
			}
			undo = append(undo, old)
			_, _ = o.ReadAt(p, off) // all in memory
			_, err = o.base.WriteAt(p, off)
		}
		if err != nil {
			for _, r := range undo {
				clear(buf)
				copy(buf, r.data)
				// The last run fails again at the same place, having undone all that it did.
				_, _ = o.base.WriteAt(buf[:r.n], r.off)
			}
			if o.base.size > o.visible && o.base.trailer == nil {
				_ = o.base.Truncate(o.visible) // it only grew by zeros
			}
			return err
		}
	}
	*o = *newOverlay(o.base)
	return o.base.Sync()
}

// Scratch is the writes that a snapshot holds because the file does not.
type Scratch struct {
	Size, Visible int64
	Numbers       []int64 // of the pages, in order
	Pages         []byte
}

func (o *overlay) snapshot() *Scratch {
	s := &Scratch{Size: o.size, Visible: o.visible, Numbers: o.numbers()}
	s.Pages = make([]byte, 0, len(s.Numbers)*pageSize)
	for _, number := range s.Numbers {
		s.Pages = append(s.Pages, o.pages[number][:]...)
	}
	return s
}

func restoreOverlay(base *hostFile, s *Scratch) (*overlay, error) {
	damaged := errors.New("its scratch writes in the snapshot are damaged")
	if len(s.Pages) != len(s.Numbers)*pageSize || s.Visible < 0 || s.Visible > s.Size || s.Size > max(base.size, maxTapeSize) {
		return nil, damaged
	}
	o := newOverlay(base)
	o.size, o.visible = s.Size, s.Visible
	pages := slices.Clone(s.Pages)
	for i, number := range s.Numbers {
		if number < 0 || number > s.Size/pageSize {
			return nil, damaged
		}
		o.pages[number] = (*[pageSize]byte)(pages[i*pageSize:])
	}
	return o, nil
}
