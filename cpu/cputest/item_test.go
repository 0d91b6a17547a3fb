package cputest

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
)

// An editor applies items to a state.
type editor struct {
	program *asm.Program
	state   *State
	got     *State // where a ? takes its value from; nil while setting up
}

func (e *editor) apply(items []string) error {
	// Which stack pointer sp means depends on the PSL, so it goes last.
	for _, isSP := range []bool{false, true} {
		for _, item := range items {
			name, value, ok := strings.Cut(item, "=")
			if !ok {
				return fmt.Errorf("%s: no =", item)
			}
			if (name == "sp") != isSP {
				continue
			}
			if err := e.set(name, value); err != nil {
				return fmt.Errorf("%s: %w", item, err)
			}
		}
	}
	return nil
}

var pslFields = map[string]isa.PSL{
	"psl": ^isa.PSL(0), "cc": isa.PSLCC, "ipl": isa.PSLIPL, "prev": isa.PSLPrevious, "mode": isa.PSLPrevious | isa.PSLCurrent,
	"t": isa.PSLT, "iv": isa.PSLIV, "fu": isa.PSLFU, "dv": isa.PSLDV, "is": isa.PSLIS, "fpd": isa.PSLFPD, "tp": isa.PSLTP, "cm": isa.PSLCM,
}

func (e *editor) set(name, value string) error {
	if e.got == nil && value == "?" {
		return errors.New("only a want may be ?")
	}
	if field, ok := pslFields[name]; ok {
		return e.setPSL(field, value)
	}
	if name == "took" {
		return e.setTook(value)
	}
	if p := e.state.register(name); p != nil && value == "?" {
		*p = *e.got.register(name)
		return nil
	} else if p != nil {
		v, err := e.sum(value)
		*p = uint32(v)
		return err
	}
	pa, size, err := e.place(name)
	if err != nil {
		return err
	}
	return e.setMemory(pa, size, value)
}

func (s *State) register(name string) *uint32 {
	switch name {
	case "sp":
		return s.SP()
	case "pc":
		return &s.PC
	case "halt":
		return &s.Halt
	case "handler":
		return (*uint32)(&s.Handler)
	}
	if r, ok := isa.ParseReg(name); ok && r < isa.SP {
		return &s.R[r]
	}
	if r, ok := ipr.Named(name); ok && slices.Contains(iprs, r) {
		return &s.IPR[r]
	}
	return nil
}

func (e *editor) setPSL(field isa.PSL, value string) (err error) {
	var psl isa.PSL
	switch {
	case value == "?":
		psl = e.got.PSL
	case field == isa.PSLCC:
		psl, err = parseCodes(value)
	case field&isa.PSLPrevious != 0 && field&isa.PSLCC == 0:
		psl, err = parseMode(value)
	default:
		var v uint64
		v, err = e.sum(value)
		psl = isa.PSL(v) << bits.TrailingZeros32(uint32(field))
	}
	e.state.PSL = e.state.PSL&^field | psl&field
	return err
}

func parseCodes(text string) (psl isa.PSL, err error) {
	for _, letter := range strings.TrimPrefix(text, "-") {
		bit := strings.IndexRune(codeLetters, letter)
		if bit < 0 {
			return 0, errors.New("not a condition code")
		}
		psl |= 1 << bit
	}
	return psl, nil
}

func parseMode(text string) (isa.PSL, error) {
	for m := isa.Kernel; m <= isa.User; m++ {
		if m.String() == text {
			return isa.PSL(0).WithModes(m, m), nil
		}
	}
	return 0, errors.New("not an access mode")
}

func (e *editor) setTook(value string) error {
	e.state.Took = nil
	for i, word := range strings.Split(value, ",") {
		v, err := e.sum(word)
		for number, vector := range vectors {
			if vector.name == word {
				v, err = uint64(number), nil
			}
		}
		if word == "?" && e.got != nil {
			if err = nil; i < len(e.got.Took) {
				v = uint64(e.got.Took[i])
			}
		}
		if err != nil {
			return err
		}
		e.state.Took = append(e.state.Took, uint32(v))
	}
	return nil
}

var (
	placeSyntax = regexp.MustCompile(`^(?:@([^.]+)(?:\.([bwlq]))?|(pte|vector)\((.+)\))$`)
	sumSyntax   = regexp.MustCompile(`[+-]?[^+-]*`)
	sizes       = map[string]int{"b": 1, "w": 2, "": 4, "l": 4, "q": 8}
)

// place parses the name of some memory.
func (e *editor) place(name string) (pa uint32, size int, err error) {
	m := placeSyntax.FindStringSubmatch(name)
	if m == nil {
		return 0, 0, errors.New("unknown item")
	}
	v, err := e.sum(m[1] + m[4])
	switch pa = uint32(v); m[3] {
	case "pte":
		pa = PTEAddr(pa)
	case "vector":
		pa += scb
	}
	return pa, sizes[m[2]], err
}

func (e *editor) setMemory(pa uint32, size int, value string) error {
	store := func(b byte, wild bool) {
		if pa %= MemorySize; wild && e.got != nil {
			b = e.got.Memory[pa]
		}
		e.state.Memory[pa] = b
		pa++
	}
	if strings.HasPrefix(value, `"`) {
		text, err := strconv.Unquote(value)
		for _, b := range []byte(text) {
			store(b, false)
		}
		return err
	}
	for word := range strings.SplitSeq(value, ",") {
		word, times, _ := strings.Cut(word, "*")
		count, err := strconv.ParseUint(cmp.Or(times, "1"), 16, 17)
		var v uint64
		if err == nil && word != "?" {
			v, err = e.sum(word)
		}
		if err != nil {
			return err
		}
		for i := range int(count) * size {
			store(byte(v>>(i%size*8)), word == "?")
		}
	}
	return nil
}

// sum evaluates labels and hexadecimal numbers joined by + and -.
func (e *editor) sum(text string) (sum uint64, err error) {
	for _, term := range sumSyntax.FindAllString(text, -1) {
		name := strings.TrimLeft(term, "+-")
		label, ok := e.program.Lookup(name)
		v := uint64(label)
		if !ok {
			if v, err = strconv.ParseUint(name, 16, 64); err != nil {
				return 0, fmt.Errorf("%q is neither a label nor a number", name)
			}
		}
		if term[0] == '-' {
			v = -v
		}
		sum += v
	}
	return sum, nil
}
