package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/pelletier/go-toml/v2"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/image"
)

// The files in an installed system's folder, beside its disks.
const (
	machineFile = "machine.toml"
	distFile    = "machine.toml.dist" // as it was installed, to tell whether it has been edited
	logFile     = "install.log"
	tapeFile    = "distribution.tap" // only while installing
)

// Dir returns the folder that the system is installed in, or would be.
func (s *System) Dir() (string, error) {
	data, err := image.DataDir()
	return filepath.Join(data, "systems", s.Name), err
}

// Installed reports whether the system's folder exists. It appears only whole.
func (s *System) Installed() bool {
	dir, err := s.Dir()
	return err == nil && exists(dir)
}

// Install installs a system unless it is installed already, and reports whether
// it did. With replace it does so in any case, and the old disks go once the
// new ones are ready.
func (c *Catalog) Install(ctx context.Context, s *System, replace bool) (bool, error) {
	if s.BuiltIn() || s.Installed() && !replace {
		return false, nil
	}
	dir, err := s.Dir()
	if err != nil {
		return false, err
	}
	unlock, err := c.lock(ctx, dir)
	if err != nil {
		return false, err
	}
	defer unlock()
	if s.Installed() && !replace {
		return false, nil // by whoever had the lock
	}
	release, err := holdDisks(s, dir)
	if err != nil {
		return false, err
	}
	defer release()
	paths, err := c.Fetch(ctx, s)
	if err != nil {
		return false, err
	}

	// A killed run leaves this folder, and the next one starts by clearing it.
	work := beside(dir, "partial")
	defer os.RemoveAll(work) //nolint:errcheck // as after a kill
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o700)); err != nil {
		return false, err
	}
	c.notef("installing %s in %s", s.Name, dir)
	if err := c.build(ctx, s, paths, work); err != nil {
		if ctx.Err() != nil {
			err = errInterrupted
		} else if log := beside(dir, "log"); os.Rename(filepath.Join(work, logFile), log) == nil {
			err = fmt.Errorf("%w; the console's output is in %s", err, log)
		}
		return false, fmt.Errorf("%s was not installed: %w", s.Name, err)
	}
	release()                         // Windows cannot rename a folder that has a file open
	_ = os.Remove(beside(dir, "log")) // of an earlier failure, if there was one
	if edited(dir, work) {
		if err := os.Remove(filepath.Join(work, machineFile)); err != nil {
			return false, err
		}
		c.notef("keeping your %s; the catalog's is %s", filepath.Join(dir, machineFile), distFile)
	}
	return true, publish(work, dir)
}

// edited reports whether the machine's file in dir is neither the one that was
// installed there nor the one that is about to be.
func edited(dir, work string) bool {
	present, err := os.ReadFile(filepath.Join(dir, machineFile))
	if errors.Is(err, os.ErrNotExist) {
		return false
	}
	return !slices.ContainsFunc([]string{dir, work}, func(folder string) bool {
		original, err := os.ReadFile(filepath.Join(folder, distFile))
		return err == nil && bytes.Equal(original, present)
	})
}

// beside names a hidden file next to a system's folder.
func beside(dir, ending string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+"."+ending)
}

// lock waits until no other program is installing in dir.
func (c *Catalog) lock(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(beside(dir, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		c.notef("waiting for another vax11 to finish installing %s", filepath.Base(dir))
		if _, err = lock.TryLockContext(ctx, 100*time.Millisecond); ctx.Err() != nil {
			err = errInterrupted
		}
	}
	return func() { _ = lock.Close() }, err
}

// holdDisks keeps machines off the disks that are about to be replaced.
func holdDisks(s *System, dir string) (release func(), err error) {
	disks, err := s.disks()
	var held []io.Closer
	release = sync.OnceFunc(func() {
		for _, lock := range held {
			_ = lock.Close() // nothing was written through it
		}
	})
	for _, d := range disks {
		if path := filepath.Join(dir, d.File); exists(path) {
			lock, err := image.Hold(path)
			if err != nil {
				release()
				return nil, err
			}
			held = append(held, lock)
		}
	}
	return release, err
}

// publish puts work in the place of dir. Files that the user added to dir stay.
func publish(work, dir string) error {
	defer image.SyncFolder(filepath.Dir(dir))
	if !exists(dir) {
		image.SyncFolder(work)
		return os.Rename(work, dir)
	}
	files, err := os.ReadDir(work)
	for _, f := range files {
		err = cmp.Or(err, os.Rename(filepath.Join(work, f.Name()), filepath.Join(dir, f.Name())))
	}
	image.SyncFolder(dir)
	return err
}

// build makes the installed system in work.
func (c *Catalog) build(ctx context.Context, s *System, paths []string, work string) error {
	sources, err := s.makeTape(paths, work)
	if err := errors.Join(err, s.makeDisks(work)); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(work, logFile))
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // the disks matter, and they are flushed
	for _, step := range s.Steps {
		if !c.canDo(s, step, sources) {
			continue
		}
		c.notef("  %s", step.Doing)
		if err := s.run(ctx, step, work, log); err != nil {
			return fmt.Errorf("%s: %w", step.Doing, err)
		}
	}
	return cmp.Or(os.Remove(filepath.Join(work, tapeFile)), s.writeMachine(work))
}

