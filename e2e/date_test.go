package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// session boots a disk single-user, runs lines that are each followed by what
// they must print, and leaves.
func session(h *guesttest.Home, args []string, lines ...string) *guesttest.Process {
	m := h.Start(append([]string{"boot", "--single", "--dz", "off"}, args...)...)
	m.TakeShell()
	for i := 0; i < len(lines); i += 2 {
		m.Check(lines[i], lines[i+1])
	}
	m.Quit()
	return m
}

// wantHostsDate fails unless the guest's clock is within two seconds of the host's.
func wantHostsDate(t *testing.T, m *guesttest.Process) {
	t.Helper()
	seconds, from, to := guestSeconds(t, m)
	if guest := time.UnixMilli(int64(1000 * seconds)); guest.Before(from.Add(-2*time.Second)) || guest.After(to.Add(2*time.Second)) {
		t.Fatalf("the guest says %v at %v", guest, to)
	}
}

func TestQuickBootsKeepTheHostsDateAndFindNoDamage(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	for round := range 4 {
		m := h.Start("boot", disk, "--dz", "off")
		m.Login()
		if round == 0 {
			compile(m, "/now", nowSource)
		}
		wantHostsDate(t, m)
		m.Check(fmt.Sprintf("cp /vmunix /usr/tmp/copy; cp /etc/rc /copy%d", round), "")
		m.Quit()
		if strings.Contains(m.Transcript(), "SALVAGED") || strings.Contains(m.Transcript(), "RESET THE DATE") {
			t.Fatal(m.Transcript())
		}
	}
}

func TestDateIsSeededAndKept(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	session(h, []string{disk, "--date", "1999-01-20T13:30:00+01:00", "--scratch"}, "date -u", `Wed Jan 20 12:3\d:.* 1999`)
	session(h, []string{disk, "--date", "2028-07-04T12:00:00Z", "--scratch"}, "date -u", `Tue Jul  4 12:0\d:.* 2028`)
	session(h, []string{disk}, "cp /vmunix /copy; date -n -u 9507041200", `.*Tue Jul  4 12:00:.* 1995`)
	m := h.Start("boot", disk, "--dz", "off")
	m.Login()
	m.Check("date -u", `Tue Jul  4 12:0\d:.* 1995`)
	m.Check("date -n -u 9607031200", `.*Wed Jul  3 12:00:.* 1996.*`) // the same reading of TODR
	m.Check("date -n -u 8602030405", `.*Mon Feb  3 04:05:.* 1986.*`)
	m.Kill()
	if strings.Contains(m.Transcript(), "SALVAGED") {
		t.Error(m.Transcript())
	}
	session(h, []string{disk}, "date -u", `Mon Feb  3 04:0\d:.* 1986`)
}

func TestAGuestNeverStartsBeforeItsDisksLastWrite(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	ahead := time.Now().AddDate(0, 8, 0).UTC().Truncate(time.Hour)
	session(h, []string{disk, "--date", ahead.Format(time.RFC3339)}, "cp /vmunix /copy", "")
	m := h.Start("boot", disk, "--dz", "off")
	m.Login()
	m.Check("date -u", ahead.Format(`Mon Jan _2 15:`)+`0\d:.*`+ahead.Format("2006"))
	if text := m.Transcript(); strings.Contains(text, "SALVAGED") || !strings.Contains(text, "was last written at") {
		t.Error(text)
	}
}

func TestADateGoesWithItsOwnDisk(t *testing.T) {
	t.Parallel()
	h, disk, other := guesttest.NewHome(t), guesttest.BSDDisk(t), guesttest.BSDDisk(t)
	session(h, []string{disk}, "date -n -u 9507041200", ".*1995")
	session(h, []string{other, "--date", "2030-01-01T00:00:00Z"}, "echo >/file", "")
	before := fileDigest(t, other)
	session(h, []string{disk, "--disk", other}, "date -u", `Tue Jul  4 .* 1995`)
	if fileDigest(t, other) != before {
		t.Error("a disk that the guest never used has changed")
	}

	if err := errors.Join(os.Rename(disk, h.Path("moved.dsk")), os.Rename(guesttest.BSDDisk(t), disk)); err != nil {
		t.Fatal(err)
	}
	thisYear := `.* ` + time.Now().UTC().Format("2006")
	session(h, []string{"moved.dsk"}, "date -u", `Tue Jul  4 .* 1995`)
	session(h, []string{disk}, "date -u", thisYear)

	session(h, []string{other}, "date -u", `.* 2030`)
	session(h, []string{other, "--date", time.Now().Format(time.RFC3339)}, "echo >/file", "")
	session(h, []string{other}, "date -u", thisYear)
}

