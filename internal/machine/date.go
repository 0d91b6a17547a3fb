package machine

import (
	"errors"
	"fmt"
	"time"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/guestdate"
	"github.com/vax11/vax11/internal/unixfs"
	"github.com/vax11/vax11/sbi"
)

// The time-of-year clock holds no year. So that a UNIX starts on the right date
// all the same, it is told in two more ways: by the time in its root's
// super-block, from which the BSDs take the year, and in the kernel's own
// variable, for the kernels that have a year compiled in.

// calendar follows the guest's date.
type calendar struct {
	epoch     time.Time // the date at which TODR read zero; zero until it is known
	notBefore time.Time // the latest that a file has been dated for the guest
	correct   *sbi.Event
	// hold is called at each tick. It keeps the kernel's date still while the machine is left.
	hold func()
}

func (m *machine) wireCalendar() {
	const kernelsSums = 5 * sbi.Millisecond // for it to turn TODR into a date
	m.calendar.hold = func() {}
	m.calendar.correct = m.bus.Clock.NewEvent("correct the date", m.correctKernelDate)
	m.clocks.OnReadTODR = func() {
		if m.guest.IsUNIX() {
			m.calendar.correct.After(kernelsSums)
		}
	}
	m.clocks.OnSetTODR = func(change sbi.Cycle) { m.warn(m.followGuestsDate(change)) }
}

// date returns the guest's date.
func (m *machine) date() time.Time {
	if m.calendar.epoch.IsZero() { // a snapshot has been resumed
		if clock, ok := m.kernelClock(); ok {
			m.anchorDate(clock.get())
		} else if last, _ := m.lastWrite(); guestdate.FitsUNIX(last) {
			m.anchorDate(guestdate.FromTODR(m.todr(), m.guest, last))
		} else {
			m.anchorDate(guestdate.FromTODR(m.todr(), m.guest, time.Now()))
		}
	}
	return m.calendar.epoch.Add(duration(m.clocks.TimeOfYear()))
}

func (m *machine) todr() uint32 {
	v, _ := m.clocks.PeekIPR(sbi.TODR)
	return v
}

// anchorDate says what date TODR's present reading stands for.
func (m *machine) anchorDate(date time.Time) {
	m.calendar.epoch = date.Add(-duration(m.clocks.TimeOfYear())).Round(0)
}

func (m *machine) setDate(date time.Time) {
	m.clocks.SetTODR(guestdate.TODR(date, m.guest))
	m.anchorDate(date)
}

// systemDisk returns the disk that the clock's setting goes with, or nil.
func (m *machine) systemDisk() *unit {
	if u, err := m.findUnit(m.config.Boot); err == nil && u.disk != nil {
		return u
	}
	if len(m.units) > 0 && m.units[0].disk != nil {
		return m.units[0]
	}
	return nil
}

func (m *machine) battery() guestdate.Battery {
	if u := m.systemDisk(); u != nil {
		return guestdate.LoadBattery(u.File)
	}
	return guestdate.Battery{}
}

func (u *unit) stamps() unixfs.Stamps {
	return unixfs.Disk{Device: u.disk, Types: []*drive.Disk{drive.DiskNamed(u.Type)}}.Stamps()
}

// lastWrite returns the latest stamp on any disk that the guest can write, and that disk.
func (m *machine) lastWrite() (last time.Time, on *unit) {
	for _, u := range m.units {
		if u.writable() {
			if t := u.stamps().LastWrite(); t.After(last) {
				last, on = t, u
			}
		}
	}
	return last, on
}

