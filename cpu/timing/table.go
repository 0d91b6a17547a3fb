package timing

import (
	_ "embed"
	"fmt"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/sbi"
)

// Ticks is time in sixteenths of a cycle, for rates that are not whole.
type Ticks int64

const tickShift = 4

func ticks(c sbi.Cycle) Ticks { return Ticks(c) << tickShift }

// Cycles returns the time in whole cycles.
func (t Ticks) Cycles() sbi.Cycle { return sbi.Cycle(t >> tickShift) }

// Cost is a row of costs.txt, which says what each field means.
type Cost struct {
	Execute uint32
	micro.OperandCosts
	read, write Ticks
}

// Table is the costs of one configuration of the processor.
type Table struct {
	opcodes    [isa.NumOpcodes]Cost
	specifiers [isa.NumModes]uint32

	decode, jump, index, longword                      uint32
	readMiss, writeThrough, dmaRead, dmaWrite          Ticks
	nexusRegister, unibusRegister                      Ticks
	translationMiss, setModified, unaligned, exception sbi.Cycle
}

// Two unassigned opcodes stand for the instructions that have no row in isa's table.
const (
	Reserved      isa.Opcode = 0xFDFE
	Compatibility isa.Opcode = 0xFDFF
)

// Of returns an opcode's costs.
func (t *Table) Of(opcode isa.Opcode) *Cost { return &t.opcodes[opcode.Index()] }

//go:embed costs.txt
var costsText string

var (
	accelerated = sync.OnceValue(func() *Table { return parse(costsText).table(true) })
	bare        = sync.OnceValue(func() *Table { return parse(costsText).table(false) })
)

// Costs returns the table for a processor with or without the accelerator.
func Costs(accelerator bool) *Table {
	if accelerator {
		return accelerated()
	}
	return bare()
}

type row struct {
	patterns []string
	values   map[string][]float64 // the plain number has the empty key
}

type rows []row

func parse(text string) (all rows) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		r := row{values: map[string][]float64{}}
		for _, field := range fields[:len(fields)-1] {
			key, numbers, keyed := strings.Cut(field, "=")
			switch {
			case keyed:
				r.values[key] = parseNumbers(numbers)
			case field[0] <= '9':
				r.values[""] = parseNumbers(field)
			default:
				r.patterns = append(r.patterns, field)
			}
		}
		all = append(all, r)
	}
	return all
}

func parseNumbers(list string) (numbers []float64) {
	for text := range strings.SplitSeq(list, ",") {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			panic(err)
		}
		numbers = append(numbers, n)
	}
	return numbers
}

// find returns the one row for a name.
func (all rows) find(name string) row {
	var found []row
	for _, r := range all {
		for _, pattern := range r.patterns {
			if ok, _ := path.Match(pattern, name); ok {
				found = append(found, r)
			}
		}
	}
	if len(found) != 1 {
		panic(fmt.Sprintf("costs.txt has %d rows for %s", len(found), name))
	}
	return found[0]
}

// value returns a key's last number, or its first for a processor with the accelerator.
func (r row) value(key string, accelerator bool, absent float64) float64 {
	switch numbers := r.values[key]; {
	case len(numbers) == 0:
		return absent
	case accelerator:
		return numbers[0]
	default:
		return numbers[len(numbers)-1]
	}
}

func (r row) cost(accelerator bool) Cost {
	get := func(key string, absent float64) float64 { return r.value(key, accelerator, absent) }
	most := get("", 0)
	least := most
	if !accelerator {
		most = get("bare", most)
		least = get("zero", most)
	}
	return Cost{
		Execute: uint32(least),
		OperandCosts: micro.OperandCosts{
			Factors: uint32(most - least), Each: uint32(get("each", 1)), Scan: uint32(get("scan", 0)),
			Term: uint32(get("term", 0)), Pair: uint32(get("pair", 0)),
		},
		read: fraction(get("read", 0)), write: fraction(get("write", 0)),
	}
}

func fraction(cycles float64) Ticks { return Ticks(cycles * (1 << tickShift)) }

func (all rows) table(accelerator bool) *Table {
	exact := func(name string) Ticks { return fraction(all.find(name).value("", accelerator, 0)) }
	cycles := func(name string) sbi.Cycle { return exact(name).Cycles() }
	whole := func(name string) uint32 { return uint32(cycles(name)) }
	t := &Table{
		decode: whole("decode"), jump: whole("jump"), index: whole("index"), longword: whole("longword"),
		readMiss: exact("read-miss"), writeThrough: exact("write-through"),
		dmaRead: exact("dma-read"), dmaWrite: exact("dma-write"),
		nexusRegister: exact("nexus-register"), unibusRegister: exact("unibus-register"),
		translationMiss: cycles("translation-miss"), setModified: cycles("set-modified"),
		unaligned: cycles("unaligned"), exception: cycles("exception"),
	}
	for mode := range isa.NumModes {
		t.specifiers[mode] = whole(strings.ReplaceAll(mode.String(), " ", "-"))
	}
	for _, info := range isa.All() {
		*t.Of(info.Opcode) = all.find(info.Name).cost(accelerator)
	}
	for _, opcode := range []isa.Opcode{Reserved, Compatibility} {
		*t.Of(opcode) = all.find(Name(opcode)).cost(accelerator)
	}
	return t
}

// Name returns the name of an opcode, which may be Reserved or Compatibility.
func Name(opcode isa.Opcode) string {
	switch opcode {
	case Reserved:
		return "reserved"
	case Compatibility:
		return "compatibility"
	}
	return isa.Lookup(opcode).Name
}
