package main

// The commands that use a machine as a container, on the catalog's 4.3BSD.

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// commandRows are what the row commandsRow stands for.
var commandRows = []string{
	"run true", "run hello", "20 runs at once", "exec true", "exec cat 40 MB", "cp 40 MB in", "cp 40 MB out",
	"exec, empty folder", "exec, 2000 files", "SAVE", "RESTORE",
}

// shell runs the program in one folder, and keeps the first error.
type shell struct {
	*bench
	emulator
	dir string
	err error
}

func (s *shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, s.program, args...)
	cmd.Dir, cmd.Env = s.dir, append(guesttest.Environment(s.dir), "VAX11_MEDIA="+s.media)
	return cmd
}

// run checks what a command prints, and returns how long it took.
func (s *shell) run(input, want []byte, args ...string) time.Duration {
	var stderr strings.Builder
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	started := time.Now()
	got, err := cmd.Output()
	took := time.Since(started)
	if err == nil && want != nil && !bytes.Equal(got, want) {
		err = fmt.Errorf("it printed %.100q", got)
	}
	if err != nil && s.err == nil {
		s.err = fmt.Errorf("vax11 %q: %w: %s", args, err, &stderr)
	}
	return took
}

// time notes the median of five runs, after one that is not counted.
func (s *shell) time(row string, once func() time.Duration) {
	var times []time.Duration
	for range 6 {
		times = append(times, once())
	}
	if s.err == nil {
		s.note(row, s.emulator, slices.Sorted(slices.Values(times[1:]))[2])
	}
}

func (s *shell) write(name string, content []byte) {
	path := filepath.Join(s.dir, name)
	s.err = cmp.Or(s.err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
}

func (b *bench) commands(dir string, e emulator) error {
	s := &shell{bench: b, emulator: e, dir: dir}
	s.run(nil, nil, "system", "install", "4.3bsd")
	s.timeRun()
	s.timeSnapshots()
	s.run(nil, nil, "start", "4.3bsd", "--dz", "off")
	s.timeExec()
	s.run(nil, nil, "stop", "4.3bsd")
	return s.err
}

func (s *shell) timeRun() {
	s.time("run true", func() time.Duration { return s.run(nil, []byte{}, "run", "4.3bsd", "--", "true") })
	s.write("hello/hello.c", []byte(`main() { printf("hello\n"); exit(0); }`))
	s.time("run hello", func() time.Duration {
		_ = os.Remove(filepath.Join(s.dir, "hello/a.out")) // there is none the first time
		return s.run(nil, []byte("hello\n"), "run", "4.3bsd", "--dir", "hello", "--", "sh", "-c", "cc hello.c && ./a.out")
	})
	s.time("20 runs at once", func() time.Duration {
		started, results := time.Now(), make(chan error)
		for i := range 20 {
			go func() {
				got, err := s.command("run", "4.3bsd", "--", "expr", fmt.Sprint(i+1), "*", "7").Output()
				if err == nil && string(got) != fmt.Sprintln(7*(i+1)) {
					err = fmt.Errorf("one of twenty runs printed %q", got)
				}
				results <- err
			}()
		}
		for range 20 {
			s.err = errors.Join(s.err, <-results)
		}
		return time.Since(started)
	})
}

func (s *shell) timeExec() {
	in := func(args ...string) []string { return append([]string{"exec", "4.3bsd"}, args...) }
	s.time("exec true", func() time.Duration { return s.run(nil, []byte{}, in("--", "true")...) })
	big := devicetest.Noise(1, 40<<20)
	s.write("big", big)
	s.time("exec cat 40 MB", func() time.Duration { return s.run(big, big, in("--", "cat")...) })
	s.time("cp 40 MB in", func() time.Duration { return s.run(nil, nil, "cp", "big", "4.3bsd:/usr/tmp/big") })
	s.time("cp 40 MB out", func() time.Duration { return s.run(nil, nil, "cp", "4.3bsd:/usr/tmp/big", "back") })
	if back, err := os.ReadFile(filepath.Join(s.dir, "back")); s.err == nil && !bytes.Equal(back, big) {
		s.err = errors.Join(errors.New("a file came back changed"), err)
	}

	s.err = cmp.Or(s.err, os.Mkdir(filepath.Join(s.dir, "empty"), 0o755))
	s.time("exec, empty folder", func() time.Duration { return s.run(nil, []byte{}, in("--dir", "empty", "--", "true")...) })
	for i := range 2000 {
		s.write(fmt.Sprintf("tree/%d/%d.c", i/100, i), big[i:][:2000])
	}
	edits := 0
	s.time("exec, 2000 files", func() time.Duration {
		edits++
		edit := fmt.Appendln(nil, "edit", edits)
		s.write("tree/7/777.c", edit)
		return s.run(nil, edit, in("--dir", "tree", "--", "cat", "7/777.c")...)
	})
}

// timeSnapshots types the commands at the console, and waits for its next prompt.
func (s *shell) timeSnapshots() {
	p, err := start(s.ctx, exec.Command(s.program, "boot", "4.3bsd", "--dz", "off"), s.dir)
	if s.err = cmp.Or(s.err, err); err != nil {
		return
	}
	defer p.stop()
	prompt := func(before, keys, after string) time.Duration {
		started := time.Now()
		s.err = cmp.Or(s.err, p.Answer(before, keys))
		_, err := p.Expect(after)
		s.err = cmp.Or(s.err, err)
		return time.Since(started)
	}
	prompt("login: ", "\x10", ">>>")
	s.time("SAVE", func() time.Duration { return prompt("", "SAVE/FORCE s.snap\r", `(?s)SAVED IN.*>>>`) })
	s.time("RESTORE", func() time.Duration { return prompt("", "RESTORE/FORCE s.snap\r", `(?s)RESTORED.*>>>`) })
	s.err = cmp.Or(s.err, p.Send("QUIT\r"))
	<-p.Ended()
}
