package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// The benchmark's programs print what they print on Open SIMH. `make bench`
// checks the rest of them, and on every engine.
func TestWorkloadsPrintTheirExpectedLines(t *testing.T) {
	t.Parallel()
	names := []string{"sieve", "calls", "libc", "float", "kernel", "compile", "awk", "disk"}
	dir, err := filepath.Abs("../bench/workloads")
	if err != nil {
		t.Fatal(err)
	}
	expected, err := os.ReadFile(filepath.Join(dir, "expected.txt"))
	if err != nil {
		t.Fatal(err)
	}
	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t), "--tape", dir, "--dz", "off")
	m.Login()
	m.Check("accton; cd /usr/tmp; tar xf /dev/rmt8; sh setup.sh", ".*\nready")
	line := func(name string) string {
		return regexp.QuoteMeta(regexp.MustCompile(`(?m)^` + name + ` [^\r\n]*`).FindString(string(expected)))
	}
	for _, name := range names {
		m.Check("if test -f "+name+".sh; then sh "+name+".sh; else ./"+name+"; fi", line(name))
	}
	// Eight compilers at once share their code, and a crowded /tmp.
	m.Check("(for i in 1 2 3 4 5 6 7 8; do sh terminals.sh >out$i 2>&1 & done; wait) 2>/dev/null; cat out? | grep '^terminals'",
		`(`+line("terminals")+`\n?){8}`)
	m.Fsck("/dev/rhp0a")
	m.Fsck("/dev/rhp0g")
}
