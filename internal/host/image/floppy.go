package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/rt11"
	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/printable"
)

// Floppy is the console's RX01 floppy. It implements devices.Disk, in physical
// order whatever the order of its image, and fs.FS for its RT-11 files.
type Floppy struct {
	medium
	*rt11.Volume
	sectors devices.Disk
}

// OpenFloppy opens a floppy image, or presents a folder's files as an RT-11
// volume. A folder, and an image that the host will not let us write, are
// write-locked unless writes are scratch.
func OpenFloppy(path string, opt Options) (*Floppy, error) {
	var disk *Disk
	var err error
	if opt.Saved == nil && isFolder(path) {
		disk, err = folderFloppy(path, opt)
	} else if disk, err = OpenDisk(path, opt); errors.Is(err, fs.ErrPermission) && opt.changesFile() {
		opt.ReadOnly = true
		disk, err = OpenDisk(path, opt)
	}
	if err != nil {
		return nil, err
	}
	// Some images in logical order are rounded up to 512 blocks.
	if size := disk.Size(); size > 256<<10 {
		return nil, errors.Join(fmt.Errorf("%s: an RX01 floppy holds %d bytes, and this is %d", path, rt11.Size, size), disk.Close())
	}
	f := &Floppy{medium: disk.medium}
	f.sectors = rt11.Physical(&f.medium)
	f.Volume = rt11.Open(f.sectors)
	if f.opt.changesFile() && !f.understood() {
		opt.notify("%s is neither an RT-11 floppy nor a blank one, so it is write-locked", path)
		f.opt.ReadOnly = true
	}
	return f, nil
}

// understood reports whether the image has an RT-11 directory, or else is or was a
// blank floppy: it has exactly that size or begins blank, and is no part of a UNIX disk.
func (f *Floppy) understood() bool {
	const formatted = 0xE5                   // fills the sectors of a new floppy
	head := make([]byte, 16*rt11.SectorSize) // LINK writes the rest of track 0
	_, err := f.medium.ReadAt(head, 0)
	_, noDirectory := fs.Stat(f.Volume, ".")
	_, noUNIX := unixfs.Open(&f.medium)
	blank := err == nil && bytes.Count(head, []byte{0})+bytes.Count(head, []byte{formatted}) == len(head)
	return noDirectory == nil || errors.Is(noUNIX, unixfs.ErrNoFileSystem) && (blank || f.Size() == rt11.Size)
}

// ReadAt reads sectors in physical order.
func (f *Floppy) ReadAt(p []byte, off int64) (int, error) { return f.sectors.ReadAt(p, off) }

// WriteAt writes sectors in physical order.
func (f *Floppy) WriteAt(p []byte, off int64) (int, error) { return f.sectors.WriteAt(p, off) }

func folderFloppy(dir string, opt Options) (*Disk, error) {
	floppy := rt11.Blank()
	if leftOff, err := rt11.Open(floppy).AddFolder(os.DirFS(dir)); err != nil {
		return nil, printable.About(dir, err)
	} else if len(leftOff) > 0 {
		opt.notify("%s: left off the floppy: %q (%v)", dir, leftOff, rt11.ErrName)
	}
	host, err := writeTemporary(func(out *os.File) error {
		_, err := io.Copy(out, io.NewSectionReader(floppy, 0, rt11.Size))
		return err
	})
	if err != nil {
		return nil, printable.About(dir, err)
	}
	opt.ReadOnly = opt.ReadOnly || !opt.Scratch
	return &Disk{medium: newMedium(dir, host, opt)}, nil
}
