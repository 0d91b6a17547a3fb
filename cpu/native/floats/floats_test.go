package floats

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/vax11/vax11/internal/testkit/try"
)

// Package float checks the Go against math/big, so that checks this package too as long as it is up to date.
func TestTheGeneratedGoIsUpToDate(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "fast")
	cmd := exec.Command("go", "run", "gen.go", fresh)
	if cmd.Env = append(os.Environ(), "GOARCH=", "GOOS="); runtime.GOARCH == "wasm" {
		t.Skip("this host cannot run the generator")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if !bytes.Equal(try.Get(os.ReadFile(fresh)), try.Get(os.ReadFile("../../float/fast.go"))) {
		t.Error("run go generate ./cpu/native/floats")
	}
}
