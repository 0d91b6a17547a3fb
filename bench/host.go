package main

// The measurements that have no counterpart in Open SIMH.

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/vax11/vax11/internal/testkit/devicetest"
)

// install times the first boot of the catalog's 4.3BSD, from local tape files.
func (b *bench) install(dir string, e emulator) error {
	args := append([]string{"boot", "4.3bsd", "--media", b.media, "--dz", "off"}, e.flags...)
	p, err := start(b.ctx, exec.Command(e.program, args...), dir)
	if err != nil {
		return err
	}
	defer p.stop()
	if _, err := p.Expect(`login: `); err != nil {
		return err
	}
	return b.record(installRow, e, p, 0)
}

// copyFiles times `fs put` and `fs get` of 10,000 files of 10 KB.
func (b *bench) copyFiles(dir string, e emulator) error {
	const folders, each = 100, 100
	content := devicetest.Noise(1, 10<<10)
	err := b.disk.WriteFile(filepath.Join(dir, "bsd.dsk"))
	for i := 0; i < folders*each && err == nil; i++ {
		path := filepath.Join(dir, "tree", fmt.Sprint(i/each), fmt.Sprint(i))
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644))
	}
	if err != nil {
		return err
	}
	for _, args := range [][]string{{"put", "tree", "/tree"}, {"get", "/tree", "copy"}} {
		cmd := exec.Command(e.program, "fs", args[0], "--partition", "g", "bsd.dsk", args[1], args[2])
		cmd.Dir = dir
		started := time.Now()
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		took := time.Since(started)
		if b.cpu {
			took = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		b.note(filesRow+" "+args[0], e, took)
	}
	last, err := os.ReadFile(filepath.Join(dir, "copy", fmt.Sprint(folders-1), fmt.Sprint(folders*each-1)))
	if err == nil && string(last) != string(content) {
		err = errors.New("a file came back changed")
	}
	return err
}
