package stats

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// The table shows only the first of long lists, which the JSON has in full.
const (
	shownProcesses = 8
	shownOpcodes   = 20
	lineWidth      = 56
)

// Table writes the report in two columns, separated by a tab.
func (r *Report) Table(w io.Writer) {
	row := func(name, format string, args ...any) { fmt.Fprintf(w, name+"\t"+format+"\n", args...) }
	each := func(n uint64) float64 { return ratio(n, r.TimedInstructions) }
	hits := func(name string, h Rate) {
		row(name, "%.1f%% hit; %.2f references and %.3f misses an instruction", 100*h.HitRate, each(h.References), each(h.Misses))
	}
	row("cycles", "%d", r.Cycles)
	row("idle cycles", "%d", r.IdleCycles)
	row("seconds", "%.3f, %.1f%% idle", r.Seconds, 100*ratio(r.IdleCycles, r.Cycles+r.IdleCycles))
	row("cycles an instruction", "%.2f, over %d instructions of %.1f bytes", r.CyclesPerInstruction, r.TimedInstructions, each(r.InstructionBytes))
	for _, name := range r.Breakdown.largestFirst() {
		row("  "+words(name), "%.2f", each(r.Breakdown[name]))
	}
	hits("cache, data reads", r.Cache.Data)
	hits("cache, instructions", r.Cache.Instruction)
	row("cache, writes", "%.2f an instruction; DMA invalidated %d blocks", each(r.Cache.Writes), r.Cache.Invalidations)
	hits("translation buffer", r.TranslationBuffer.Rate)
	list(w, "events", r.Events.describe(func(n uint64) string { return fmt.Sprint(n) }))

	list(w, "access modes", r.Modes.shares())
	for _, p := range r.Processes[:min(len(r.Processes), shownProcesses)] {
		row("  PCB "+p.PCB, "%.1f%%: %s", 100*ratio(p.Cycles, r.Cycles), strings.Join(p.Modes.shares(), ", "))
	}
	if more := len(r.Processes) - shownProcesses; more > 0 {
		row("", "and %d more", more)
	}
	list(w, "instruction groups", r.Groups.shares())
	opcodes := r.Opcodes.shares()
	list(w, "commonest opcodes", opcodes[:min(len(opcodes), shownOpcodes)])
	list(w, "specifiers", append(r.Specifiers.shares(), fmt.Sprintf("indexed %.1f%%", 100*ratio(r.Indexed, r.Specifiers.total()))))

	row("SBI", "%.1f%% busy; %d bytes of DMA held the processor for %d cycles", 100*r.SBI.Utilization, r.SBI.Bytes, r.SBI.Contention)
	for _, d := range r.Drives {
		row(d.Unit, "%.1f%% busy; %d reads of %d KB, %d writes of %d KB, %d seeks",
			100*d.Utilization, d.Reads, d.BytesRead>>10, d.Writes, d.BytesWritten>>10, d.Seeks)
	}
}

// list writes items on as many lines as they need.
func list(w io.Writer, name string, items []string) {
	line := ""
	for i, item := range items {
		if i < len(items)-1 {
			item += ","
		}
		if line != "" && len(line)+len(item) > lineWidth {
			fmt.Fprintf(w, "%s\t%s\n", name, line[1:])
			name, line = "", ""
		}
		line += " " + item
	}
	fmt.Fprintf(w, "%s\t%s\n", name, cmp.Or(line, " none")[1:])
}

func words(key string) string { return strings.ReplaceAll(key, "_", " ") }

func (c Counts) largestFirst() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b)) })
}

func (c Counts) total() (sum uint64) {
	for _, n := range c {
		sum += n
	}
	return sum
}

// describe returns the counts that are not zero, the largest first.
func (c Counts) describe(format func(uint64) string) (items []string) {
	for _, name := range c.largestFirst() {
		if c[name] > 0 {
			items = append(items, words(name)+" "+format(c[name]))
		}
	}
	return items
}

func (c Counts) shares() []string {
	total := c.total()
	return c.describe(func(n uint64) string { return fmt.Sprintf("%.1f%%", 100*ratio(n, total)) })
}
