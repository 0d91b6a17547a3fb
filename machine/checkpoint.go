package machine

import (
	"errors"
	"io"
	"slices"

	"github.com/vax11/vax11/devices"
)

// A Checkpoint is a machine as it was at one moment, with what was on its disks.
type Checkpoint struct {
	mode Mode
	undo *undo
}

// Checkpoint begins one. The disks' old contents are kept in memory until it ends:
// by RollBack or Release, by another Checkpoint, or when a drive is loaded.
func (m *Machine) Checkpoint() *Checkpoint {
	c := &Checkpoint{m.Mode(), m.newUndo()}
	for _, s := range m.sections() {
		c.undo.keep(s)
	}
	m.setCheckpoint(c)
	return c
}

func (m *Machine) setCheckpoint(c *Checkpoint) {
	m.checkpoint = c
	for _, u := range m.units {
		u.journal.recording, u.journal.old = c != nil, nil
	}
}

// Release ends the checkpoint. Only the mode and the time base go back to what they were.
func (c *Checkpoint) Release() {
	if m := c.undo.machine; m.checkpoint == c {
		m.setCheckpoint(nil)
		m.applyMode(c.mode)
	}
}

// RollBack puts the machine and its disks back as they were.
func (c *Checkpoint) RollBack() (err error) {
	m := c.undo.machine
	if m.checkpoint != c {
		return errors.New("the checkpoint has ended")
	}
	for _, u := range m.units {
		err = errors.Join(err, u.journal.undo())
	}
	c.Release()
	return errors.Join(err, c.undo.run())
}

// journal is a disk whose writes can be undone.
type journal struct {
	devices.Disk
	recording bool
	old       []extent
}

type extent struct {
	offset int64
	data   []byte
}

// Size passes on the length of the disk's image, which is a CD's capacity. It is 0 if that is not known.
func (j *journal) Size() int64 { return devices.SizeOf(j.Disk) }

// WriteAt implements devices.Disk.
func (j *journal) WriteAt(p []byte, offset int64) (int, error) {
	if j.recording {
		old := make([]byte, len(p))
		if _, err := j.ReadAt(old, offset); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		j.old = append(j.old, extent{offset, old})
	}
	return j.Disk.WriteAt(p, offset)
}

// undo puts the disk back as it was when recording began.
func (j *journal) undo() error {
	for _, e := range slices.Backward(j.old) {
		if _, err := j.Disk.WriteAt(e.data, e.offset); err != nil {
			return err
		}
	}
	return nil
}
