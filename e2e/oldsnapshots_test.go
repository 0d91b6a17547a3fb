package e2e

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// oldSnapshot returns a folder with saved.snap and its media, as the first
// release left them. The README beside the archives says what is in each.
func oldSnapshot(t *testing.T, name string) *guesttest.Home {
	t.Helper()
	h := guesttest.NewHome(t)
	archive, err := zip.OpenReader("../testdata/snapshots/version1/" + name + ".zip")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.CopyFS(h.Dir, archive), archive.Close()); err != nil {
		t.Fatal(err)
	}
	return h
}

// What copy.s copies, and where in memory it reads the copies back to.
const (
	copyRecord  = 4096
	copyBuffers = 0x6000
)

var (
	copyMedia = []string{"rp0.dsk", "tu0.tap", "ra0.dsk", "ts0.tap", "floppy.img"}
	copyData  = func() (data string) {
		for i := range 2 * copyRecord / 8 {
			data += fmt.Sprintf("%07d\n", i)
		}
		return data
	}()
)

// examinedBytes returns the memory that EXAMINE/P printed as longwords.
func examinedBytes(out string) string {
	var memory []byte
	for _, m := range regexp.MustCompile(`P [0-9A-F]{8} ([0-9A-F]{8})`).FindAllStringSubmatch(out, -1) {
		v, _ := strconv.ParseUint(m[1], 16, 32)
		memory = append(memory, byte(v), byte(v>>8), byte(v>>16), byte(v>>24))
	}
	return string(memory)
}

// finishCopy lets copy.s run to its end, and checks what it has read back.
func finishCopy(t *testing.T, h *guesttest.Home, snapshot string, flags ...string) {
	t.Helper()
	const buffers = 6 * 2 * copyRecord
	script := fmt.Sprintf("EXAMINE R11\nCONTINUE\nWAIT DONE\nEXAMINE/P/N:%X %X", buffers/4-1, copyBuffers)
	out := runScript(h, script, append([]string{snapshot, "--halted"}, flags...)...)
	if !strings.Contains(out, "G 0000000B 0000000F") {
		t.Errorf("some disk or tape was not in the middle of a transfer:\n%.500s", out)
	}
	memory := examinedBytes(out)
	if len(memory) != buffers {
		t.Fatalf("%.2000s", out)
	}
	for i, c := range []struct {
		name string
		size int
	}{{"RP0", copyRecord}, {"TU0", copyRecord}, {"RA0", copyRecord}, {"TS0", copyRecord}, {"the floppy", 128}, {"the DZ11", 16}} {
		for n := range 2 {
			if got := memory[(2*i+n)*copyRecord:][:c.size]; got != copyData[n*copyRecord:][:c.size] {
				t.Errorf("record %d came back from %s as %.40q", n, c.name, got)
			}
		}
	}
}

// wantCopiesInFiles checks the images against their formats: bare sectors, and SIMH's framed records.
func wantCopiesInFiles(t *testing.T, h *guesttest.Home) {
	t.Helper()
	const length = "\x00\x10\x00\x00"
	first, second := copyData[:copyRecord], copyData[copyRecord:]
	tape := length + first + length + length + second + length
	for _, c := range []struct {
		file string
		at   int
		want string
	}{
		{"rp0.dsk", 0, copyData}, {"rp0.dsk", 19 * 22 * 512, copyData}, {"ra0.dsk", 800 * 512, copyData},
		{"tu0.tap", 0, tape}, {"ts0.tap", 0, tape},
		{"floppy.img", 10 * 26 * 128, first[:128]}, {"floppy.img", 20 * 26 * 128, second[:128]},
	} {
		if data := h.Read(c.file); len(data) < c.at || !strings.HasPrefix(data[c.at:], c.want) {
			t.Errorf("%s lacks its copy at byte %d", c.file, c.at)
		}
	}
}

func TestVersion1SnapshotsFinishTheirTransfers(t *testing.T) {
	t.Parallel()
	var endings strings.Builder
	for _, mode := range []string{"fast", "timed", "real"} {
		for _, moment := range []string{"writing", "reading", "writing-scratch", "reading-scratch"} {
			name := mode + "-" + moment
			t.Run(name, func(t *testing.T) {
				h := oldSnapshot(t, name)
				media := func() (all string) {
					for _, file := range copyMedia {
						all += h.Read(file)
					}
					return all
				}
				before := media()
				finishCopy(t, h, "saved.snap")
				if !strings.HasSuffix(moment, "scratch") {
					wantCopiesInFiles(t, h)
				} else if media() != before {
					t.Error("scratch writes have reached an image")
				}
				if mode != "fast" {
					fmt.Fprintf(&endings, "%-22s %+v\n", name, endingIn(t, h, "stats.json"))
				}
			})
		}
	}
	// The first release ends on these cycles, so the caches and the drives' positions came through too.
	wantPinned(t, endings.String())
}

func TestVersion1SnapshotResumesAnotherWayAndIsSavedAgain(t *testing.T) {
	t.Parallel()
	finishCopy(t, oldSnapshot(t, "fast-writing"), "saved.snap", "--engine", "portable")
	finishCopy(t, oldSnapshot(t, "fast-reading"), "saved.snap", "--mode", "timed")
	finishCopy(t, oldSnapshot(t, "timed-writing-scratch"), "saved.snap", "--mode", "fast")

	h := oldSnapshot(t, "timed-writing-scratch")
	runScript(h, "SAVE again.snap", "saved.snap", "--halted")
	finishCopy(t, h, "saved.snap")
	want := endingIn(t, h, "stats.json")
	finishCopy(t, h, "again.snap")
	if got := endingIn(t, h, "stats.json"); got != want {
		t.Errorf("saved again, it ends at %+v, not %+v", got, want)
	}

	h = oldSnapshot(t, "fast-writing")
	h.Write("ra0.dsk", "changed")
	wantRefusal(t, h, "ra0.dsk has changed", "boot", "saved.snap", "--dz", "off")
}

func TestVersion1SnapshotsOfTheDemoCarryOn(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"fast", "timed", "real"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			m := oldSnapshot(t, mode+"-demo").Start("boot", "saved.snap", "--dz", "127.0.0.1:0")
			m.Expect(`2262 primes below 20000`)
			m.Expect(`25 primes below 100\s+demo> `)
			askDemo(m.Terminal, "sleep 1", "sleep 1")
			caller := m.Dial()
			caller.Expect(`timesharing demonstration.*\s+demo> `)
			askDemo(caller.Terminal, "primes 10", "4 primes below 10")
			if users := demoUsers(m); strings.Count(users, "line") != 1 {
				t.Errorf("one caller is connected, and the demo says:\n%s", users)
			}
			m.Quit()
		})
	}
}
