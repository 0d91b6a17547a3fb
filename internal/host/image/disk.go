package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/vax11/vax11/formats/snapshot"
)

// Disk is a pack in a file of bare sectors. It implements devices.Disk.
type Disk struct {
	medium
}

// OpenDisk opens a disk image. A compressed one is unpacked into the data
// folder the first time, and that copy is what is read and written.
func OpenDisk(path string, opt Options) (*Disk, error) {
	return openDisk(path, opt, opt.changesFile())
}

// EditDisk opens a disk for changes that are all or nothing: they are held in
// memory until Commit.
func EditDisk(path string, opt Options) (*Disk, error) {
	opt.Scratch = true
	return openDisk(path, opt, true)
}

func openDisk(name string, opt Options, write bool) (*Disk, error) {
	path, err := unpackedCopy(name, write, opt)
	if err != nil {
		return nil, about(name, err)
	}
	host, err := openHost(path, write)
	if err != nil {
		return nil, about(name, err)
	}
	if path != name {
		host.holdSource(name)
	}
	if err := host.findTrailer(); err != nil {
		return nil, errors.Join(about(name, err), host.Close())
	}
	archive, err := host.checkSectors()
	if err != nil {
		return nil, errors.Join(about(name, err), host.Close())
	}
	if archive && write {
		opt.notify("%s is a tar archive, so it is write-locked; if it holds a disk image, extract that first", name)
		opt.ReadOnly = true
	}
	return &Disk{medium: newMedium(name, host, opt)}, nil
}

// checkSectors refuses a file that is known to be something other than bare
// sectors. A guest can read a tar archive from a raw disk, so that is only reported.
func (h *hostFile) checkSectors() (archive bool, err error) {
	head := make([]byte, min(h.size, headSize))
	if _, err := h.ReadAt(head, 0); err != nil {
		return false, err
	}
	switch {
	case bytes.HasPrefix(head, []byte(snapshot.Magic)):
		return false, fmt.Errorf("is a %v, not a disk image", KindSnapshot)
	case beginsWithRecord(head) && !h.wholeDisk():
		return false, fmt.Errorf("is a %v, not a disk image", KindTape)
	}
	return isTar(head) && !h.wholeDisk(), refuseContainer(h, h.size)
}

// CreateDisk makes a blank disk of size bytes. It takes no room on most hosts
// until it is written.
func CreateDisk(path string, size int64, force bool) error {
	return Create(path, force, func(f *os.File) error { return f.Truncate(size) })
}

// ReadAt fills p, with zeros past the end of the image.
func (d *Disk) ReadAt(p []byte, off int64) (int, error) { return d.readAt(p, off) }

// WriteAt writes p, and grows a short image to hold it.
func (d *Disk) WriteAt(p []byte, off int64) (int, error) { return d.writeAt(p, off) }

// Commit writes the changes to a disk from EditDisk, and flushes them.
func (d *Disk) Commit() error { return about(d.name, d.scratch.commit()) }

// SIMH's trailer is one sector: "simh", the simulator's name, the drive type
// and more, and at the end a big-endian CRC-32 of the rest.
const (
	trailerSize    = 512
	trailerTypeAt  = 68
	trailerTypeLen = 16
)

func (h *hostFile) findTrailer() error {
	if h.size < trailerSize {
		return nil
	}
	t := make([]byte, trailerSize)
	if _, err := h.ReadAt(t, h.size-trailerSize); err != nil {
		return err
	}
	body, sum := t[:trailerSize-4], t[trailerSize-4:]
	if bytes.HasPrefix(t, []byte("simh")) && crc32.ChecksumIEEE(body) == binary.BigEndian.Uint32(sum) {
		h.trailer, h.size = t, h.size-trailerSize
	}
	return nil
}

// Trailer returns the drive type that SIMH's trailer names, if there is one.
func (d *Disk) Trailer() (driveType string, ok bool) {
	if d.host.trailer == nil {
		return "", false
	}
	name, _, _ := bytes.Cut(d.host.trailer[trailerTypeAt:][:trailerTypeLen], []byte{0})
	return string(name), true
}
