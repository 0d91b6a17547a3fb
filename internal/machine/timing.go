package machine

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/vax11/vax11/console/boot"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/internal/profile"
	"github.com/vax11/vax11/internal/stats"
)

func (c *Config) addTimingFlags(f *pflag.FlagSet) {
	f.StringVar(&c.Profile, "profile", "", "write a pprof profile of the guest's cycles to a `FILE` at exit; makes timed the default mode")
	f.StringArrayVar(&c.Symbols, "symbols", nil, "an a.out `FILE` that names code for the profile and the debugger, beside the kernel; repeatable")
	c.Timing = timing.Standard()
	t := &c.Timing
	f.Var((*cacheSize)(&t.Cache), "cache", "the `SIZE` of the modelled cache, or 0 for none")
	f.IntVar(&t.CacheWays, "cache-ways", t.CacheWays, "how many `WAYS` it is set-associative")
	f.IntVar(&t.TranslationBuffer, "translation-buffer", t.TranslationBuffer, "the modelled translation buffer's `ENTRIES`")
	f.IntVar(&t.InstructionBuffer, "instruction-buffer", t.InstructionBuffer, "the modelled instruction buffer's `BYTES`")
	f.Uint64Var(&t.Seed, "seed", t.Seed, "a `NUMBER` that decides what the cache and the translation buffer replace")
}

// timingOver returns a snapshot's sizes, but for those that flags give.
func (c *Config) timingOver(saved timing.Config) timing.Config {
	t := c.Timing
	for flag, size := range map[string]struct{ saved, given *int }{
		"cache": {&saved.Cache, &t.Cache}, "cache-ways": {&saved.CacheWays, &t.CacheWays},
		"translation-buffer": {&saved.TranslationBuffer, &t.TranslationBuffer},
		"instruction-buffer": {&saved.InstructionBuffer, &t.InstructionBuffer},
	} {
		if c.flags.Changed(flag) {
			*size.saved = *size.given
		}
	}
	if c.flags.Changed("seed") {
		saved.Seed = t.Seed
	}
	return saved
}

type cacheSize int

func (*cacheSize) Type() string { return "size" }

func (s *cacheSize) String() string {
	if *s < 1<<10 {
		return strconv.Itoa(int(*s))
	}
	return Size(*s).String()
}

func (s *cacheSize) Set(text string) error {
	n, ok := parseSize(text)
	if !ok {
		return errors.New("write a whole number and its unit, such as 2K or 64K")
	}
	*s = cacheSize(n)
	return nil
}

// defaultMode is the mode when none is given.
func (c *Config) defaultMode() Mode {
	if c.Profile != "" {
		return Timed
	}
	return Fast
}

// driveMeter counts only what drives do while time is modelled.
type driveMeter struct {
	Counted map[string]drive.Usage
	// seen is what each drive's own counts were when it was last read.
	seen map[string]drive.Usage
}

// meterDrives brings the counts up to date. It is called before the mode changes.
func (m *machine) meterDrives() {
	d := &m.drives
	counted, seen := map[string]drive.Usage{}, map[string]drive.Usage{}
	maps.Copy(counted, d.Counted)
	for _, u := range m.units {
		name, now := u.name.String(), u.mechanism.Usage()
		if seen[name] = now; m.mode != Fast && d.seen != nil {
			counted[name] = addChange(counted[name], d.seen[name], now)
		}
	}
	d.Counted, d.seen = counted, seen
}

func addChange(sum, from, to drive.Usage) drive.Usage {
	return drive.Usage{
		Reads: sum.Reads + to.Reads - from.Reads, BytesRead: sum.BytesRead + to.BytesRead - from.BytesRead,
		Writes: sum.Writes + to.Writes - from.Writes, BytesWritten: sum.BytesWritten + to.BytesWritten - from.BytesWritten,
		Seeks: sum.Seeks + to.Seeks - from.Seeks, Busy: sum.Busy + to.Busy - from.Busy,
	}
}

// timingReport returns nil if no time has been modelled since the statistics were cleared.
func (m *machine) timingReport() *stats.Report {
	counts, usage := m.cpu.Statistics()
	if m.mode == Fast && counts.Instructions == 0 {
		return nil
	}
	r := stats.New(&counts, &usage, m.config.Timing)
	m.meterDrives()
	for _, u := range m.units {
		r.AddDrive(u.name.String(), m.drives.Counted[u.name.String()])
	}
	return r
}

func (m *machine) clearTiming() {
	m.cpu.ClearStatistics()
	m.meterDrives()
	clear(m.drives.Counted)
	if m.profile != nil {
		m.profile.Clear()
	}
}

func (m *machine) loadSymbols() error {
	for _, file := range m.config.Symbols {
		data, err := readAtMost(file, boot.MaxProgram)
		if err == nil {
			err = m.console.AddSymbols(file, data)
		}
		if err != nil {
			return fmt.Errorf("--symbols: %w", err)
		}
	}
	return nil
}

func (m *machine) startProfile(io.Writer) error {
	m.profile = profile.Start(m.cpu, m.console.Debugger())
	return nil
}

func (m *machine) writeProfile(w io.Writer) error {
	if m.profile.Empty() {
		m.terminal.Notef("the profile is empty: it counts only cycles in timed and real modes")
	}
	return m.profile.Write(w)
}