// canDo reports whether a step has what it needs. Fetch has told of missing files.
func (c *Catalog) canDo(s *System, step Step, sources []source) bool {
	for need := range strings.FieldsSeq(step.Needs) {
		switch i, member := s.needed(need); {
		case sources[i].path == "":
			return false
		case member != "" && !sources[i].holds(plain(member)):
			c.notef("  not %s: %s has no %s", step.Doing, s.Files[i].Name, member)
			return false
		}
	}
	return true
}

func (s *System) writeMachine(work string) error {
	settings, err := toml.Marshal(s.Machine)
	for _, name := range []string{machineFile, distFile} {
		err = cmp.Or(err, image.Create(filepath.Join(work, name), false, func(f *os.File) error {
			_, err := fmt.Fprintf(f, "# The machine of \"vax11 boot %s\". The keys are that command's flags.\n%s", s.Name, settings)
			return err
		}))
	}
	return err
}

func (s *System) makeTape(paths []string, work string) ([]source, error) {
	copies, err := os.MkdirTemp(work, "")
	if err != nil {
		return nil, err
	}
	var sources []source
	var files []image.TapeFile
	for i, f := range s.Files {
		source, err := f.prepare(paths[i], copies)
		if err != nil {
			return nil, err
		}
		// A missing file leaves an empty one, so that later ones keep their numbers.
		sources, files = append(sources, source), append(files, image.TapeFile{Path: source.path, RecordSize: f.Record})
	}
	return sources, cmp.Or(image.CreateTape(filepath.Join(work, tapeFile), files, false), os.RemoveAll(copies))
}

func (s *System) makeDisks(work string) error {
	disks, err := s.disks()
	for _, d := range disks {
		t, err := disk.Named(cmp.Or(d.Type, "rp06"))
		if err == nil {
			err = image.CreateDisk(filepath.Join(work, d.File), t.Size(), false)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// stepLimit is how long a step may wait for anything, on the slowest of hosts.
const stepLimit = 5 * time.Minute

func (s *System) run(ctx context.Context, step Step, work string, log io.Writer) error {
	// The clocks count cycles, so that no time is spent waiting for them. They
	// start early because they outrun the host's, and the system's date would
	// then stay ahead.
	start := time.Now().Add(-6 * time.Hour)
	settings := maps.Clone(s.Machine)
	maps.Copy(settings, host.Settings{"tape": tapeFile, "halted": true, "dz": "off", "mode": "fast", "clock": "cycles", "date": start})
	config := host.NewConfig()
	if err := config.Underlay(settings, work); err != nil {
		return err
	}
	config.Commands = fmt.Appendf(nil, "SET TIMEOUT %.0f\n%s\nQUIT/NOW\n", stepLimit.Seconds(), step.Script)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	out := &watcher{log: log, fail: fail}
	if s.Failure != "" {
		out.failure = regexp.MustCompile(s.Failure) // check has compiled it
	}
	err := host.Run(ctx, config, host.Streams{Out: out, Err: out})
	return cmp.Or(context.Cause(ctx), err)
}

// watcher logs the console, and ends the run at a line that means failure.
type watcher struct {
	sync.Mutex
	log     io.Writer
	failure *regexp.Regexp
	fail    func(error)
	line    []byte
}

func (w *watcher) Write(p []byte) (int, error) {
	const longest = 200
	w.Lock()
	defer w.Unlock()
	for _, b := range p {
		if b != '\n' {
			if b != 0 && len(w.line) < longest {
				w.line = append(w.line, b)
			}
			continue
		}
		if w.failure != nil && w.failure.Match(w.line) {
			w.fail(fmt.Errorf("the guest said %q", bytes.TrimSpace(w.line)))
		}
		w.line = w.line[:0]
	}
	return w.log.Write(p)
}
