package host

import (
	"fmt"
	"time"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/dates"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// systemDisk returns the disk that the clock's setting goes with, or nil.
func (s *session) systemDisk() *unit {
	if u, err := s.findUnit(s.config.Boot); err == nil && u.disk != nil {
		return u
	}
	if len(s.units) > 0 && s.units[0].disk != nil {
		return s.units[0]
	}
	return nil
}

func (s *session) battery() dates.Battery {
	if u := s.systemDisk(); u != nil {
		return dates.LoadBattery(u.File)
	}
	return dates.Battery{}
}

// startingDate returns the date at which a guest would start now.
func (s *session) startingDate(family guest.Family, lastWrite time.Time) time.Time {
	if !s.config.Date.IsZero() {
		return s.config.Date
	}
	return latest(s.battery().DateAt(time.Now(), lastWrite, family), s.notBefore)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// seedDate sets the time-of-year clock at power-up.
func (s *session) seedDate() {
	family, battery := s.guest.Family(), s.battery()
	last, on := guest.LastWrite(s.vax.Drives())
	date := s.startingDate(family, last)
	s.guest.SetDate(date)
	s.guest.Superseded, s.guest.FixedDate = battery.Was, !s.config.Date.IsZero()
	switch {
	case s.guest.FixedDate:
	case !family.IsUNIX() && battery.Set(): // it may count on into a second year, as VMS does
		s.vax.Clocks.SetTODR(battery.Reading(time.Now()))
	case family.IsUNIX() && date.Sub(s.startingDate(family, time.Time{})) > time.Minute && date.Equal(last):
		s.notify(fmt.Sprintf("%s was last written at %s, so the guest's clock starts there; --date gives another time", on.Label, last.UTC().Format(time.RFC3339)))
	}
}

// keepDate stores a date that the guest has set. A clock is not worth keeping
// that was not the host's to begin with, or has not kept its pace.
func (s *session) keepDate() {
	if u := s.systemDisk(); u != nil && !u.ReadOnly && !s.config.Scratch && s.keptHostTime {
		s.warn(dates.Battery{Disk: u.File, TODR: s.guest.TODR(), At: time.Now(), Date: s.guest.Date(), Was: s.guest.Superseded}.Save())
	}
}

// forgetOldDate is called when the disks no longer bear a date from before the guest's was set back.
func (s *session) forgetOldDate() {
	if b := s.battery(); !b.Was.IsZero() && !s.config.Scratch {
		b.Was = time.Time{}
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
		var on machine.Drive
		last, on = guest.LastWrite(s.forMachine())
		if disk, ok := on.Disk.(*image.Disk); ok {
			written = disk.ModTime()
		}
		f.date = s.startingDate(s.identify(), last)
	}
	if s.config.Date.IsZero() {
		f.times = dates.NewFileTimes(f.date, last, written)
	}
}

func (f *folderTimes) awaitEdits() {
	if f.times != nil {
		f.session.notBefore = latest(f.session.notBefore, f.times.AwaitEdits())
	}
}
