package machine

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/image"
	"github.com/vax11/vax11/internal/unixfs"
	"github.com/vax11/vax11/sbi"
)

const (
	todrUnit = 10 * time.Millisecond
	todrYear = int64(365 * 24 * time.Hour / todrUnit)

	// maxOvertake is how far ahead of the host a disk may put the clock.
	maxOvertake = 10 * time.Minute

	// todrSlack is the most that two clocks can differ and be the same.
	todrSlack = 2 * time.Second
)

// battery keeps a system's time of year while its machine is off. It lives in
// the data folder, under a name made from the disk's, so that nothing is ever
// added to an image.
type battery struct {
	Disk string    `toml:"disk"`
	TODR uint32    `toml:"todr"`
	At   time.Time `toml:"at"`
}

// timeOfYear returns what TODR holds at t, given what it holds as a year begins.
func timeOfYear(t time.Time, bias uint32) uint32 {
	newYear := time.Date(t.UTC().Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
	return bias + uint32(t.Sub(newYear)/todrUnit)
}

// reading returns TODR at t. Where the hardware's would have wrapped round and
// lost the date, whole years are dropped instead.
func (b battery) reading(t time.Time) uint32 {
	v := int64(b.TODR) + int64(max(0, t.Sub(b.At))/todrUnit)
	for v > math.MaxUint32 {
		v -= todrYear
	}
	return uint32(v)
}

func batteryFile(disk string) (file, absolute string, err error) {
	if absolute, err = filepath.Abs(disk); err != nil {
		return "", "", err
	}
	dir, err := image.DataDir()
	sum := sha256.Sum256([]byte(absolute))
	return filepath.Join(dir, "clocks", fmt.Sprintf("%x.toml", sum[:8])), absolute, err
}

// systemDisk returns the disk that the clock's setting goes with, or nil.
func (m *machine) systemDisk() *unit {
	u, err := m.findUnit(m.config.Boot)
	if err != nil {
		u = m.units[0]
	}
	if u.disk == nil {
		return nil
	}
	return u
}

// seedTODR sets the time-of-year clock as the guest expects to find it.
func (m *machine) seedTODR() {
	now := time.Now()
	if !m.config.Date.IsZero() {
		m.clocks.SetTODR(timeOfYear(m.config.Date, m.guest.TODRBias))
		return
	}
	m.clocks.SetTODR(timeOfYear(now, m.guest.TODRBias))
	if u := m.systemDisk(); u != nil {
		// Without a readable battery the host's time stands.
		file, _, _ := batteryFile(u.File)
		var b battery
		if text, err := readText(file); err == nil && toml.Unmarshal(text, &b) == nil && !b.At.IsZero() {
			m.clocks.SetTODR(b.reading(now))
		}
	}
}

// overtakeDisks keeps a guest from starting earlier than it left off. Its clock
// may then have been ahead of the host's, by early ticks or by the time that it
// was given on the way out, and it would take what it wrote for damage.
func (m *machine) overtakeDisks() {
	if !m.config.Date.IsZero() {
		return
	}
	var most time.Duration
	for _, u := range m.units {
		if u.disk == nil {
			continue
		}
		disk := unixfs.Disk{Device: u.disk, Types: []*drive.Disk{drive.DiskNamed(u.Type)}}
		stamp := timeOfYear(disk.LastAllocation(), m.guest.TODRBias)
		if ahead := time.Duration(int64(stamp)-int64(m.clocks.TrueTODR())) * todrUnit; ahead < maxOvertake {
			most = max(most, ahead+todrUnit)
		}
	}
	m.clocks.Lead(cycles(most))
}

// keepTODR records a time that the guest has set, but not its own time written
// back, as 4.3BSD's is at each shutdown. Nor is a clock worth keeping that was
// not the host's to begin with, or has not kept its pace.
func (m *machine) keepTODR(change sbi.Cycle) error {
	u := m.systemDisk()
	if u == nil || u.ReadOnly || m.config.Scratch || !m.keptHostTime || duration(change).Abs() < todrSlack {
		return nil
	}
	file, disk, err := batteryFile(u.File)
	if err != nil {
		return err
	}
	b := battery{disk, m.clocks.TrueTODR(), time.Now()}
	if off := int64(b.TODR) - int64(timeOfYear(b.At, m.guest.TODRBias)); (time.Duration(off) * todrUnit).Abs() < todrSlack {
		if !exists(file) {
			return nil
		}
		return os.Remove(file)
	}
	text, err := toml.Marshal(b)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o666)
}
