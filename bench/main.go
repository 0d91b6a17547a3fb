// Command bench times programs under 4.3BSD on each engine and mode and, when
// SIMH names its vax780 program, on Open SIMH. It checks every answer.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

type bench struct {
	ctx    context.Context // ends at an interrupt
	media  string
	site   string
	disk   *guesttest.Sparse
	only   []string
	repeat int
	cpu    bool

	results  results
	failures int
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	b := &bench{ctx: ctx, results: results{}}
	program := flag.String("vax11", "./vax11", "the program to measure")
	on := flag.String("on", "", "which of simh, native, portable, timed and chromium to run on (default: all but chromium that can run)")
	only := flag.String("only", "", "which rows to measure (default: all): "+strings.Join(rows(), ","))
	flag.StringVar(&b.site, "site", "dist/web", "the web page to measure")
	flag.IntVar(&b.repeat, "repeat", 1, "run each workload `n` times, and report the best")
	flag.BoolVar(&b.cpu, "cpu", false, "report the emulator's processor time, which a busy host disturbs less (but Open SIMH spins while its guest waits)")
	flag.Parse()
	b.only = list(*only)
	if err := b.run(*program, list(*on)); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// rows returns what -only can name.
func rows() []string {
	var names []string
	for _, s := range suites {
		for _, w := range s.workloads {
			names = append(names, w.name)
		}
	}
	return append(names, loginRow, netBSDRow, installRow, filesRow, commandsRow, ethernetRow, natRow, recordRow)
}

func (b *bench) wants(row string) bool { return len(b.only) == 0 || slices.Contains(b.only, row) }

func (b *bench) run(program string, on []string) error {
	for _, name := range b.only {
		if !slices.Contains(rows(), name) {
			return fmt.Errorf("there is no workload %q", name)
		}
	}
	emulators, err := choose(program, b.site, on)
	if err != nil {
		return err
	}
	if err := b.loadMedia(); err != nil {
		return err
	}
	var chosen []suite
	for i, s := range suites {
		s.workloads = slices.DeleteFunc(slices.Clone(s.workloads), func(w workload) bool { return !b.wants(w.name) })
		if _, err := guesttest.KernelSources(); err != nil && s.sources && len(s.workloads) > 0 {
			fmt.Fprintf(os.Stderr, "%s is left out: it %v\n", s.workloads[0].name, err)
			continue
		}
		chosen = append(chosen, s)
		for _, e := range emulators {
			if e.canRun(s) && (len(s.workloads) > 0 || i == 0 && b.wants(loginRow)) {
				b.inTempDir(e, func(dir string, e emulator) error { return b.runSuite(dir, e, s, i == 0) })
			}
		}
	}
	programs := slices.DeleteFunc(slices.Clone(emulators), emulator.inBrowser)
	for _, e := range programs {
		if b.wants(netBSDRow) {
			b.inTempDir(e, b.netBSD)
		}
		if b.wants(ethernetRow) {
			b.inTempDir(e, b.ethernet)
		}
		if b.wants(natRow) && !e.simh {
			b.inTempDir(e, b.nat)
		}
	}
	if i := slices.IndexFunc(emulators, func(e emulator) bool { return !e.simh && !e.inBrowser() }); i >= 0 {
		if b.wants(installRow) {
			b.inTempDir(emulators[i], b.install)
		}
		if b.wants(filesRow) {
			b.inTempDir(emulators[i], b.copyFiles)
		}
		if b.wants(recordRow) {
			b.inTempDir(emulators[i], b.recording)
		}
		if b.wants(commandsRow) {
			b.inTempDir(emulators[i], b.commands)
		}
	}
	if err := b.results.print(os.Stdout, emulators, chosen); err != nil || b.failures == 0 {
		return err
	}
	return fmt.Errorf("%d measurements failed", b.failures)
}

func (b *bench) loadMedia() (err error) {
	if os.Getenv("VAX11_MEDIA") == "" {
		return fmt.Errorf("set VAX11_MEDIA to the folder that holds %s", guesttest.BSDImage)
	}
	if b.media, err = filepath.Abs(os.Getenv("VAX11_MEDIA")); err == nil {
		b.disk, err = guesttest.Gunzip(filepath.Join(b.media, guesttest.BSDImage))
	}
	return err
}

// inTempDir takes a measurement in a new folder, and reports any failure.
func (b *bench) inTempDir(e emulator, measure func(dir string, e emulator) error) {
	if b.ctx.Err() != nil {
		return
	}
	dir, err := os.MkdirTemp("", "vax11-bench-")
	if err == nil {
		err = errors.Join(measure(dir, e), os.RemoveAll(dir))
	}
	if err != nil {
		b.fail(e, err)
	}
}

func (b *bench) fail(e emulator, err error) {
	fmt.Fprintf(os.Stderr, "%s FAILED: %v\n", e.name, err)
	b.failures++
}

// choose returns the emulators that are named, or else all that this host has.
func choose(program, site string, names []string) (chosen []emulator, err error) {
	all := []emulator{
		{name: "simh", program: os.Getenv("SIMH"), simh: true},
		{name: "native", program: program, flags: []string{"--engine", "native"}},
		{name: "portable", program: program, flags: []string{"--engine", "portable"}},
		{name: "timed", program: program, flags: []string{"--mode", "timed"}},
		chromium(site),
	}
	if len(names) == 0 {
		names = []string{"simh", "native", "portable", "timed"}
		names = slices.DeleteFunc(names, func(name string) bool {
			return name == "simh" && all[0].program == "" || name == "native" && !cpu.NativeAvailable()
		})
	}
	for _, name := range names {
		i := slices.IndexFunc(all, func(e emulator) bool { return e.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no emulator %q", name)
		}
		e := all[i]
		if e.program, err = exec.LookPath(e.program); err == nil {
			e.program, err = filepath.Abs(e.program)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		chosen = append(chosen, e)
	}
	return chosen, nil
}
