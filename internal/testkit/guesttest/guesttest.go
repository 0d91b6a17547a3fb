// Package guesttest drives the built program as its users do: on a terminal or
// pipes, and over TCP. Anything that goes wrong fails the test.
//
//	m := guesttest.NewHome(t).Start("boot", guesttest.BSDDisk(t))
//	m.Login()
//	m.Check("echo hello", "hello")
//	m.Quit()
package guesttest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu"
)

// Limit is how long anything may take. It is generous, for a loaded host.
const Limit = 3 * time.Minute

// scratch is a folder that lasts as long as the package's tests.
var scratch string

// Main is the TestMain of any package that uses this one.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "vax11-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("VAX11_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	if scratch == "" {
		return "", errors.New("this package's TestMain must call guesttest.Main")
	}
	path := filepath.Join(scratch, "vax11")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/vax11/vax11/cmd/vax11")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building vax11: %w\n%s", err, out)
	}
	return path, nil
})

// Binary returns the program: VAX11_BINARY, or else one built for these tests.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	must(t, err)
	return path
}

// Soaking reports whether tests should run in their long form.
func Soaking() bool { return os.Getenv("VAX11_SOAK") == "1" }

// EachEngine runs a test, in parallel, with each value of --engine that this host has.
func EachEngine(t *testing.T, test func(t *testing.T, engine string)) {
	for _, engine := range []string{"portable", "native"} {
		t.Run(engine, func(t *testing.T) {
			if engine == "native" && !cpu.NativeAvailable() {
				t.Skip("this host has no native engine")
			}
			t.Parallel()
			test(t, engine)
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
