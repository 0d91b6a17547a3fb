package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/vax11/vax11/internal/version"
	"github.com/vax11/vax11/machine"
)

// statistics is the file that --stats writes.
type statistics struct {
	Version       string        `json:"version"`
	Configuration configuration `json:"configuration"`
	machine.Statistics
}

type configuration struct {
	Mode        machine.Mode     `json:"mode"`
	Clock       machine.TimeBase `json:"clock"`
	Engine      string           `json:"engine"`
	Memory      Size             `json:"memory"`
	Accelerator bool             `json:"accelerator"`
	Drives      []driveReport    `json:"drives"`

	Cache             int    `json:"cache"`
	CacheWays         int    `json:"cache_ways"`
	TranslationBuffer int    `json:"translation_buffer"`
	InstructionBuffer int    `json:"instruction_buffer"`
	Seed              uint64 `json:"seed"`
}

type driveReport struct {
	Unit string `json:"unit"`
	Type string `json:"type"`
	File string `json:"file,omitempty"`
}

func (s *session) statistics() statistics {
	c, t := &s.config, s.config.Timing
	stats := statistics{
		Version: version.String(),
		Configuration: configuration{
			s.vax.Mode(), s.vax.TimeBase(), s.vax.CPU.Engine().String(), c.Memory, c.Accelerator, nil,
			t.Cache, t.CacheWays, t.TranslationBuffer, t.InstructionBuffer, t.Seed,
		},
		Statistics: s.vax.Statistics(),
	}
	for _, d := range s.vax.Drives() {
		stats.Configuration.Drives = append(stats.Configuration.Drives, driveReport{d.Unit.String(), d.Type, d.Label})
	}
	return stats
}

// report is a file that is written as the run ends. Its name is tried as the run
// begins, so that a bad one does not cost the results.
type report struct {
	flag, file string
	kind       outputKind
	begin      func(io.Writer) error // may be nil
	end        func(io.Writer) error
}

func (s *session) reports() []report {
	return []report{
		{"stats", s.config.Stats, isStatistics, nil, func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(s.statistics())
		}},
		{"profile", s.config.Profile, isProfile, s.startProfile, s.writeProfile},
		{"annotate", s.config.Annotate, isListing, s.startProfile, s.writeListing},
		{"cpuprofile", s.config.CPUProfile, isProfile, pprof.StartCPUProfile, func(io.Writer) error {
			pprof.StopCPUProfile()
			return nil
		}},
	}
}

// openReports begins the reports that were asked for, and returns what writes
// them. Until then their files keep the last run's.
func (s *session) openReports() (finish func() error, err error) {
	var finishers []func() error
	for _, r := range s.reports() {
		if r.file == "" {
			continue
		}
		var text bytes.Buffer
		err := cmp.Or(s.checkOutput(r.file, r.kind), checkWritable(r.file))
		if err == nil && r.begin != nil {
			err = r.begin(&text)
		}
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", r.flag, err)
		}
		finishers = append(finishers, func() error {
			if err := cmp.Or(r.end(&text), s.writeReport(r, &text)); err != nil {
				return fmt.Errorf("--%s: %w", r.flag, err)
			}
			return nil
		})
	}
	atStart := s.vax.CPU.Instructions()
	return func() (err error) {
		if s.exit.Err != nil && s.vax.CPU.Instructions() == atStart {
			return nil // a script failed to boot, and there is nothing to report
		}
		for _, finish := range finishers {
			err = errors.Join(err, finish())
		}
		return err
	}, nil
}

// writeReport looks at the file again, since it may have changed during the run.
func (s *session) writeReport(r report, text *bytes.Buffer) error {
	mode := os.O_TRUNC
	if err := s.checkOutput(r.file, r.kind); errors.Is(err, errSomethingElse) {
		mode = os.O_APPEND // as when it is /dev/stdout, and that is a file
	} else if err != nil {
		return err
	}
	f, err := os.OpenFile(r.file, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	_, err = text.WriteTo(f)
	return cmp.Or(err, f.Close())
}

// checkWritable tries a file without changing it.
func checkWritable(file string) error {
	flags := os.O_WRONLY
	switch info, err := os.Stat(file); {
	case err != nil:
		flags |= os.O_CREATE
	case info.Mode().Type() == fs.ModeNamedPipe:
		return nil // its reader would take the closing for the end
	}
	f, err := os.OpenFile(file, flags, 0o666)
	if err != nil {
		return err
	}
	if err := f.Close(); err != nil || flags&os.O_CREATE == 0 {
		return err
	}
	made, err := filepath.EvalSymlinks(file)
	if err != nil {
		return err
	}
	return os.Remove(made)
}
