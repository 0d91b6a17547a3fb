package host

import (
	"fmt"
	"time"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/dates"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// systemDisk returns the disk that the date goes with, or an empty drive.
func (s *session) systemDisk() machine.Drive {
	if s.guest != nil {
		return s.guest.Disk()
	}
	drives, _ := machine.Place(s.drives()) // the error is reported when they are all open
	d, _ := guest.SystemDisk(drives, s.config.Boot)
	return d
}

// battery returns the date that the system's disk has been given, and its last write.
func (s *session) battery() (dates.Battery, time.Time) {
	d := s.systemDisk()
	if d.Disk == nil {
		return dates.Battery{}, time.Time{}
	}
	last := guest.LastWrite(d)
	return dates.LoadBattery(d.Label, last), last
}

// startingDate returns the date at which a guest would start now.
func (s *session) startingDate(family guest.Family, battery dates.Battery, lastWrite time.Time) time.Time {
	date := s.config.Date
	if date.IsZero() {
		date = battery.DateAt(time.Now(), lastWrite, family)
	}
	return dates.Latest(date, s.notBefore)
}

// seedDate sets the time-of-year clock at power-up.
func (s *session) seedDate() {
	g := s.guest
	battery, last := s.battery()
	date := s.startingDate(g.Family(), battery, last)
	g.SetDate(date)
	if g.FixedDate = !s.config.Date.IsZero(); g.FixedDate {
		return
	}
	g.Superseded = battery.Was
	if !g.Family().IsUNIX() && battery.Set() { // it may count on into a second year, as VMS does
		s.vax.Clocks.SetTODR(battery.Reading(time.Now()))
	} else if date.Equal(last) {
		g.Lead = date.Sub(battery.DateAt(time.Now(), time.Time{}, g.Family()))
	}
	if g.Lead > time.Minute && date.After(time.Now()) {
		s.notify(fmt.Sprintf("%s was last written at %s, so the guest's clock starts there; --date gives another time", g.Disk().Label, last.UTC().Format(time.RFC3339)))
	}
	if g.Lead > 24*time.Hour { // the host will not catch up, so this is the guest's own date from now on
		s.keepDate()
	}
}

// keepDate stores a date that the guest has set. A clock is not worth keeping
// that was not the host's to begin with, or has not kept its pace.
func (s *session) keepDate() {
	if g := s.guest; g.Disk().Writable() && !s.config.Scratch && s.keptHostTime {
		s.warn(dates.Battery{Disk: g.Disk().Label, TODR: g.TODR(), At: time.Now(), Date: g.Date(), Was: g.Superseded}.Save())
	}
}

// noteStamp is called when the disk bears the guest's date, and no later one.
func (s *session) noteStamp() {
	if b, last := s.battery(); b.Set() && !s.config.Scratch && s.config.Date.IsZero() {
		b.Was, b.Stamp = time.Time{}, last
		s.warn(b.Save())
	}
}

func (s *session) recordDate() error {
	var limit time.Time
	if s.config.Date.IsZero() && s.config.Clock != machine.CycleClock { // else the run must be repeatable
		limit = time.Now()
	}
	return s.guest.RecordDate(limit)
}

// folderTimes dates the files of a folder that is read as a tape.
type folderTimes struct {
	*session
	date  time.Time
	times *dates.FileTimes
}

func (f *folderTimes) toGuest(t time.Time) time.Time {
	if f.date.IsZero() {
		f.begin()
	}
	if f.times != nil {
		return f.times.ToGuest(t)
	}
	// A run with --date repeats, so it must not depend on when it is made.
	if t.After(f.date) {
		return f.date
	}
	return t
}

func (f *folderTimes) begin() {
	s := f.session
	var last, written time.Time
	if s.vax != nil { // the guest may be writing at this moment
		f.date = s.guest.Date()
		last, written = f.date, time.Now().Add(-guest.Slack)
	} else {
		var battery dates.Battery
		battery, last = s.battery()
		if disk, ok := s.systemDisk().Disk.(*image.Disk); ok {
			written = disk.ModTime()
		}
		f.date = s.startingDate(s.identify(), battery, last)
		if next := last.Add(time.Second); !s.config.Date.IsZero() && next.After(f.date) && next.Sub(f.date) < 24*time.Hour {
			f.date, s.notBefore = next, next // the same date is being given again, so its files are edits
		}
	}
	if s.config.Date.IsZero() {
		f.times = dates.NewFileTimes(f.date, last, written)
	}
}

func (f *folderTimes) awaitEdits() {
	if f.times != nil {
		f.notBefore = dates.Latest(f.notBefore, f.times.AwaitEdits())
	}
}
