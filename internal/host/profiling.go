package host

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/internal/host/profile"
)

func (c *Config) addTimingFlags(f *pflag.FlagSet) {
	f.StringVar(&c.Profile, "profile", "", "write a pprof profile of the guest's cycles and misses to a `FILE` at exit; makes timed the default mode")
	f.StringVar(&c.Annotate, "annotate", "", "write them beside each instruction, as a listing, to a `FILE` at exit")
	f.StringArrayVar(&c.Symbols, "symbols", nil, "an a.out or ELF `FILE` that names code for the profile and the debugger, beside the kernel; repeatable")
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

func (s *session) loadSymbols() error {
	for _, file := range s.config.Symbols {
		data, err := readAtMost(file, console.MaxProgram)
		if err == nil {
			err = s.vax.Console.AddSymbols(file, data)
		}
		if err != nil {
			return fmt.Errorf("--symbols: %w", err)
		}
	}
	return nil
}

func (s *session) startProfile(io.Writer) error {
	if s.profile == nil {
		s.profile = profile.Start(s.vax.CPU, s.vax.Console.Debugger())
		s.vax.OnClearStats = s.profile.Clear
	}
	return nil
}

func (s *session) writeProfile(w io.Writer) error {
	s.noteIfEmpty("profile")
	return s.profile.Write(w)
}

func (s *session) writeListing(w io.Writer) error {
	s.noteIfEmpty("listing")
	return s.profile.WriteListing(w)
}

func (s *session) noteIfEmpty(what string) {
	if s.profile.Empty() {
		s.terminal.Notef("the %s is empty: it counts only cycles in timed and real modes", what)
	}
}

func isListing(r *bufio.Reader) bool { return beginsWith(r, profile.ListingHeader) }
