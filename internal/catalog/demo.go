package catalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/image"
)

// Demo is the system that is built in.
const Demo = "demo"

func demoSystem() *System {
	s := &System{
		Name:     Demo,
		Summary:  "a small timesharing system that needs no download",
		Greeting: "there is no login: type help",
	}
	s.text = fmt.Appendf(nil, "summary = %q\ngreeting = %q\n\n[machine]\ndisk = [%q]\nmem = %q\n",
		s.Summary, s.Greeting, demoFile+demoOptions, host.Size(demo.Memory))
	return s
}

// The disk of a clone of the demonstration, and how any such disk is attached.
const demoFile, demoOptions = "rp0.dsk", ",ro,type=rp06"

// buildDemo makes a clone of the demonstration in work.
func (s *System) buildDemo(work string) error {
	disk, err := demoDisk()
	if err != nil {
		return err
	}
	return errors.Join(image.Copy(filepath.Join(work, demoFile), disk), s.writeMachine(work))
}

// BuiltIn reports whether the system is part of this program, with nothing to
// fetch or install.
func (s *System) BuiltIn() bool { return s.Name == Demo }

func configureDemo(config *host.Config) error {
	path, err := demoDisk()
	if err != nil {
		return err
	}
	return config.Underlay(host.Settings{"disk": path + demoOptions, "mem": host.Size(demo.Memory).String()}, "")
}

// demoDisk returns a file that holds this version's disk. The guest never
// writes it, so it lives in the cache, where snapshots can find it again.
func demoDisk() (string, error) {
	data, err := demo.Disk()
	if err != nil {
		return "", err
	}
	cache, err := image.CacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, Demo, fmt.Sprintf("%.6x.dsk", sha256.Sum256(data)))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	err = image.Create(path, false, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return path, err
}
