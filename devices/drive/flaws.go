package drive

import (
	"errors"
	"fmt"
	"maps"
)

// Flaws is the errors that have been injected into a pack. A flawed block needs
// correction whenever it is read, until it is written. The zero value is none.
type Flaws struct {
	Blocks map[int64]bool
	Next   bool // the next block to be read will become one
}

// Inject spoils a block of the pack in a drive of some kind, or if that is
// negative, whichever is read next.
func (f *Flaws) Inject(kind *Disk, mounted bool, block int64) error {
	switch {
	case !mounted:
		return errors.New("the drive has no pack")
	case block >= kind.Blocks:
		return fmt.Errorf("an %s has no block %d: its last is %d", kind, block, kind.Blocks-1)
	case block < 0:
		f.Next = true
	default:
		f.add(block)
	}
	return nil
}

func (f *Flaws) add(block int64) {
	if f.Blocks == nil {
		f.Blocks = make(map[int64]bool)
	}
	f.Blocks[block] = true
}

// Reading notes that a read begins at block.
func (f *Flaws) Reading(block int64) {
	if f.Next {
		f.Next = false
		f.add(block)
	}
}

// First returns the first flaw in n blocks.
func (f *Flaws) First(block, n int64) (int64, bool) {
	for i := int64(0); i < n && len(f.Blocks) > 0; i++ {
		if f.Blocks[block+i] {
			return block + i, true
		}
	}
	return 0, false
}

// Written heals n blocks.
func (f *Flaws) Written(block, n int64) {
	for i := int64(0); i < n && len(f.Blocks) > 0; i++ {
		delete(f.Blocks, block+i)
	}
}

// Clone returns a copy that shares nothing.
func (f *Flaws) Clone() Flaws { return Flaws{maps.Clone(f.Blocks), f.Next} }
