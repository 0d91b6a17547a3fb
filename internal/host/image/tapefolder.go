package image

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/internal/printable"
)

// A folder is read again after each rewind. That waits for the first read, because
// UNIX rewinds as it closes the drive, which is before the user's next edit.

// SetPosition implements devices.Tape.
func (t *Tape) SetPosition(offset int64) error {
	t.rewound = offset == 0
	return t.Reel.SetPosition(offset)
}

// Next implements devices.Tape.
func (t *Tape) Next() ([]byte, error) {
	if t.rewound && t.folder && !t.hasScratch() {
		if err := t.readFolderAgain(); err != nil {
			return nil, fmt.Errorf("the folder cannot be read again: %w", printable.About(t.name, err))
		}
	}
	t.rewound = false
	return t.Reel.Next()
}

func (t *Tape) readFolderAgain() error {
	listing, err := listFolder(t.name)
	if err != nil || listing == t.listing {
		return err
	}
	if t.opt.FolderRead != nil {
		defer t.opt.FolderRead()
	}
	host, err := writeTemporary(archiveOf(t.name, t.opt))
	if err != nil {
		return err
	}
	old := t.host
	t.medium = newMedium(t.name, host, t.opt)
	t.folder, t.listing = true, listing
	t.Reel, err = formats.OpenTape(t.name, &t.medium)
	return errors.Join(err, old.Close())
}

// listFolder returns a hash that changes when anything in a folder does. It reads no file.
func listFolder(dir string) (Digest, error) {
	sum := sha256.New()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintf(sum, "%q %v %d %d %d\n", name, info.Mode(), info.Size(), info.ModTime().UnixNano(), ChangeTime(filepath.Join(dir, name)))
		}
		return err
	})
	return Digest(sum.Sum(nil)), err
}
