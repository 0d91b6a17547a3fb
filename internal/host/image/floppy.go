package image

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/rt11"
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
	info, err := os.Stat(path)
	if err != nil {
		return nil, about(path, err)
	}
	var disk *Disk
	if info.IsDir() {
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
	f.sectors = rt11.Physical(bareSectors{&f.medium})
	f.Volume = rt11.Open(f.sectors)
	return f, nil
}

type bareSectors struct{ *medium }

func (b bareSectors) ReadAt(p []byte, off int64) (int, error)  { return b.readAt(p, off) }
func (b bareSectors) WriteAt(p []byte, off int64) (int, error) { return b.writeAt(p, off) }

// ReadAt reads sectors in physical order.
func (f *Floppy) ReadAt(p []byte, off int64) (int, error) { return f.sectors.ReadAt(p, off) }

// WriteAt writes sectors in physical order.
func (f *Floppy) WriteAt(p []byte, off int64) (int, error) { return f.sectors.WriteAt(p, off) }

func folderFloppy(dir string, opt Options) (*Disk, error) {
	floppy := rt11.Blank()
	if err := copyToFloppy(rt11.Open(floppy), dir, opt); err != nil {
		return nil, about(dir, err)
	}
	host, err := writeTemporary(func(out *os.File) error {
		_, err := io.Copy(out, io.NewSectionReader(floppy, 0, rt11.Size))
		return err
	})
	if err != nil {
		return nil, about(dir, err)
	}
	opt.ReadOnly = opt.ReadOnly || !opt.Scratch
	return &Disk{medium: newMedium(dir, host, opt)}, nil
}

func copyToFloppy(volume *rt11.Volume, dir string, opt Options) error {
	folder := os.DirFS(dir)
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return err
	}
	var unnamed []string
	for _, entry := range entries {
		name := entry.Name()
		info, err := fs.Stat(folder, name)
		if err != nil || !info.Mode().IsRegular() || name[0] == '.' {
			continue
		}
		if !rt11.ValidName(name) {
			unnamed = append(unnamed, name)
			continue
		}
		if _, err := fs.Stat(volume, name); err == nil {
			return fmt.Errorf("two files would both be %s on the floppy", strings.ToUpper(name))
		}
		if info.Size() > rt11.Size {
			return about(name, rt11.ErrFull)
		}
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			return about(name, err)
		}
		if err := volume.WriteFile(name, data); err != nil {
			return err
		}
	}
	if len(unnamed) > 0 {
		opt.notify("%s: left off the floppy: %q (%v)", dir, unnamed, rt11.ErrName)
	}
	return nil
}
