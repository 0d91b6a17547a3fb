package machine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"text/tabwriter"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/internal/stats"
	"github.com/vax11/vax11/internal/version"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// ClearStats implements console.Machine.
func (m *machine) ClearStats() {
	m.cleared = m.cpu.Instructions()
	m.clearTiming()
}

// statistics is the file that --stats writes.
type statistics struct {
	Version       string        `json:"version"`
	Configuration configuration `json:"configuration"`
	Instructions  uint64        `json:"instructions"`
	// Report is nil unless time has been modelled.
	*stats.Report
}

type configuration struct {
	Mode        Mode          `json:"mode"`
	Clock       TimeBase      `json:"clock"`
	Engine      Engine        `json:"engine"`
	Memory      Size          `json:"memory"`
	Accelerator bool          `json:"accelerator"`
	Drives      []driveReport `json:"drives"`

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

func (m *machine) statistics() statistics {
	c, t := &m.config, m.config.Timing
	s := statistics{
		Version: version.String(),
		Configuration: configuration{
			m.mode, c.timeBase(m.mode), Engine(m.cpu.Engine().String()), c.Memory, c.Accelerator, nil,
			t.Cache, t.CacheWays, t.TranslationBuffer, t.InstructionBuffer, t.Seed,
		},
		Instructions: m.cpu.Instructions() - m.cleared,
		Report:       m.timingReport(),
	}
	for _, u := range m.units {
		d := driveReport{Unit: u.name.String(), Type: u.Type}
		if u.container() != nil {
			d.File = u.File
		}
		s.Configuration.Drives = append(s.Configuration.Drives, d)
	}
	return s
}

// report is a file that is written as the run ends. Its name is tried as the run
// begins, so that a bad one does not cost the results.
type report struct {
	flag, file string
	kind       outputKind
	begin      func(io.Writer) error // may be nil
	end        func(io.Writer) error
}

func (m *machine) reports() []report {
	return []report{
		{"stats", m.config.Stats, isStatistics, nil, func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(m.statistics())
		}},
		{"profile", m.config.Profile, isProfile, m.startProfile, m.writeProfile},
		{"cpuprofile", m.config.CPUProfile, isProfile, pprof.StartCPUProfile, func(io.Writer) error {
			pprof.StopCPUProfile()
			return nil
		}},
	}
}

// openReports begins the reports that were asked for, and returns what writes
// them. Until then their files keep the last run's.
func (m *machine) openReports() (finish func() error, err error) {
	var finishers []func() error
	for _, r := range m.reports() {
		if r.file == "" {
			continue
		}
		var text bytes.Buffer
		err := cmp.Or(m.checkOutput(r.file, r.kind), checkWritable(r.file))
		if err == nil && r.begin != nil {
			err = r.begin(&text)
		}
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", r.flag, err)
		}
		finishers = append(finishers, func() error {
			if err := cmp.Or(r.end(&text), m.writeReport(r, &text)); err != nil {
				return fmt.Errorf("--%s: %w", r.flag, err)
			}
			return nil
		})
	}
	atStart := m.cpu.Instructions()
	return func() (err error) {
		if m.exit.Err != nil && m.cpu.Instructions() == atStart {
			return nil // a script failed to boot, and there is nothing to report
		}
		for _, finish := range finishers {
			err = errors.Join(err, finish())
		}
		return err
	}, nil
}

// writeReport looks at the file again, since it may have changed during the run.
func (m *machine) writeReport(r report, text *bytes.Buffer) error {
	mode := os.O_TRUNC
	if err := m.checkOutput(r.file, r.kind); errors.Is(err, errSomethingElse) {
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

// Report implements console.Machine.
func (m *machine) Report(w io.Writer, topic console.Topic) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	switch topic {
	case console.Devices:
		m.showDevices(table)
	case console.Lines:
		m.showLines(table)
	case console.Stats:
		m.showStats(table)
	}
	return table.Flush()
}

func (m *machine) showDevices(w io.Writer) {
	accelerator := "no accelerator"
	if m.config.Accelerator {
		accelerator = "FP780 accelerator"
	}
	fmt.Fprintf(w, "CPU\tKA780\t%s, %s mode, %s engine\n", accelerator, m.mode, m.cpu.Engine())
	for _, c := range m.memory.All() {
		fmt.Fprintf(w, "TR%d\tMS780\t%v at %08X\n", c.TR, Size(c.Size), uint32(c.Start))
	}
	fmt.Fprintf(w, "TR%d\tDW780\tUNIBUS, with %d DZ11 lines\n", uba.FirstTR, len(m.lines.Lines()))
	m.showUnits(w, uba.FirstTR)
	for _, slot := range slices.Sorted(maps.Keys(m.massbus)) {
		fmt.Fprintf(w, "TR%d\tRH780\tMASSBUS\n", slot)
		m.showUnits(w, slot)
	}
	fmt.Fprintf(w, "%s\tRX01\t%s\n", floppyUnit, contents(m.floppyMedium.File, m.floppy != nil && m.floppy.ReadOnly()))
}

func (m *machine) showUnits(w io.Writer, adaptor sbi.TR) {
	for _, u := range m.units {
		if u.adaptor == adaptor {
			locked := u.disk != nil && u.disk.ReadOnly() || u.tape != nil && u.tape.ReadOnly()
			fmt.Fprintf(w, "  %v\t%s\t%s\n", u.name, u.Type, contents(u.File, locked))
		}
	}
}

func contents(file string, locked bool) string {
	switch {
	case file == "" || file == noMedium:
		return "empty"
	case locked:
		return fmt.Sprintf("%q, write-locked", file)
	}
	return fmt.Sprintf("%q", file)
}

func (m *machine) showLines(w io.Writer) {
	for _, line := range m.lines.Lines() {
		fmt.Fprintln(w, line)
	}
}

func (m *machine) showStats(w io.Writer) {
	s := m.statistics()
	fmt.Fprintf(w, "instructions\t%d\n", s.Instructions)
	if s.Report == nil {
		fmt.Fprintln(w, "Timing is not modelled in fast mode: SET MODE TIMED counts cycles.")
		return
	}
	s.Table(w)
}
