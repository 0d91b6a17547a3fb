package dates

import (
	"time"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// FileTimes converts the times of files that cross between the host and a guest,
// so that make works on both sides.
//
// Times move by as much as the two clocks differ, which is usually not at all.
// But a guest's files are dated to the second, and it can build a program and
// have its source edited within one. So an edit is dated in a later second than
// anything that the guest has written.
type FileTimes struct {
	hostNow, guestNow time.Time
	lastWrite         time.Time // by the guest's clock
	written           time.Time // by the host's
	edit              time.Time // zero until one has been dated
}

// NewFileTimes is given the guest's date, and when the guest last wrote: by its
// own clock, and by the host's.
func NewFileTimes(guestNow, lastWrite, written time.Time) *FileTimes {
	return &FileTimes{hostNow: time.Now(), guestNow: guestNow, lastWrite: lastWrite, written: written}
}

func (f *FileTimes) offset() time.Duration {
	if d := f.guestNow.Sub(f.hostNow).Round(time.Second); d.Abs() > guest.Slack {
		return d
	}
	return 0
}

// Now returns the guest's date.
func (f *FileTimes) Now() time.Time { return f.guestNow }

// ToGuest converts the time of a host's file.
func (f *FileTimes) ToGuest(t time.Time) time.Time {
	converted := t.Add(f.offset())
	if t.After(f.written) && converted.Unix() <= f.lastWrite.Unix() {
		return f.Edit()
	}
	return converted
}

// ToHost converts the time of a guest's file.
func (f *FileTimes) ToHost(t time.Time) time.Time {
	converted := t.Add(-f.offset())
	if converted.After(f.hostNow) && !t.After(f.guestNow) {
		return f.hostNow
	}
	return converted
}

// Edit returns the guest's time for a file that has just been edited.
func (f *FileTimes) Edit() time.Time {
	f.edit = time.Unix(f.guestNow.Unix(), 0)
	if !f.edit.After(f.lastWrite) && f.lastWrite.Sub(f.guestNow) < guest.Slack {
		f.edit = time.Unix(f.lastWrite.Unix()+1, 0)
	}
	return f.edit
}

// AwaitEdits waits, for a second or two at most, until no edit is dated in the
// guest's future. It returns the time of the last, which the guest must not start before.
func (f *FileTimes) AwaitEdits() time.Time {
	if f.edit.IsZero() {
		return time.Time{}
	}
	wait := f.edit.Sub(f.guestNow)
	if f.offset() == 0 {
		wait = max(wait, f.edit.Sub(f.hostNow)) // so that quick edits cannot push the guest ahead
	}
	time.Sleep(wait - time.Since(f.hostNow))
	return f.edit
}

// DiskTimes is the FileTimes of a disk that no machine is using.
type DiskTimes struct {
	*FileTimes
	stamps unixfs.Stamps
}

// ForDisk returns a disk's.
func ForDisk(d *image.Disk) *DiskTimes {
	stamps := d.Contents().Partitions().Stamps()
	last := stamps.LastWrite()
	battery := LoadBattery(d.Name(), last)
	var family guest.Family
	if battery.Set() && battery.Date.IsZero() {
		family = guest.Identify([]machine.Drive{{Type: "rp06", Disk: d}}, guest.Options{})
	}
	return &DiskTimes{NewFileTimes(battery.DateAt(time.Now(), last, family), last, d.ModTime()), stamps}
}

// Finish sees to it that the guest will not start before any edit that has been dated.
func (d *DiskTimes) Finish() error {
	edit := d.AwaitEdits()
	if standsStill := d.guestNow.Equal(d.lastWrite) && d.offset() != 0; edit.IsZero() || !standsStill {
		return nil
	}
	return d.stamps.SetRoot(edit, 0)
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
