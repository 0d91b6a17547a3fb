package image

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/vhd"
)

// Format is how a new disk's sectors are kept in its file.
type Format string

// The formats.
const (
	Raw        Format = "raw"
	DynamicVHD Format = "vhd"
	FixedVHD   Format = "vhd-fixed"
)

// Formats returns every format.
func Formats() []Format { return []Format{Raw, DynamicVHD, FixedVHD} }

// FormatOf returns the format that a file's name suggests.
func FormatOf(path string) Format {
	if strings.EqualFold(filepath.Ext(path), ".vhd") {
		return DynamicVHD
	}
	return Raw
}

// layout is all that a disk's file holds but its sectors.
type layout struct {
	size    int64
	trailer disk.Trailer
	footer  *vhd.Footer
}

// layout returns that of a new file, for a drive that may be nil.
func (f Format) layout(size int64, t *disk.Type) (layout, error) {
	l := layout{size: size}
	switch {
	case !slices.Contains(Formats(), f):
		return l, fmt.Errorf("no format %q: use raw, vhd or vhd-fixed", f)
	case f != Raw:
		var id [16]byte
		_, _ = rand.Read(id[:]) // it cannot fail
		l.footer = vhd.NewFooter(map[Format]vhd.Kind{DynamicVHD: vhd.Dynamic, FixedVHD: vhd.Fixed}[f], t, id, time.Now())
	case t != nil && !t.CD && (t.IsSized() || size != t.Size()): // its size would not tell its type
		l.trailer = disk.NewTrailer(t)
	}
	return l, nil
}

// unfinishedFile is one that is flushed once, when it is whole.
type unfinishedFile struct{ *os.File }

func (unfinishedFile) Sync() error { return nil }

// write makes an empty file into an image, whose sectors fill writes where they are not zeros.
func (l layout) write(f *os.File, fill func(io.WriterAt) error) error {
	if l.footer != nil {
		d, err := vhd.Create(unfinishedFile{f}, l.footer, l.size)
		if err != nil {
			return err
		}
		return fill(d)
	}
	err := cmp.Or(fill(f), f.Truncate(l.size))
	if err == nil {
		_, err = f.WriteAt(l.trailer, l.size)
	}
	return err
}

// CreateDiskAs makes a blank disk, as it left the factory. It takes no room on most hosts until it is written.
func CreateDiskAs(path string, t *disk.Type, format Format, force bool) error {
	l, err := format.layout(t.Size(), t)
	if err != nil {
		return err
	}
	return Create(path, force, func(f *os.File) error {
		return l.write(f, func(w io.WriterAt) error {
			_, err := w.WriteAt(t.BadSectorTable())
			return err
		})
	})
}

// Convert copies the disk to a new file. If the drive t is given, the copy is filled out to its size, and records it.
func (d *Disk) Convert(path string, t *disk.Type, format Format, force bool) error {
	size := d.host.size
	if t != nil && !t.CD {
		size = max(size, t.Size())
	}
	l, err := format.layout(size, t)
	if err != nil {
		return err
	}
	return Create(path, force, func(f *os.File) error { return l.copy(f, d.host, d.host.nextData) })
}

// copy makes an empty file into an image with the sectors that from has, and leaves holes for the zeros.
func (l layout) copy(f *os.File, from io.ReaderAt, nextData func(int64) int64) error {
	return l.write(f, func(to io.WriterAt) error {
		_, err := scan(from, l.size, nextData, func(off int64, chunk []byte) error {
			_, err := to.WriteAt(chunk[:within(len(chunk), off, l.size)], off)
			return err
		})
		return err
	})
}
