package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/guesttest"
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
	m.Check("accton; cd /usr/tmp; tar xf /dev/rmt8; sh setup.sh", "ready")
	lines := strings.Split(string(expected), "\n")
	for _, name := range names {
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, name+" ") })
		m.Check("if test -f "+name+".sh; then sh "+name+".sh; else ./"+name+"; fi", regexp.QuoteMeta(lines[i]))
	}
	m.Fsck("/dev/rhp0a")
	m.Fsck("/dev/rhp0g")
}
