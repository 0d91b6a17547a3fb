package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// busyJobs is what each of eight users does again and again, and what it must print.
var busyJobs = [8]struct{ line, output string }{
	{"cd /tmp; cc -O -o again now.c && cmp again now && echo same", "same"},
	{"cp /vmunix /mnt/copy && cmp /vmunix /mnt/copy && rm /mnt/copy && echo same", "same"},
	{"cp /vmunix /usr/copy && sync && cmp /vmunix /usr/copy && echo same", "same"},
	{"dd if=/vmunix of=/dev/rmt8 bs=10k 2>/dev/null; dd if=/dev/rmt8 bs=10k 2>/dev/null | cmp - /vmunix && echo same", "same"},
	{"dd if=/vmunix of=/dev/rts0 bs=10k 2>/dev/null; dd if=/dev/rts0 bs=10k 2>/dev/null | cmp - /vmunix && echo same", "same"},
	{"od -v /bin/cat", `(\d{7}( +\d{6})*\s*){100,}`},
	{"ls -l /dev | awk '/tty0/ { n++ } END { print n }'", "8"},
	{"echo " + strings.Repeat("typing ", 30), "(typing ?){30}"},
}

// busyMachine is 4.3BSD with eight users, two disks and two tapes.
type busyMachine struct {
	*guesttest.Process
	t     *testing.T
	users []*guesttest.Line
}

func startBusy(t *testing.T, binary string) *busyMachine {
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	h.Run("fs", "put", disk, h.Write("now.c", nowSource), "/now.c")
	h.Run("disk", "create", "ra81.dsk", "--type", "ra81")
	cmd := h.Command("boot", disk, "--dz", "127.0.0.1:0", "--disk", "ra81.dsk", "--tape", "te16.tap,rw", "--tape", "ts11.tap,rw,type=ts11")
	cmd.Path = binary
	m := &busyMachine{Process: guesttest.StartCommand(t, cmd), t: t}
	m.Answer("real mem", "\r") // a key keeps the boot from borrowing time, which would look like drift
	m.Login()
	m.Shell(stopSyslog)
	m.Check("cd /tmp; cp /now.c .; cc -O -o now now.c; cp now /; mknod /dev/rts0 c 16 0; newfs -n ra0a ra81 >/dev/null; mount /dev/ra0a /mnt", "")
	for range busyJobs {
		u := m.Dial()
		u.Login()
		m.users = append(m.users, u)
	}
	return m
}

// round has every user do their job at once, while a ninth is turned away.
func (m *busyMachine) round() {
	var working sync.WaitGroup
	failures := make([]error, len(m.users))
	for i, u := range m.users {
		working.Go(func() {
			job := busyJobs[i]
			out, err := u.Session.Shell(job.line)
			if err == nil && !regexp.MustCompile(`^(?:`+job.output+`)$`).MatchString(out) {
				err = fmt.Errorf("%s\nprinted:\n%s", job.line, out)
			}
			failures[i] = err
		})
	}
	ninth := m.Dial()
	ninth.Expect("all lines are busy")
	_ = ninth.Conn.Close()
	working.Wait()
	if err := errors.Join(failures...); err != nil {
		m.t.Fatal(err)
	}
}

// resident returns the program's memory in KB, or 0 where the host does not tell.
func (m *busyMachine) resident() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.Cmd.Process.Pid))
	if match := regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status); match != nil {
		kb, _ := strconv.Atoi(string(match[1]))
		return kb
	}
	return 0
}

// work runs rounds for a time, and returns the memory in use after each. Long
// runs rest for two thirds of the time, so as to share the host.
func (m *busyMachine) work(d time.Duration) (memory []int) {
	for start := time.Now(); time.Since(start) < d || len(memory) < 4; {
		began := time.Now()
		m.round()
		memory = append(memory, m.resident())
		if d > time.Minute {
			time.Sleep(2 * time.Since(began))
		}
	}
	return memory
}

func (m *busyMachine) finish() {
	m.Check("umount /dev/ra0a", "")
	m.Fsck("/dev/rra0a")
	m.Fsck("/dev/rhp0g")
	m.Quit()
}

func TestEightBusyTerminals(t *testing.T) {
	t.Parallel()
	// A short run ends while the code cache and the heap are still finding their size.
	duration, slack := 3*time.Second, 24<<10
	if guesttest.Soaking() {
		duration, slack = time.Hour, 4<<10
	}
	m := startBusy(t, guesttest.Binary(t))
	var memory []int
	catchUp(m.Process, 0)
	least, most := gain(t, m.Process, func() {
		memory = m.work(duration)
		catchUp(m.Process, 3*time.Second)
	})
	early, late := slices.Max(memory[:len(memory)/2]), slices.Max(memory[len(memory)/2:])
	t.Logf("%d rounds in %v: at most %d KB resident in the first half and %d KB in the second; drift between %v and %v",
		len(memory), duration, early, late, least, most)
	if late > early+slack {
		t.Error("memory has grown")
	}
	if least > time.Second/2 || most < -time.Second/2 {
		t.Error("the clock has drifted")
	}
	m.finish()
}

func TestEightBusyTerminalsUnderTheRaceDetector(t *testing.T) {
	duration := time.Minute
	if !guesttest.Soaking() {
		if duration = time.Second; !strings.Contains(os.Getenv("GOFLAGS"), "-race") {
			t.Skip(`runs in "make test-race", and for longer with VAX11_SOAK=1`)
		}
	}
	t.Parallel()
	binary := guesttest.NewHome(t).Path("vax11-race.exe")
	build := exec.Command("go", "build", "-race", "-o", binary, "../cmd/vax11")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building with the race detector, which needs a C compiler: %v\n%s", err, out)
	}
	m := startBusy(t, binary)
	t.Logf("%d rounds", len(m.work(duration)))
	m.finish() // the detector makes the exit status 66
}
