package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/image"
)

// build makes the installed system in work.
func (c *Catalog) build(ctx context.Context, s *System, paths []string, work string) error {
	if s.Origin == Demo {
		return s.buildDemo(work)
	}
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

// canDo reports whether a step has the files that it needs. Fetch has already reported missing
// ones.
func (c *Catalog) canDo(s *System, step Step, sources []source) bool {
	for need := range strings.FieldsSeq(step.Needs) {
		switch i, member := s.parseNeed(need); {
		case sources[i].path == "":
			return false
		case member != "" && !sources[i].holds(cleanName(member)):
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
			err = image.CreateDiskAs(filepath.Join(work, d.File), t, image.FormatOf(d.File), false)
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
	// The clocks count cycles, so that no time is spent waiting for them. They then run faster than the
	// host's, so they start in the past to keep the installed system's date from being in the future.
	start := time.Now().Add(-6 * time.Hour)
	settings := maps.Clone(s.Machine)
	maps.Copy(settings, host.Settings{"tape": tapeFile, "halted": true, "dz": "off", "mode": "fast", "clock": "cycles", "date": start})
	config := host.NewConfig()
	if err := config.Underlay(settings, work); err != nil {
		return err
	}
	config.Commands = fmt.Appendf(nil, "SET TIMEOUT %.0f\n%s\n%s\nQUIT/NOW\n", stepLimit.Seconds(), s.failCommand(), step.Script)
	err := host.Run(ctx, config, host.Streams{Out: log, Err: log})
	return cmp.Or(context.Cause(ctx), err)
}

// failCommand returns the console's command that watches for Failure, if there is one.
func (s *System) failCommand() string {
	if s.Failure == "" {
		return ""
	}
	// Go's own spelling of the pattern is on one line, and has no backslash before a quote.
	pattern, _ := syntax.Parse(s.Failure, syntax.Perl&^syntax.OneLine) // check has compiled it
	return `FAIL "` + strings.ReplaceAll(pattern.String(), `"`, `\"`) + `"`
}
