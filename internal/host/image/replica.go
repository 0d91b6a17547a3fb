package image

import (
	"fmt"
	"os"

	"github.com/vax11/vax11/internal/printable"
)

// Replica is a disk's contents in a sparse temporary file, which does not outlast the program.
type Replica struct{ host *hostFile }

// NewReplica returns a copy that is all zeros.
func NewReplica(size int64) (*Replica, error) {
	host, err := writeTemporary(func(f *os.File) error { return f.Truncate(size) })
	return &Replica{host}, err
}

// Copy copies the disk's file as it is now.
func (d *Disk) Copy() (*Replica, error) {
	c, err := NewReplica(d.host.size)
	if err != nil {
		return nil, err
	}
	if err := d.host.eachChunk(c.Put); err != nil {
		c.Discard()
		return nil, printable.About(d.name, err)
	}
	return c, nil
}

// Size returns the length of the disk.
func (c *Replica) Size() int64 { return c.host.size }

// Put fills in a piece. Any of it that is past the end is left out.
func (c *Replica) Put(offset int64, data []byte) error {
	if _, err := c.host.WriteAt(data[:within(len(data), offset, c.host.size)], offset); err != nil {
		return fmt.Errorf("copying a disk: %w", err)
	}
	return nil
}

// Pieces calls f with an empty piece, so that even a blank disk has one, and then with all that are not zeros.
func (c *Replica) Pieces(f func(offset int64, data []byte) error) error {
	if err := f(0, nil); err != nil {
		return err
	}
	return c.host.eachChunk(f)
}

// Disk returns the copy as a disk with the name of the original.
func (c *Replica) Disk(name string, opt Options) *Disk {
	return &Disk{medium: newMedium(name, c.host, opt)}
}

// Discard frees the copy's room, if closing its Disk has not.
func (c *Replica) Discard() { _ = c.host.Close() } // nothing in it is wanted

// eachChunk calls f with each chunk that is not zeros.
func (h *hostFile) eachChunk(f func(offset int64, data []byte) error) error {
	_, err := scan(h, h.size, h.nextData, f)
	return err
}
