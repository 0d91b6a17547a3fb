package machine

import (
	"errors"
	"io"
	"slices"

	"github.com/vax11/vax11/devices"
)

// Checkpoint remembers the machine as it is now, with what is on its disks, and
// returns what goes back to that. The disks' old contents are kept in memory
// until then, or until the next Checkpoint.
func (m *Machine) Checkpoint() (rollBack func() error) {
	mode, putBack := m.Mode(), m.keep()
	for _, u := range m.units {
		u.journal.recording, u.journal.old = true, nil
	}
	return func() (err error) {
		for _, u := range m.units {
			err = errors.Join(err, u.journal.undo())
		}
		m.enter(mode)
		return errors.Join(err, putBack())
	}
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
	j.recording, j.old = false, nil
	return nil
}
