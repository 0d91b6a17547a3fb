package machine

import (
	"errors"
	"io"
	"slices"

	"github.com/vax11/vax11/devices"
)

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
	j.old = nil
	return nil
}
