package image

import (
	"crypto/sha256"
	"errors"
	"io"

	"github.com/vax11/vax11/formats/disk"
)

// A tape that was missing or empty is an output, so it is kept even when other writes
// are scratch. A scratch run's snapshot must resume many times, whatever has
// been written since, so it holds the whole of such a tape.

// outputStamp marks the State of such a tape. No file has it.
var outputStamp = Stamp{Size: -1}

// NeedsNoFile reports whether s is of a tape that can be made again from s alone.
func (s State) NeedsNoFile() bool { return s.Stamp == outputStamp || s.Digest == sha256.Sum256(nil) }

// addOutput puts the whole of the tape in s.
func (t *Tape) addOutput(s *State) error {
	whole := new(disk.Memory)
	if _, err := io.Copy(io.NewOffsetWriter(whole, 0), io.NewSectionReader(t.host, 0, t.host.size)); err != nil {
		return err
	}
	s.Stamp, s.Scratch = outputStamp, whole.Scratch()
	return nil
}

// Aside returns what Restore needs if the tape is opened again. For an output,
// that is the whole tape, so that it is still an output then.
func (t *Tape) Aside() (*State, error) {
	if !t.output {
		return t.medium.Aside()
	}
	s, err := t.Snapshot()
	return &s, err
}

func (t *Tape) savedAsOutput(s State) bool {
	if s.Scratch == nil || !s.NeedsNoFile() || s.Scratch.Visible > 0 {
		return false
	}
	// Older snapshots have a new tape as scratch writes over an empty file. It
	// was not that if the file is there, and still empty.
	return s.Stamp == outputStamp || t.made || t.host.size > 0
}

// restoreOutput goes on writing the file if it is blank or as the snapshot left
// it. Otherwise the file is some other run's output, and is left alone.
func (t *Tape) restoreOutput(s State) error {
	saved, err := t.host.under(s.Scratch)
	if err != nil {
		return err
	}
	if err := t.host.updateDigest(); err != nil {
		return err
	}
	same := t.host.digest == s.Digest && t.host.size == saved.Size()
	t.output = same || t.host.size == 0 && !t.ReadOnly()
	if t.output && t.scratch != nil && !t.ReadOnly() {
		if err := t.openToWrite(); errors.Is(err, ErrLockLost) {
			return err
		} else if err != nil {
			t.output = false
		}
	}
	switch {
	case !t.output:
		t.opt.notify("%s has been used since: it is left as it is, and this run's writes to it are scratch", t.name)
		t.scratch = saved
	case !same:
		return t.host.commit(saved)
	}
	return nil
}

// openToWrite sends writes to the file from now on.
func (t *Tape) openToWrite() error {
	var host *hostFile
	err := t.Reopen(func() (err error) {
		host, err = openHost(t.host.file.Name(), true)
		return err
	})
	if err != nil {
		return err
	}
	_ = t.host.Close() // it was only read
	t.opt.Scratch = false
	t.medium = newMedium(t.name, host, t.opt)
	return nil
}