// The first release kept only TODR, and left the year to the root file system.
func TestABatteryWithNoDateIsRead(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	session(h, []string{disk, "--date", "1986-03-01T00:00:00Z"})
	const february3 = 1<<28 + 33*24*360000
	sum := sha256.Sum256([]byte(disk))
	h.Write(fmt.Sprintf("data/vax11/clocks/%x.toml", sum[:8]),
		fmt.Sprintf("disk = '%s'\ntodr = %d\nat = %s\n", disk, february3, time.Now().AddDate(0, 0, -30).Format(time.RFC3339)))
	session(h, []string{disk}, "date -u", `Wed Mar  5 .* 1986`)
}

func Test32VHasTheHostsDate(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.Disk32V(t)
	h.Run("fs", "put", disk, h.Write("now.c", `main() { printf("%ld\n", time(0)); }`), "/")
	m := h.Start("boot", disk, "--single", "--dz", "off")
	m.Expect("# ")
	m.Shell("cc -o /now /now.c")
	wantHostsDate(t, m)
}

func TestASpinningProgramSeesTheHostsPace(t *testing.T) {
	t.Parallel()
	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--single", "--scratch", "--dz", "off")
	m.TakeShell()
	// The kernel makes each answer at least a microsecond later than the last, so it must not be asked more often.
	compile(m, "/spin", `main() { long a[2], b[2]; int i; gettimeofday(a, 0);
  do { for (i = 0; i < 20000; i++); gettimeofday(b, 0); } while ((b[0] - a[0]) * 1000000 + b[1] - a[1] < 1000000); }`)
	began := time.Now()
	m.Check("/spin", "")
	if took := time.Since(began); took < 900*time.Millisecond {
		t.Errorf("a second took %v", took)
	}
}

func TestMakeWorksAcrossTheBoundary(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"put", "tape", "put in 1995", "tape in 1995", "tape with --date", "tape in 2030"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
			if strings.HasSuffix(way, "1995") {
				session(h, []string{disk}, "date -n -u 9507041200", ".*1995")
			}
			if strings.HasSuffix(way, "2030") {
				session(h, []string{disk, "--date", "2030-01-01T00:00:00Z"}, "echo >/file", "")
			}
			h.Write("src/Makefile", "answer: answer.c\n\tcc -o answer answer.c\n")
			for n := range 3 {
				h.Write("src/answer.c", fmt.Sprintf(`main() { printf("%d\n"); }`, n))
				args, fetch := []string{disk, "--tape", "src"}, "tar xf /dev/rmt8"
				if strings.HasPrefix(way, "put") {
					h.Run("fs", "put", disk, "src/.", "/")
					args, fetch = args[:1], ":"
				} else if strings.HasSuffix(way, "--date") {
					args = append(args, "--date", "1987-07-01T00:00:00Z")
				}
				session(h, args, fetch, "", "make", "cc .*", "make", ".*up to date.*", "./answer", strconv.Itoa(n))
			}
			if strings.HasSuffix(way, "--date") {
				return // which is for one run, so files come back with the guest's times
			}
			h.Run("fs", "get", disk, "/answer", "/answer.c", ".")
			for _, name := range []string{"answer", "answer.c"} {
				if info, err := os.Stat(h.Path(name)); err != nil || time.Since(info.ModTime()) < 0 || time.Since(info.ModTime()) > guesttest.Limit {
					t.Errorf("%s came back dated %v: %v", name, info.ModTime(), err)
				}
			}
		})
	}
}
