package image

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/printable"
)

// Tape is a reel in a host file. It implements devices.Tape.
type Tape struct {
	medium
	*tape.Reel
	source string // what the image was made from, if it is not the user's file
	output bool   // it was missing or empty, and is written although other writes are scratch
	made   bool   // it is an output that was missing

	rewound bool   // and not read since
	listing Digest // of the folder, when it was last read
}

// OpenTape mounts a tape image, a tar archive or a folder, at the load point.
// A tape that holds data is write-locked unless opt.Writable is set.
func OpenTape(path string, opt Options) (*Tape, error) {
	t, err := openTape(path, opt)
	return t, printable.About(path, err)
}

func openTape(path string, opt Options) (*Tape, error) {
	if opt.Saved != nil {
		t := &Tape{medium: opt.Saved.open(path, opt)}
		reel, err := formats.OpenTape(path, &t.medium)
		t.Reel = reel
		return t, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && opt.Writable && !opt.ReadOnly {
		return blankTape(path, opt)
	} else if err != nil {
		return nil, err
	}
	source, convert, err := tapeSource(path, opt)
	if err != nil {
		return nil, err
	}
	if convert != nil && opt.Writable && opt.changesFile() {
		return nil, fmt.Errorf("a %s can only be read as a tape; rw needs a plain tape image", source)
	}
	if !opt.Writable && (convert != nil || info.Size() > 0) {
		opt.ReadOnly = true
	}

	var listing Digest
	if info.IsDir() {
		listing, _ = listFolder(path) // reading it will say what is wrong
	}
	output := opt.Scratch && opt.Writable && !opt.ReadOnly && info.Mode().IsRegular() && info.Size() == 0
	if output {
		opt.Scratch = false
		opt.notify("%s is a new tape, so it is kept although other writes are scratch", path)
	}

	var host *hostFile
	if convert != nil {
		host, err = writeTemporary(convert)
	} else {
		host, err = openHost(path, opt.changesFile())
	}
	if err != nil {
		return nil, err
	}
	t := &Tape{medium: newMedium(path, host, opt), source: source, listing: listing, output: output}
	t.folder = info.IsDir()
	if convert != nil && !info.IsDir() {
		host.lockSource(path)
	}
	if t.Reel, err = formats.OpenTape(path, &t.medium); err != nil {
		return nil, errors.Join(err, host.Close())
	}
	if warning := t.Warning(); warning != "" {
		opt.notify("%s: %s", path, warning)
	}
	return t, nil
}

func blankTape(path string, opt Options) (*Tape, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	if err := f.Close(); err != nil {
		return nil, err
	}
	t, err := openTape(path, opt)
	if err == nil {
		t.made = t.output
	}
	return t, err
}

// Format says what kind of file the tape is.
func (t *Tape) Format() string { return cmp.Or(t.source, t.Reel.Format()) }

// Feet returns the reel's length, or 0 if it is endless.
func (t *Tape) Feet() int { return t.opt.Feet }

// ReadOnly reports whether the tape is write-locked.
func (t *Tape) ReadOnly() bool { return t.Reel.ReadOnly() }

// Snapshot records what the tape holds. A folder may change before a resume, unless the
// guest is part of the way through it.
func (t *Tape) Snapshot() (State, error) {
	s, err := t.medium.Snapshot()
	switch {
	case err != nil:
		return s, err
	case t.output:
		err = t.addOutput(&s)
	case t.folder && s.Scratch == nil && t.InFirstFile():
		s.Digest, err = t.folderDigest()
	}
	return s, printable.About(t.name, err)
}

// folderDigest hashes the names and contents in a folder's archive, but not the times.
func (t *Tape) folderDigest() (Digest, error) {
	sum := sha256.New()
	for r := tar.NewReader(t.Reader(t.Files()[0])); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return Digest(sum.Sum(nil)), nil
		} else if err != nil {
			return Digest{}, err
		}
		fmt.Fprintf(sum, "%q %q %d\n", h.Name, h.Linkname, h.Size)
		if _, err := io.Copy(sum, r); err != nil {
			return Digest{}, err
		}
	}
}

// Restore gives back what Snapshot recorded. It leaves the tape at the load
// point, because the drive restores its position.
func (t *Tape) Restore(s State) error {
	if t.folder && s.Digest != (Digest{}) {
		if digest, err := t.folderDigest(); err != nil || digest != s.Digest {
			return fmt.Errorf("%s %w, while the guest was reading it", t.name, ErrChanged)
		}
	}
	if t.opt.Scratch && t.opt.Writable && s.Scratch == nil && s.NeedsNoFile() && s.Stamp.Size == 0 {
		s.Scratch = new(disk.Memory).Scratch() // it was blank, and an earlier resume may have kept its output there
	}
	var err error
	if t.savedAsOutput(s) {
		err = printable.About(t.name, t.restoreOutput(s))
	} else {
		t.output = t.output && s.Scratch == nil
		err = t.medium.Restore(s)
	}
	if err != nil {
		return err
	}
	if s.Scratch != nil || t.scratch != nil {
		t.Reload()
	}
	return t.SetPosition(0)
}
