package profile

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"strconv"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/internal/printable"
)

// A routine is the instructions from one symbol to the next.
type routine struct {
	program debug.Program
	lines   []isa.Line
}

type routineKey struct {
	file  *aout.File
	start uint32
}

// routineAt returns the routine that begins at an address of a program's.
func (r *Recorder) routineAt(p debug.Program, start uint32) *routine {
	key := routineKey{p.File, start}
	if known := r.routines[key]; known != nil {
		return known
	}
	found := &routine{program: p}
	if r.routines[key] = found; !p.InText(start) {
		return found
	}
	dis := isa.Disassembler{Name: p.Symbols.Name, Procedures: p.Symbols.Procedures()}
	text := p.Text[start-p.TextAddr:]
	size := sort.Search(len(text), func(n int) bool {
		_, offset := p.Symbols.Name(start + uint32(n))
		return offset != uint32(n)
	})
	found.lines = slices.Collect(dis.Lines(text[:size], start))
	return found
}

// instruction returns the address of the instruction that holds pc, or else pc.
func (r *routine) instruction(pc uint32) uint32 {
	i := sort.Search(len(r.lines), func(i int) bool { return r.lines[i].Addr > pc }) - 1
	if i < 0 || pc-r.lines[i].Addr >= uint32(len(r.lines[i].Bytes)) {
		return pc
	}
	return r.lines[i].Addr
}

// counts are a sample's values.
type counts [numValues]int64

func (c *counts) add(values []int64) {
	for i, v := range values {
		c[i] += v
	}
}

func (c counts) String() string {
	column := func(i int) string {
		if c[i] == 0 {
			return "."
		}
		return strconv.FormatInt(c[i], 10)
	}
	return fmt.Sprintf("%12s %12s %12s", column(cycles), column(cacheMisses), column(translationMisses))
}

// ListingHeader begins an annotated listing.
const ListingHeader = "      cycles cache misses    TB misses"

// WriteListing writes each routine that has cycles or misses, the busiest first, with those of each instruction.
func (r *Recorder) WriteListing(w io.Writer) error {
	type section struct {
		codeAddress
		total counts
		at    map[uint32]counts
	}
	var total counts
	sections := map[uint64]*section{}
	for _, s := range r.profile.Sample {
		l := s.Location[0]
		id := l.Line[0].Function.ID
		if sections[id] == nil {
			sections[id] = &section{codeAddress: r.places[l.ID-1], at: map[uint32]counts{}}
		}
		here := sections[id].at[uint32(l.Address)]
		here.add(s.Value)
		sections[id].at[uint32(l.Address)] = here
		sections[id].total.add(s.Value)
		total.add(s.Value)
	}

	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s\n%v  in all\n", ListingHeader, total)
	for _, s := range slices.SortedFunc(maps.Values(sections), func(a, b *section) int {
		return cmp.Or(slices.Compare(b.total[:], a.total[:]), cmp.Compare(a.name, b.name), cmp.Compare(a.pc, b.pc))
	}) {
		fmt.Fprintf(out, "\n%v  %s", s.total, s.name)
		if s.routine == nil {
			fmt.Fprintln(out)
			continue
		}
		fmt.Fprintf(out, ", in %s\n", printable.Text(s.routine.program.Name))
		for _, line := range s.routine.lines {
			fmt.Fprintf(out, "%v    %08X  %s\n", s.at[line.Addr], line.Addr, line.Text)
			delete(s.at, line.Addr)
		}
		for _, pc := range slices.Sorted(maps.Keys(s.at)) {
			fmt.Fprintf(out, "%v    %08X  (not in the file's text)\n", s.at[pc], pc)
		}
	}
	return out.Flush()
}
