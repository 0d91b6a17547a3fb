// Package dates knows what date it is for a system whose machine is off, and
// converts files' times between that system and the host.
//
// A guest's date is the host's, with two exceptions. A date that the guest has
// set carries on from there. And it is never earlier than the last write to one
// of the guest's disks, which the guest would take for damage.
package dates

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/internal/host/image"
)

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
	// Stamp is the disk's last write when it was last seen, by which it is recognised.
	Stamp time.Time `toml:"stamp,omitempty"`
}

// LoadBattery returns the battery of a disk whose last write is given. With none
// that can be read, the one returned is not Set, and the host's time stands.
func LoadBattery(disk string, lastWrite time.Time) Battery {
	none := Battery{Disk: disk}
	own, err := none.file()
	if err != nil {
		return none
	}
	// A disk that was last written before the stamp is another one, or has been put back by --date.
	if b, ok := readBattery(own); ok && (lastWrite.IsZero() || !lastWrite.Before(b.Stamp)) {
		return b
	}
	others, _ := os.ReadDir(filepath.Dir(own)) // there may be none
	for _, other := range others {
		if b, ok := readBattery(filepath.Join(filepath.Dir(own), other.Name())); ok && !lastWrite.IsZero() && b.Stamp.Equal(lastWrite) { // it has been renamed or copied
			b.Disk = disk
			return b
		}
	}
	return none
}

func readBattery(file string) (b Battery, ok bool) {
	text, err := os.ReadFile(file)
	ok = err == nil && toml.Unmarshal(text, &b) == nil
	return b, ok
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
	if b.Date.Sub(b.At).Abs() < guest.Slack && b.Was.IsZero() {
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
	const year = int64(365 * 24 * time.Hour / guest.TODRUnit)
	v := int64(b.TODR) + int64(max(0, now.Sub(b.At))/guest.TODRUnit)
	for v > math.MaxUint32 {
		v -= year
	}
	return uint32(v)
}

// DateAt returns the guest's date at the host's time now, given the last write
// to its disks.
func (b Battery) DateAt(now, lastWrite time.Time, family guest.Family) (date time.Time) {
	switch {
	case !b.Set():
		date = now
	case !b.Date.IsZero():
		date = b.Date.Add(max(0, now.Sub(b.At)))
	case guest.FitsUNIX(lastWrite):
		date = family.FromTODR(b.Reading(now), lastWrite)
	default:
		date = family.FromTODR(b.Reading(now), now)
	}
	if setBack := !lastWrite.After(b.Was.Add(guest.Slack)); lastWrite.After(date) && !setBack {
		return lastWrite
	}
	return date
}