// startingDate returns the date at which the guest would start now.
func (m *machine) startingDate() time.Time {
	if !m.config.Date.IsZero() {
		return m.config.Date
	}
	last, _ := m.lastWrite()
	return latest(m.battery().DateAt(time.Now(), last, m.guest), m.calendar.notBefore)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// seedDate sets the time-of-year clock at power-up.
func (m *machine) seedDate() {
	now, battery := time.Now(), m.battery()
	m.setDate(m.startingDate())
	if !m.config.Date.IsZero() {
		return
	}
	if battery.Set() && !m.guest.IsUNIX() { // it may count on into a second year, as VMS does
		m.clocks.SetTODR(battery.Reading(now))
		m.calendar.epoch = time.Time{}
	}
	last, on := m.lastWrite()
	if unheld := battery.DateAt(now, time.Time{}, m.guest); m.guest.IsUNIX() && !m.date().Before(last) && last.Sub(unheld) > time.Minute {
		m.notify(fmt.Sprintf("%s was last written at %s, so the guest's clock starts there; --date gives another time", on.File, last.UTC().Format(time.RFC3339)))
	}
}

// prepareDate is called as a guest is booted.
func (m *machine) prepareDate(guest boot.Guest) error {
	date, sameForm := m.date(), guest.TODRBias == m.guest.TODRBias
	if m.guest = guest; !guest.IsUNIX() {
		if !sameForm {
			m.setDate(date)
		}
		return nil
	}
	battery := m.battery()
	if last, _ := m.lastWrite(); m.config.Date.IsZero() && last.After(battery.Was.Add(guestdate.Slack)) {
		date = latest(date, last)
	}
	if m.setDate(date); !guestdate.FitsUNIX(date) {
		return fmt.Errorf("UNIX cannot be given the year %d, so it gets only the day and the time", date.Year())
	}
	// A kernel complains of a clock that is two days from its root's time.
	return m.stampDisks(date, date, 24*time.Hour)
}

// stampDisks gives the root the guest's date, unless it is within slack of it, and
// puts back any stamp that is later. Those of cylinder groups go back to groups.
func (m *machine) stampDisks(date, groups time.Time, slack time.Duration) (err error) {
	for _, u := range m.units {
		if u.writable() {
			err = errors.Join(err, u.stamps().Lower(date, groups), u.stamps().SetRoot(date, slack))
		}
	}
	if b := m.battery(); err == nil && !b.Was.IsZero() && !m.config.Scratch {
		b.Was = time.Time{}
		return b.Save()
	}
	return err
}

// recordDate is called once a UNIX has written all that it is going to. Another
// emulator will start it at the host's time, so no cylinder group is left later than that.
func (m *machine) recordDate() error {
	date := m.date()
	if clock, ok := m.kernelClock(); ok {
		date = clock.get()
	}
	if !m.guest.IsUNIX() || !guestdate.FitsUNIX(date) {
		return nil
	}
	groups := date
	if now := time.Now(); m.config.Date.IsZero() && m.config.Clock != CycleClock && now.Before(date) {
		groups = now
	}
	return m.stampDisks(date, groups, 0)
}

// correctKernelDate is called just after a kernel has worked out the date from TODR.
func (m *machine) correctKernelDate() {
	date := m.date()
	if clock, ok := m.kernelClock(); ok && guestdate.FitsUNIX(date) && clock.get().Sub(date).Abs() > time.Hour {
		clock.set(date)
	}
}

// followGuestsDate is called when the guest has written TODR. It keeps a date that
// the guest has set, but not its own time written back, as 4.3BSD's is at each
// shutdown. Nor is a clock worth keeping that was not the host's to begin with,
// or has not kept its pace.
func (m *machine) followGuestsDate(change sbi.Cycle) error {
	was := m.date().Add(-duration(change))
	date := guestdate.FromTODR(m.todr(), m.guest, was)
	if clock, ok := m.kernelClock(); ok && clock.get().Sub(date).Abs() > guestdate.Slack {
		date = clock.get()
	}
	m.anchorDate(date)
	u := m.systemDisk()
	if u == nil || u.ReadOnly || m.config.Scratch || !m.keptHostTime || date.Sub(was).Abs() < guestdate.Slack {
		return nil
	}
	return guestdate.Battery{Disk: u.File, TODR: m.todr(), At: time.Now(), Date: date, Was: latest(was, m.battery().Was)}.Save()
}

// folderTimes dates the files of a folder that is read as a tape.
type folderTimes struct {
	m     *machine
	date  time.Time
	times *guestdate.FileTimes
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
	m := f.m
	var last, written time.Time
	if m.clocks != nil { // the guest may be writing at this moment
		f.date = m.date()
		last, written = f.date, time.Now().Add(-guestdate.Slack)
	} else {
		m.guest = m.identify()
		f.date = m.startingDate()
		var on *unit
		if last, on = m.lastWrite(); on != nil {
			written = on.disk.ModTime()
		}
	}
	if m.config.Date.IsZero() {
		f.times = guestdate.NewFileTimes(f.date, last, written)
	}
}

func (f *folderTimes) awaitEdits() {
	if f.times != nil {
		f.m.calendar.notBefore = latest(f.m.calendar.notBefore, f.times.AwaitEdits())
	}
}
