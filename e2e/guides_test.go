package e2e

import (
	"math"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func TestGuideToInstalling43BSD(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	for _, name := range []string{"stand.gz", "miniroot.gz", "rootdump.gz"} {
		if err := os.Symlink(guesttest.Media(t, "4.3bsd/"+name), h.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	followGuide(t, h, "installing-4.3bsd.md")

	// The guide ends with this promise.
	m := h.Start("boot", "bsd.dsk", "--dz", "off")
	m.Login()
	m.Check("ls /usr/adm/messages /dev/tty07", `/dev/tty07\s+/usr/adm/messages`)
}

func TestGuideToATimingStudy(t *testing.T) {
	t.Parallel()
	guesttest.Media(t, "4.3bsd/stand.gz")
	followGuide(t, guesttest.NewHome(t), "timing-study.md")
}

var (
	guideBlock  = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	guestPrompt = regexp.MustCompile(`^(\w*# |(?:From|To|login)?: |root device\? |(?:Retype n|N)ew password:)(.*)`)
	guideFigure = regexp.MustCompile(`\d+\\\.\d+`) // as QuoteMeta leaves it
	controlKeys = map[string]string{"^P": "\x10", "^D": "\x04"}
)

// followGuide does what a page of docs/guides says. In a console block, "$ "
// begins a command on the host, which must succeed, and what follows a prompt is
// typed. Any other block is a file, named in the comment on its first line. The
// page's ports may be taken, so free ones are used in their place.
func followGuide(t *testing.T, h *guesttest.Home, name string, ports ...string) {
	page, err := os.ReadFile("../docs/guides/" + name)
	if err != nil {
		t.Fatal(err)
	}
	page = []byte(freePortsFor(ports).Replace(string(page)))
	examples := ""
	for _, block := range guideBlock.FindAllStringSubmatch(string(page), -1) {
		if block[1] == "console" {
			examples += "\n" + block[2]
		} else {
			h.Write(strings.Fields(block[2])[1], block[2])
		}
	}
	commands := strings.Split(examples, "\n$ ")[1:]
	if len(commands) < 4 {
		t.Fatalf("only %d commands were found", len(commands))
	}
	for _, command := range commands {
		lines := strings.Split(command, "\n")
		args := strings.Fields(lines[0])
		switch {
		case strings.HasPrefix(lines[0], "go tool pprof -top "):
			wantTopRoutines(t, h.Read(args[len(args)-1]), lines[2:])
			continue
		case args[0] == "touch":
			h.Write(args[1], h.Read(args[1]))
			continue
		case args[0] == "telnet", args[0] == "curl":
		case args[0] != "vax11":
			t.Fatalf("cannot run %q", lines[0])
		case args[1] == "start": // the page's port may be taken
			args = append(args, "--dz", "off")
		case args[1] == "boot":
			args = append(args, "--dz", "off")
		}
		cmd := h.Command(args[1:]...)
		if args[0] != "vax11" {
			cmd = exec.Command(args[0], args[1:]...)
			cmd.Dir, cmd.Env = h.Dir, []string{"TERM=vt100"} // and so no proxy
		}
		m := guesttest.StartCommand(t, cmd)
		for _, line := range lines[1:] {
			followLine(t, m, line)
		}
		if status := m.Wait(); status != 0 {
			t.Fatalf("%s: status %d\n%s", lines[0], status, m.Transcript())
		}
	}
}

func freePortsFor(ports []string) *strings.Replacer {
	var pairs []string
	for _, port := range ports {
		listener := try.Get(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		defer listener.Close() //nolint:errcheck // never used
		pairs = append(pairs, port, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return strings.NewReplacer(pairs...)
}

// followLine types a line of an example, or waits for it to be printed.
func followLine(t *testing.T, m *guesttest.Process, line string) {
	typed := guestPrompt.FindStringSubmatch(line)
	switch {
	case strings.HasPrefix(line, ">>>"):
		replayExample(m, []string{line})
	case typed != nil && controlKeys[typed[2]] != "":
		m.Answer(regexp.QuoteMeta(typed[1]), controlKeys[typed[2]])
	case typed != nil:
		m.Answer(regexp.QuoteMeta(typed[1]), typed[2]+"\r")
	case line != "" && line != "...":
		pattern := regexp.QuoteMeta(strings.Join(strings.Fields(line), " "))
		shown := guideFigure.FindAllString(pattern, -1)
		pattern = guideFigure.ReplaceAllLiteralString(pattern, `(\d+\.\d+)`)
		pattern = strings.NewReplacer(`\.\.\.`, `[^\n]*`, " ", `[ \t]+`).Replace(pattern)
		got := m.Expect(pattern + `[^\n]*\n`).Groups
		for i, figure := range shown {
			measured, _ := strconv.ParseFloat(got[i+1], 64)
			wantFigure(t, line, strings.ReplaceAll(figure, `\`, ""), measured)
		}
	}
}

// wantFigure allows 3%, and one in the last digit shown. A study starts from a
// snapshot of a machine that was typed at, so no two are quite the same.
func wantFigure(t *testing.T, line, shown string, measured float64) {
	t.Helper()
	want, err := strconv.ParseFloat(shown, 64)
	_, decimals, _ := strings.Cut(shown, ".")
	if err != nil || math.Abs(measured-want) > 0.03*want+math.Pow10(-len(decimals)) {
		t.Errorf("%q: got %g in place of %s", line, measured, shown)
	}
}

// wantTopRoutines checks the flat% column of "pprof -top". It reads the profile
// with pprof's library, because the tool can take a minute to build.
func wantTopRoutines(t *testing.T, file string, rows []string) {
	p, err := profile.ParseData([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	flat, total := map[string]float64{}, 0.0
	for _, s := range p.Sample {
		cycles := float64(s.Value[0])
		flat[s.Location[0].Line[0].Function.Name] += cycles
		total += cycles
	}
	for _, row := range rows {
		if columns := strings.Fields(row); len(columns) == 6 {
			wantFigure(t, row, strings.TrimSuffix(columns[1], "%"), 100*flat[columns[5]]/total)
		}
	}
}
