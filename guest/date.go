package guest

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// The time-of-year clock, TODR, holds no year. So that a UNIX starts on the right
// date all the same, it is told in two more ways: by the time in its root's
// super-block, from which the BSDs take the year, and in the kernel's own
// variable, for the kernels that have a year compiled in.

const (
	// TODRUnit is one count of the time-of-year clock.
	TODRUnit = 10 * time.Millisecond
	// Slack is the most that two clocks can differ and be taken for the same.
	Slack = 2 * time.Second

	day = 24 * time.Hour
)

// TODR returns what the family expects its time-of-year clock to hold at t.
func (f Family) TODR(t time.Time) uint32 {
	return f.TODRBias + uint32(t.Sub(f.yearStart(t))/TODRUnit)
}

// yearStart returns when the clock's year that holds t began.
func (f Family) yearStart(t time.Time) time.Time {
	if f.LocalTime {
		return time.Date(t.Year(), time.January, 1, 0, 0, 0, 0, time.FixedZone(t.Zone()))
	}
	if !f.NoLeapYears {
		return newYear(t.UTC().Year())
	}
	const year = int64(365 * day / time.Second)
	return time.Unix(t.Unix()-(t.Unix()%year+year)%year, 0).UTC()
}

func newYear(year int) time.Time { return time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC) }

// FromTODR returns the date that a reading stands for. The clock holds no year,
// so the one that comes closest to near is chosen.
func (f Family) FromTODR(todr uint32, near time.Time) time.Time {
	sinceNewYear := time.Duration(int64(todr)-int64(f.TODRBias)) * TODRUnit
	const halfYear = 183 * 24 * time.Hour
	near = near.In(time.FixedZone(near.Zone())) // so that the year begins by the same clock, in summer too
	return f.yearStart(near.Add(halfYear - sinceNewYear)).Add(sinceNewYear)
}

// FitsUNIX reports whether these kernels can hold a date and will believe it.
func FitsUNIX(t time.Time) bool { return t.Year() >= 1975 && t.Unix() < math.MaxInt32 }

// calendar follows the guest's date.
type calendar struct {
	// Superseded is the date from which the guest has set its clock back. If it went from
	// 2027 to 1995, writes of up to 2027 do not keep the next boot from starting in 1995.
	Superseded time.Time
	// FixedDate says to boot at the date that has been set, even if that is long before the disk's last write.
	FixedDate bool
	// Lead is how far the disk's last write has put the date ahead of what was wanted.
	Lead time.Duration
	// OnSetDate, if not nil, is told when the guest has set its date, but not when
	// it writes its own time back, as 4.3BSD does at each shutdown.
	OnSetDate func()
	// OnStamp, if not nil, is told when the system's disk has been brought into line with its date.
	OnStamp func()

	epoch      time.Time // the date at which TODR read zero; zero until it is known
	frozenDate time.Time // unless it is zero, the kernel's date is kept at this
}

func (s *System) attachCalendar() {
	const arithmetic = 5 * sbi.Millisecond // for a kernel to turn TODR into a date
	clocks := s.machine.Clocks
	correct := s.machine.Bus.Clock.NewEvent("correct the date", s.correctKernelDate)
	clocks.OnReadTODR = func() {
		if s.family.IsUNIX() {
			correct.After(arithmetic)
		}
	}
	clocks.OnSetTODR = s.followSetting
}

// Date returns the guest's date.
func (s *System) Date() time.Time {
	if s.epoch.IsZero() { // it has never been set, or came in a snapshot of version 1
		near := LastWrite(s.Disk())
		if !FitsUNIX(near) {
			near = newYear(1986)
		}
		s.anchorDate(s.family.FromTODR(s.TODR(), near))
		if clock, ok := s.kernelClock(); ok {
			s.anchorDate(clock.get())
		}
	}
	return s.epoch.Add(s.machine.Clocks.TimeOfYear().Duration())
}

// SetDate sets the date that the next boot starts from.
func (s *System) SetDate(date time.Time) {
	s.machine.Clocks.SetTODR(s.family.TODR(date))
	s.anchorDate(date)
}

// TODR returns the time-of-year clock's reading.
func (s *System) TODR() uint32 {
	v, _ := s.machine.Clocks.PeekIPR(ipr.TODR)
	return v
}

