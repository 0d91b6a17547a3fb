package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing/fstest"

	"github.com/vax11/vax11/internal/testkit/guesttest"
)

//go:embed workloads
var files embed.FS

// workload is a command for the guest, which prints a line that starts with its name.
type workload struct {
	name      string
	command   string // if it is not the program or script of that name
	callers   int    // how many DZ11 lines run it at once, in place of the console
	notInMean bool   // it stays out of the geometric mean
	// waits says that the guest spends much of it waiting for the clock. It is measured by the emulator's
	// processor time, and its time by the wall is a row apart.
	waits bool
}

func (w workload) wallRow() string { return w.name + ", by the wall" }

// suite is the workloads that share one boot of a machine.
type suite struct {
	megabytes int
	// devices adds a blank RP06, RA81, TE16, TS11 and TU81, and an RD53 in a dynamic VHD.
	devices bool
	// cartridges adds a blank RK07 and RL02, and a printer.
	cartridges bool
	// cold skips compiling the workloads, so that the compiler's code has not yet been run or cached.
	cold bool
	// sources unpacks the kernel's sources in sys, in place of compiling the workloads.
	sources   bool
	workloads []workload
}

var suites = []suite{
	{megabytes: 8, workloads: []workload{
		{name: "sieve"}, {name: "calls"}, {name: "libc"}, {name: "float"},
		{name: "kernel"}, {name: "compile"}, {name: "awk"}, {name: "disk"},
		{name: "chase"}, {name: "matrix"}, {name: "sed"}, {name: "grep"}, {name: "ed"}, {name: "shell"},
		{name: "terminals", callers: 8},
		{name: "compat", notInMean: true}, {name: "decimal", notInMean: true}, {name: "gfloat", notInMean: true},
	}},
	{megabytes: 8, workloads: cliffs("big", "patched", "mixed", "masks", "cases", "crowd", "faults")},
	{megabytes: 8, sources: true, workloads: []workload{{name: "generic", notInMean: true}}},
	{megabytes: 8, cold: true, workloads: []workload{{name: "hello"}}},
	{megabytes: 2, workloads: []workload{{name: "daemon", command: "./sweep daemon 1400 1", notInMean: true}, {name: "paging", waits: canTimeProcessor}}},
	{megabytes: 8, devices: true, workloads: []workload{
		{name: "rp06", command: "./raw rp06 /dev/rhp1g", notInMean: true},
		{name: "ra81", command: "./raw ra81 /dev/rra0g", notInMean: true},
		{name: "rd53", command: "./raw rd53 rra1g", notInMean: true},
		{name: "te16", command: "./raw te16 rmt1", notInMean: true},
		{name: "ts11", command: "./raw ts11 rts0", notInMean: true},
		{name: "tu81", command: "./raw tu81 rtms0", notInMean: true},
		{name: "dz11", callers: 1, notInMean: true},
	}},
	{megabytes: 8, cartridges: true, workloads: []workload{
		{name: "rk07", command: "./raw rk07 /dev/rhk0a 128", notInMean: true},
		{name: "rl02", command: "./raw rl02 /dev/rrl0a 128", notInMean: true},
		{name: "lp11", notInMean: true},
	}},
}

// cliffs returns the programs that are hard on an emulator that keeps translations.
func cliffs(names ...string) (all []workload) {
	for _, name := range names {
		all = append(all, workload{name: name, command: "./cliff " + name, notInMean: true})
	}
	return all
}

// line returns what to type to run w.
func (w workload) line() string {
	if w.command != "" {
		return w.command
	}
	if _, err := fs.Stat(files, "workloads/"+w.name+".sh"); err == nil {
		return "sh " + w.name + ".sh"
	}
	return "./" + w.name
}

// expected returns the line that w should print.
func (w workload) expected() string {
	all, _ := files.ReadFile("workloads/expected.txt")
	for line := range strings.Lines(string(all)) {
		if strings.HasPrefix(line, w.name+" ") {
			return strings.TrimSpace(line)
		}
	}
	return "a line that is not in expected.txt"
}

// archive returns the workloads, and any sources that a suite needs, as tar would put them on a tape.
func archive(s suite) ([]byte, error) {
	const recordSize = 10240
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	sources, err := fs.Sub(files, "workloads")
	if err != nil {
		return nil, err
	}
	if err = w.AddFS(sources); err == nil && s.sources {
		err = addKernelSources(w)
	}
	err = errors.Join(err, w.Close())
	return append(b.Bytes(), make([]byte, recordSize-b.Len()%recordSize)...), err
}

func addKernelSources(w *tar.Writer) error {
	path, err := guesttest.KernelSources()
	if err != nil {
		return err
	}
	packed, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var contents []byte
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		contents, err = io.ReadAll(r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return w.AddFS(fstest.MapFS{"srcsys.tar": {Data: contents, Mode: 0o644}})
}
