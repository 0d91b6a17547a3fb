// Package guestdate knows what date it is for a system whose machine is off, and
// converts files' times between that system and the host.
//
// A guest's date is the host's, with two exceptions. A date that the guest has
// set carries on from there. And it is never earlier than the last write to one
// of the guest's disks, which the guest would take for damage.
package guestdate

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/internal/image"
)

const (
	// TODRUnit is one count of the time-of-year clock.
	TODRUnit = 10 * time.Millisecond
	// Slack is the most that two clocks can differ and be taken for the same.
	Slack = 2 * time.Second
)

// TODR returns what a guest expects its time-of-year clock to hold at t.
func TODR(t time.Time, guest boot.Guest) uint32 {
	return guest.TODRBias + uint32(t.Sub(newYear(t.UTC().Year()))/TODRUnit)
}

func newYear(year int) time.Time { return time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC) }

// FromTODR returns the date that a reading stands for. The clock holds no year,
// so the one that comes closest to near is chosen.
func FromTODR(todr uint32, guest boot.Guest, near time.Time) time.Time {
	sinceNewYear := time.Duration(int64(todr)-int64(guest.TODRBias)) * TODRUnit
	const halfYear = 183 * 24 * time.Hour
	return newYear(near.Add(halfYear - sinceNewYear).UTC().Year()).Add(sinceNewYear)
}

// FitsUNIX reports whether these kernels can hold a date and will believe it.
func FitsUNIX(t time.Time) bool { return t.Year() >= 1975 && t.Unix() < math.MaxInt32 }

// Battery keeps a date that a guest has set while its machine is off. It lives in
// the data folder, under a name made from the disk's, so that nothing is ever
// added to an image.
type Battery struct {
	Disk string    `toml:"disk"`
	TODR uint32    `toml:"todr"`
	At   time.Time `toml:"at"` // the host's time when TODR and Date were right
	// Date is zero if only the time of year is known.
	Date time.Time `toml:"date,omitempty"`
	// Was is the date that Date replaced, until the disks' stamps have been put back.
	Was time.Time `toml:"was,omitempty"`
}

// LoadBattery returns a disk's battery. One that is missing or cannot be read
// is not Set, and the host's time stands.
func LoadBattery(disk string) Battery {
	b := Battery{Disk: disk}
	if file, err := b.file(); err == nil {
		if text, err := os.ReadFile(file); err == nil && toml.Unmarshal(text, &b) != nil {
			b = Battery{}
		}
	}
	b.Disk = disk
	return b
}

// Set reports whether the battery holds a time.
func (b Battery) Set() bool { return !b.At.IsZero() }

func (b *Battery) file() (file string, err error) {
	if b.Disk, err = filepath.Abs(b.Disk); err != nil {
		return "", err
	}
	dir, err := image.DataDir()
	sum := sha256.Sum256([]byte(b.Disk))
	return filepath.Join(dir, "clocks", fmt.Sprintf("%x.toml", sum[:8])), err
}

// Save stores the battery, or removes it if it holds nothing but the host's time.
func (b Battery) Save() error {
	file, err := b.file()
	if err != nil {
		return err
	}
	if !b.Set() || b.Date.Sub(b.At).Abs() < Slack && b.Was.Before(b.Date) {
		return os.RemoveAll(file)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return image.Create(file, true, func(f *os.File) error { return toml.NewEncoder(f).Encode(b) })
}

// Reading returns TODR at the host's time now. Where the hardware's would have
// wrapped round and lost the date, whole years are dropped instead.
func (b Battery) Reading(now time.Time) uint32 {
	const year = int64(365 * 24 * time.Hour / TODRUnit)
	v := int64(b.TODR) + int64(max(0, now.Sub(b.At))/TODRUnit)
	for v > math.MaxUint32 {
		v -= year
	}
	return uint32(v)
}

// DateAt returns the guest's date at the host's time now, given the last write
// to its disks.
func (b Battery) DateAt(now, lastWrite time.Time, guest boot.Guest) (date time.Time) {
	switch {
	case !b.Set():
		date = now
	case !b.Date.IsZero():
		date = b.Date.Add(max(0, now.Sub(b.At)))
	case FitsUNIX(lastWrite):
		date = FromTODR(b.Reading(now), guest, lastWrite)
	default:
		date = FromTODR(b.Reading(now), guest, now)
	}
	if setBack := !lastWrite.After(b.Was.Add(Slack)); lastWrite.After(date) && !setBack {
		return lastWrite
	}
	return date
}
