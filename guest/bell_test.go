package guest

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/formats/unixfs"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// The device codes are those of V8's boot.c.
func TestBellLabsDisks(t *testing.T) {
	v8 := map[string]string{"boot": "xx(0,0)unix", "unix": kernel("todr too small")}
	bare := map[string]string{"unix": kernel("")}
	for _, test := range []struct {
		family machine.Family
		unit   int
		format unixfs.Format
		files  map[string]string
		want   string
	}{
		{"RP", 0, unixfs.V8, v8, "Research V8 /boot at 2"},
		{"RA", 0, unixfs.V8BitMap, v8, "Research V8 /boot at 2 R10=7"},
		{"RA", 0, unixfs.V8, v8, "Research V8 /boot at 2 R10=8"},
		{"RP", 0, unixfs.V8BitMap, v8, "Research V8 /unix at 6 R10=A0000000"},
		{"RP", 1, unixfs.V8, v8, "Research V8 /unix at 6 R10=A0010000"},
		{"RP", 0, unixfs.V8, bare, "Research V8 /unix at 6 R10=A0000000"},
		{"RP", 0, unixfs.SystemIII, bare, "System III /unix at 6 R10=A0000000"},
		{"RP", 0, unixfs.SystemIII, map[string]string{"unixhpht": kernel("")}, "System III /unixhpht at 6 R10=A0000000"},
		{"RP", 0, unixfs.SystemIII, nil, "cannot boot RP0: it holds a System III file system with no /boot, /vmunix or /unix"},
	} {
		d := in(test.family, test.unit, unixDisk(t, test.format, "", test.files))
		if got := summary(choose([]machine.Drive{d}, Options{})); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}

// System III's kernel adds years of 365 days to TODR until it has reached the time on its root.
func TestSystemIIIFindsTheDate(t *testing.T) {
	const year = 365 * 24 * 60 * 60
	for _, text := range []string{"1980-06-01T12:00:00Z", "2024-02-29T23:59:59Z", "2026-12-17T23:59:59Z", "2026-12-18T00:00:00Z", "2027-01-01T00:00:01Z"} {
		date := try.Get(time.Parse(time.RFC3339, text))
		d := in("RP", 0, unixDisk(t, unixfs.SystemIII, "", map[string]string{"unix": kernel("")}))
		m := try.Get(machine.New(machine.Config{Drives: []machine.Drive{d}, Clock: machine.CycleClock}))
		s := Attach(m)
		s.SetDate(date)
		try.Do(s.Boot(Options{}))
		now := int64(s.TODR() / 100)
		for now < LastWrite(d).Unix() {
			now += year
		}
		if now != date.Unix() {
			t.Errorf("on %s the kernel finds %v", text, time.Unix(now, 0).UTC())
		}
		if got := s.Family().FromTODR(s.TODR(), date.AddDate(0, 3, 0)); !got.Equal(date) {
			t.Errorf("on %s the clock is read as %v", text, got)
		}
		m.CPU.Close()
	}
}

type lockedPack struct{ *os.File }

func (lockedPack) ReadOnly() bool { return true }

// V8's first block for an RA disk has no driver of its own.
func TestV8BootsThroughTheROM(t *testing.T) {
	file := try.Get(os.Open(guesttest.Need(t, "VAX11_GUESTS", "v8.dsk")))
	defer file.Close() //nolint:errcheck // only read
	defer func(all []recogniser) { families = all }(families)
	families = nil

	var screen strings.Builder
	m := try.Get(machine.New(machine.Config{Drives: []machine.Drive{{Type: "ra81", Disk: lockedPack{file}}}, Terminal: &screen}))
	defer m.CPU.Close()
	try.Do(Attach(m).Boot(Options{Single: true}))
	if m.RunFor(20 * sbi.Second); !strings.Contains(screen.String(), "Unix 8th Edition") {
		t.Errorf("got %q", &screen)
	}
}
