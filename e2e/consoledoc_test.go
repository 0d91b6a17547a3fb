package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// TestConsoleManual runs the examples of docs/console.md. A line that begins
// with "$ " starts a machine, which later blocks go on with. ">>>" and "^P" are
// typed. Other lines must be printed, in order; "..." stands for anything. A
// cmd block is a file, named in its first line.
func TestConsoleManual(t *testing.T) {
	t.Parallel()
	followExamples(t, "console.md", 4)
}

func followExamples(t *testing.T, name string, least int) {
	page, err := os.ReadFile("../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	files, examples := map[string]string{}, ""
	for _, block := range regexp.MustCompile("(?s)```(console|cmd)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if block[1] == "cmd" {
			files[strings.Fields(block[2])[1]] = block[2]
		} else {
			examples += "\n" + block[2]
		}
	}
	sessions := strings.Split(examples, "\n$ vax11 ")[1:]
	if len(sessions) < least {
		t.Fatalf("only %d examples were found", len(sessions))
	}
	for _, session := range sessions {
		lines := strings.Split(session, "\n")
		t.Run(lines[0], func(t *testing.T) {
			t.Parallel()
			h := guesttest.NewHome(t)
			for name, text := range files {
				h.Write(name, text)
			}
			args := append(strings.Fields(lines[0]), "--dz", "off")
			if i := slices.Index(args, "bsd.dsk"); i >= 0 {
				args[i] = guesttest.BSDDisk(t)
			}
			m := h.Start(args...)
			if replayExample(m, lines[1:]); strings.Contains(m.Transcript(), "timed out") {
				t.Errorf("a command timed out:\n%s", m.Transcript())
			}
		})
	}
}

func replayExample(m *guesttest.Process, lines []string) {
	for _, line := range lines {
		command, typed := strings.CutPrefix(line, ">>>")
		switch line = strings.TrimSpace(line); {
		case typed:
			m.Answer(">>>", command+"\r")
			m.Expect(regexp.QuoteMeta(command) + `[^\n]*\n`)
		case line == "^P":
			m.Send("\x10")
		case line != "" && line != "...":
			m.Expect(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `[^\n]*`))
		}
	}
}
