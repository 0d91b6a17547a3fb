package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "rewrite the figures in testdata/pinned, after a deliberate change of timing")

// wantPinned compares figures that repeat exactly with the file in
// testdata/pinned that has the test's name. A pinned figure shows that nothing
// has changed, and not that it is right: the test must say that separately.
func wantPinned(t *testing.T, figures string) {
	t.Helper()
	file := filepath.Join("testdata", "pinned", strings.ReplaceAll(t.Name(), "/", "-")+".txt")
	if *record {
		if err := os.WriteFile(file, []byte(figures), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(file); err != nil || string(want) != figures {
		t.Errorf("the figures are\n%s\nand %s has (error %v)\n%s\nIf the change is meant, run this test with -record.", figures, file, err, want)
	}
}
