package station

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// A seed is the site's own system, already booted, in the same records that a save puts in the store.

// System is what a seed is made from.
type System struct {
	Name      string // such as "4.3bsd"
	Disk      *io.SectionReader
	DriveType string
	Memory    int
}

// Prepare boots a system until its terminals have prompted, and returns it as a seed.
func Prepare(system System) ([]byte, error) {
	const bootLimit, quietTime = time.Minute, 3 * time.Second // getty sleeps before it prompts
	s := New(noPage{system.Disk}, noStore{})
	m, err := s.unpack(File{Name: system.Name + ".dsk", Size: system.Disk.Size()}, system.DriveType)
	if err != nil {
		return nil, err
	}
	m.System = system.Name
	if err := s.boot(m, system.Memory); err != nil {
		return nil, err
	}
	quiet := func(screen *screen) bool { return screen.watch.Blank() }
	for prompted := time.Duration(0); prompted == 0 || s.pace.Now() < prompted+quietTime && slices.ContainsFunc(s.screens(), quiet); s.turn() {
		if s.unshown = 0; prompted == 0 && !s.guest.Booting() {
			prompted = s.pace.Now()
		} else if s.pace.Now() > bootLimit {
			return nil, fmt.Errorf("%s has not come up; its console ends %q", system.Name, s.operator.watch.Tail())
		}
	}
	for settled := s.pace.Now() + quietTime/10; s.pace.Now() < settled; {
		s.turn()
	}
	records, err := s.records()
	var seed bytes.Buffer
	err = errors.Join(err, gob.NewEncoder(&seed).Encode(records), s.vax.Close())
	return seed.Bytes(), err
}

func decodeSeed(seed []byte) (records map[string][]byte, err error) {
	if err := gob.NewDecoder(bytes.NewReader(seed)).Decode(&records); err != nil {
		return nil, fmt.Errorf("the site's system is damaged: %w", err)
	}
	return records, nil
}

// noPage is the Page of a machine that nobody is watching. Its one file is the system's disk.
type noPage struct{ disk io.ReaderAt }

func (noPage) Post(Event)                           {}
func (noPage) Yield()                               {}
func (noPage) Seed() ([]byte, error)                { return nil, errors.ErrUnsupported }
func (p noPage) File(int) io.ReaderAt               { return p.disk }
func (noPage) Download(string, bool) io.WriteCloser { return nil }

// noStore refuses every save, so that the chunks stay with their media.
type noStore struct{}

func (noStore) Get(string) ([]byte, error)               { return nil, nil }
func (noStore) Commit([]string, map[string][]byte) error { return errors.ErrUnsupported }
