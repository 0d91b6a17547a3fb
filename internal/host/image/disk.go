package image

import (
	"cmp"
	"errors"
	"time"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/printable"
)

// Disk is a pack in a file of bare sectors, or a VHD. It implements devices.Disk.
type Disk struct {
	medium
	cd bool
}

// OpenDisk opens a disk image. A compressed one is unpacked into the data
// folder the first time, and that copy is what is read and written.
func OpenDisk(path string, opt Options) (*Disk, error) {
	if opt.Saved != nil {
		return &Disk{medium: opt.Saved.open(path, opt)}, nil
	}
	opt.ReadOnly = opt.ReadOnly || isCD(path)
	return openDisk(path, opt, opt.changesFile())
}

// EditDisk opens a disk for changes that are all or nothing: they are held in
// memory until Commit.
func EditDisk(path string, opt Options) (*Disk, error) {
	if isCD(path) {
		return nil, printable.About(path, errors.New("is a CD, which cannot be written"))
	}
	opt.Scratch = true
	return openDisk(path, opt, true)
}

// isCD looks before a file is opened for writing, which a CD's image may not allow.
func isCD(path string) bool {
	found, err := examine(path)
	return err == nil && found.CD
}

func openDisk(name string, opt Options, write bool) (*Disk, error) {
	path, err := unpackedCopy(name, write, opt)
	if err != nil {
		return nil, printable.About(name, err)
	}
	host, err := openHost(path, write)
	if err != nil {
		return nil, printable.About(name, err)
	}
	if path != name {
		host.lockSource(name)
	}
	found, err := host.findSectors()
	if err = cmp.Or(err, formats.CheckName(name)); err != nil {
		return nil, errors.Join(printable.About(name, err), host.Close())
	}
	if found.Tar && write {
		opt.notify("%s is a tar archive, so it is write-locked; if it holds a disk image, extract that first", name)
		opt.ReadOnly = true
	}
	return &Disk{medium: newMedium(name, host, opt), cd: isCD(name)}, nil
}

// Commit writes the changes to a disk from EditDisk, and flushes them.
func (d *Disk) Commit() error { return printable.About(d.name, d.host.commit(d.scratch)) }

// Contents returns the disk as package formats reads it.
func (d *Disk) Contents() formats.Disk {
	return formats.Disk{Sectors: d, Size: d.Size(), Trailer: d.host.trailer, VHD: d.host.footer(), CD: d.cd}
}

// Type returns the drive that the disk belongs in: the one named, or else the one that its
// contents suggest. If there is not just one, the error lists them. The user is told of a guess.
func (d *Disk) Type(name string) (t *disk.Type, err error) {
	t, evidence, err := d.Contents().Type(d.name, name)
	if err != nil {
		return nil, printable.About(d.name, err)
	}
	if evidence != "" {
		d.Guessed(t, evidence)
	}
	if d.host.capacity = t.Size(); d.Size() > t.Size() && !t.CD && !d.Contents().RoundedUp(t) {
		d.opt.notify("%s is larger than an %v, which sees only its first %d bytes", d.name, t, t.Size())
	}
	return t, nil
}

// Guessed tells the user that the disk's type is not known for certain.
func (d *Disk) Guessed(t *disk.Type, evidence string) {
	opt := d.opt
	if opt.Guessed != nil {
		opt.Notify = opt.Guessed
	}
	opt.notify("%s is guessed to be an %v, by %s; type= chooses another", d.name, t, evidence)
}

// ModTime returns when the host's file was last written, or the zero time if that is not known.
func (d *Disk) ModTime() time.Time {
	info, err := d.host.file.Stat()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
