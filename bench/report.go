package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
)

// The rows that are not workloads.
const (
	meanRow     = "geometric mean"
	loginRow    = "login"
	installRow  = "install"
	filesRow    = "fs"
	commandsRow = "commands"
	residentRow = "resident MB"
)

type cell struct{ row, emulator string }

// results holds the least value that each cell has been given.
type results map[cell]float64

func (r results) add(row, emulator string, v float64) {
	if old, ok := r[cell{row, emulator}]; v > 0 && (!ok || v < old) {
		r[cell{row, emulator}] = v
	}
}

// addMean adds the geometric mean of the rows, if the emulator has them all.
func (r results) addMean(rows []string, emulator string) {
	logs := 0.0
	for _, row := range rows {
		logs += math.Log(r[cell{row, emulator}])
	}
	r.add(meanRow, emulator, math.Exp(logs/float64(len(rows))))
}

// print writes a table of seconds, with each of our engines' speed-up over Open SIMH.
func (r results) print(out io.Writer, emulators []emulator, suites []suite) error {
	var averaged, aside []string
	for _, s := range suites {
		for _, w := range s.workloads {
			if w.notInMean {
				aside = append(aside, w.name)
			} else {
				averaged = append(averaged, w.name)
			}
			if w.waits {
				aside = append(aside, w.wallRow())
			}
		}
	}
	simh := slices.IndexFunc(emulators, func(e emulator) bool { return e.simh })
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "seconds\t")
	for _, e := range emulators {
		r.addMean(averaged, e.name)
		fmt.Fprint(table, e.name, "\t\t")
	}
	others := []string{loginRow, netBSDRow, installRow, filesRow + " put", filesRow + " get", residentRow}
	for _, row := range slices.Concat(averaged, []string{meanRow}, aside, []string{cableRow, udpRow, toGuestRow, fromGuestRow}, others, commandRows, recordRows) {
		if !slices.ContainsFunc(emulators, func(e emulator) bool { return r[cell{row, e.name}] > 0 }) {
			continue
		}
		fmt.Fprint(table, "\n", row, "\t")
		for _, e := range emulators {
			v, ratio := r[cell{row, e.name}], 0.0
			if simh >= 0 && !e.simh && v > 0 && row != residentRow {
				ratio = r[cell{row, emulators[simh].name}] / v
			}
			fmt.Fprint(table, formatNonZero(map[bool]string{true: "%.3f", false: "%.2f"}[v < 0.1], v), "\t", formatNonZero("%.1fx", ratio), "\t")
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func formatNonZero(format string, v float64) string {
	if v == 0 {
		return ""
	}
	return fmt.Sprintf(format, v)
}