// anchorDate says what date TODR's present reading stands for.
func (s *System) anchorDate(date time.Time) {
	s.epoch = date.Add(-s.machine.Clocks.TimeOfYear().Duration()).Round(0)
}

// LastWrite returns the latest time that a file system records on a disk that the
// guest can write, or the zero time.
func LastWrite(d machine.Drive) time.Time {
	if !d.Writable() {
		return time.Time{}
	}
	return fileSystems(d).Stamps().LastWrite()
}

// Disk returns the system's own disk, or an empty drive.
func (s *System) Disk() machine.Drive {
	d, _ := SystemDisk(s.machine.Drives(), s.bootUnit)
	return d
}

// prepareDate is called as a system is booted.
func (s *System) prepareDate(f Family) error {
	date, sameForm := s.Date(), f.TODRBias == s.family.TODRBias && f.NoLeapYears == s.family.NoLeapYears && f.LocalTime == s.family.LocalTime
	s.family = f
	if !f.IsUNIX() {
		if !sameForm {
			s.SetDate(date)
		}
		return nil
	}
	// The same fixed date, given run after run, means to carry on.
	last := LastWrite(s.Disk())
	if last.After(date) && last.After(s.Superseded.Add(Slack)) && (!s.FixedDate || last.Sub(date) < day) {
		date = last
	}
	s.SetDate(date)
	if !FitsUNIX(date) {
		return fmt.Errorf("UNIX cannot be given the year %d, so it gets only the day and the time", date.Year())
	}
	if d := s.Disk(); d.Writable() && (s.bootUnit == "" || isUnit(d, s.bootUnit)) {
		return s.stamp(d, date, date, day) // a kernel complains of a clock that is two days from its root's time
	}
	return nil
}

// stamp puts back any of a disk's stamps that is later than date, and those of its
// cylinder groups to groups. The system's root gets date, unless it is within slack of it.
func (s *System) stamp(d machine.Drive, date, groups time.Time, slack time.Duration) error {
	stamps := fileSystems(d).Stamps()
	if err := stamps.Lower(date, groups); err != nil || d.Unit != s.Disk().Unit {
		return err
	}
	if err := stamps.SetRoot(date, slack); err != nil {
		return err
	}
	s.Superseded = (time.Time{})
	if s.OnStamp != nil {
		s.OnStamp()
	}
	return nil
}

// RecordDate writes the date on the disks that a UNIX has written, once it has been
// left or has shut down.
// Another emulator would start it at the host's time, so no cylinder group is
// left later than limit, unless that is zero.
func (s *System) RecordDate(limit time.Time) (err error) {
	date := s.Date()
	if clock, ok := s.kernelClock(); ok {
		date = clock.get()
	}
	if !s.family.IsUNIX() || !FitsUNIX(date) {
		return nil
	}
	if limit.IsZero() || limit.After(date) {
		limit = date
	}
	for _, d := range s.machine.Drives() {
		if d.Writable() && s.machine.Usage(d.Unit).Writes > 0 {
			err = errors.Join(err, s.stamp(d, date, limit, 0))
		}
	}
	return err
}

// correctKernelDate is called just after a kernel has worked out the date from TODR.
func (s *System) correctKernelDate() {
	date := s.Date()
	if clock, ok := s.kernelClock(); ok && FitsUNIX(date) && clock.get().Sub(date).Abs() > time.Hour {
		clock.set(date)
	}
}

func (s *System) freezeDate() {
	if s.frozenDate.IsZero() {
		return
	}
	if clock, ok := s.kernelClock(); ok {
		clock.set(s.frozenDate)
	}
}

// followSetting is called when the guest has written TODR.
func (s *System) followSetting(change sbi.Cycle) {
	was := s.Date().Add(-change.Duration())
	date := s.family.FromTODR(s.TODR(), was)
	if clock, ok := s.kernelClock(); ok && clock.get().Sub(date).Abs() > Slack {
		date = clock.get()
	}
	s.anchorDate(date)
	if date.Sub(was).Abs() < Slack {
		return
	}
	if was.After(date) && was.After(s.Superseded) {
		s.Superseded = was
	}
	if s.OnSetDate != nil {
		s.OnSetDate()
	}
}
