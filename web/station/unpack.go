package station

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/printable"
)

var errNoFile = errors.New("no file was given")

func (s *Station) contents(f File) *io.SectionReader {
	return io.NewSectionReader(s.page.File(f.ID), 0, f.Size)
}

func (s *Station) identify(f File) (formats.Contents, error) {
	r, err := formats.Unpack(s.contents(f), f.Size)
	if err != nil {
		return formats.Contents{}, err
	}
	return r.Identify(f.Name)
}

// examine tells the page what a file seems to be, so that the visitor can choose what to do with it.
func (s *Station) examine(f *File) error {
	if f == nil {
		return errNoFile
	}
	s.dropped[f.Name] = *f
	offer := &Offer{File: *f, Suggested: Send}
	// A file that cannot be read as an image can still be sent, and Boot or Mount will say what is wrong.
	found, err := s.identify(*f)
	switch {
	case err == nil && found.Kind == formats.KindTape:
		offer.Kind, offer.Suggested = found.Kind.String(), Mount
		for _, t := range drive.Tapes() {
			offer.DriveTypes = append(offer.DriveTypes, t.Name)
		}
	case err == nil && found.Image:
		offer.Kind, offer.Suggested = found.Kind.String(), Boot
		fallthrough
	default:
		offer.DriveTypes = append(strings.Fields(disk.All().Join(" ")), disk.AnySize)
	}
	s.page.Post(Event{Offer: offer})
	return nil
}

// unpack copies a dropped image to the shelf. driveType may be "".
func (s *Station) unpack(f File, driveType string) (m *medium, err error) {
	found, err := s.identify(f)
	if err = cmp.Or(err, formats.CheckName(f.Name)); err != nil {
		return nil, printable.About(f.Name, err)
	}
	s.notify(Working, "Reading %s…", f.Name)
	if found.Kind == formats.KindTape {
		m, err = s.unpackTape(f, found, driveType)
	} else {
		m, err = s.unpackDisk(f, found, driveType)
	}
	if err != nil {
		s.media = slices.DeleteFunc(s.media, func(m *medium) bool { return m.Unfinished && s.forget(m) })
		return nil, printable.About(f.Name, err)
	}
	m.Unfinished = false
	return m, nil
}

// fill makes an unfinished medium of what write writes.
func (s *Station) fill(name string, write func(io.Writer) error) (*medium, error) {
	s.lastID++
	m := newMedium(s.store, record{ID: s.lastID, Name: s.freeName(name), Unfinished: true})
	s.media = append(s.media, m)
	return m, write(filler{s, m})
}

// filler adds to the end of a medium, and hands it to the store in parts so that it need not fit in memory.
type filler struct {
	station *Station
	medium  *medium
}

func (f filler) Write(p []byte) (int, error) {
	n, err := f.medium.WriteAt(p, f.medium.Bytes)
	if err == nil && len(f.medium.dirty) >= maxDirty && f.station.computer != nil { // a seed has no machine yet
		err = f.station.save()
	}
	return n, err
}

// copyOf returns a function that writes a file's contents, unpacked.
func (s *Station) copyOf(f File) func(io.Writer) error {
	return func(w io.Writer) error {
		r, err := formats.Unpack(s.contents(f), f.Size)
		if err == nil {
			_, err = io.CopyBuffer(w, r, make([]byte, 1<<20))
		}
		return err
	}
}

func (s *Station) unpackTape(f File, found formats.Contents, driveType string) (*medium, error) {
	kind := drive.TapeNamed(cmp.Or(driveType, drive.TE16.Name))
	if kind == nil {
		return nil, fmt.Errorf("is a tape, which does not fit a drive of type %s", driveType)
	}
	name, write := formats.PlainName(f.Name), s.copyOf(f)
	if found.Tar {
		write = func(w io.Writer) error {
			t := tape.NewWriter(w)
			if err := t.WriteFile(tape.TarRecord, s.copyOf(f)); err != nil {
				return err
			}
			return t.WriteMark()
		}
	}
	m, err := s.fill(name, write)
	if err == nil {
		m.Type, m.Locked = kind.Name, true
		_, err = formats.OpenTape(name, m)
	}
	return m, err
}

func (s *Station) unpackDisk(f File, found formats.Contents, driveType string) (m *medium, err error) {
	name := formats.PlainName(f.Name)
	var file io.ReaderAt = s.contents(f)
	size := f.Size
	if found.Compressed {
		if m, err = s.fill(name, s.copyOf(f)); err != nil {
			return nil, err
		}
		file, size = m, m.Bytes
	}
	d, err := formats.OpenDisk(file, size)
	if err != nil {
		return nil, err
	}
	d.CD = found.CD
	kind, guess, err := d.Type(name, driveType)
	if err != nil {
		return nil, err
	}
	if packed := m; packed == nil || d.VHD != nil { // only the sectors are kept
		m, err = s.fill(name, func(w io.Writer) error {
			_, err := io.CopyBuffer(w, io.NewSectionReader(d.Sectors, 0, d.Size), make([]byte, 1<<20))
			return err
		})
		if packed != nil {
			s.remove(packed)
		}
	} else if d.Trailer != nil {
		_, err = m.WriteAt(zeros[:len(d.Trailer)], d.Size)
	}
	if err != nil {
		return nil, err
	}
	if guess != "" {
		m.remark = fmt.Sprintf(" That type is a guess, by %s.", guess)
	}
	m.Type, m.Bytes, m.Locked = kind.Name, d.Size, kind.CD || d.CD || d.Tar
	return m, nil
}
