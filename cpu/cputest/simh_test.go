package cputest

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/asm"
	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

// SIMH's console is slow to list memory, so after each case the VAX lists what
// differs from a copy of the first state, and puts it back. It leaves the
// length of the list in R2.
const (
	collectorAddr = 2 * MemorySize
	listAddr      = collectorAddr + 0x100
	collector     = `
	clrl	r0
	movl	$LIST,r2
1:	cmpl	(r0),COPY(r0)
	beql	2f
	movl	r0,(r2)+
	movl	(r0),(r2)+
	movl	COPY(r0),(r0)
2:	acbl	$COPY-4,$4,r0,1b
	subl2	$LIST-4,r2
	halt
`
)

func TestCasesOnSIMH(t *testing.T) {
	simh := guesttest.Need(t, "SIMH")
	eachFile(t, func(t *testing.T, cases []*Case) {
		total := len(cases)
		cases = slices.DeleteFunc(cases, func(c *Case) bool { return c.UnlikeSIMH != "" })
		var states []*State
		for _, c := range cases {
			states = append(states, start(t, c))
		}
		for i, got := range runSIMH(t, simh, states) {
			check(t, cases[i], "SIMH", got)
		}
		t.Logf("%d of %d cases", len(cases), total)
	})
}

// runSIMH returns where each state halts on SIMH.
func runSIMH(t *testing.T, simh string, states []*State) (ends []*State) {
	program, err := asm.Assemble("collector", []byte(collector),
		asm.Options{Origin: collectorAddr, Symbols: map[string]uint32{"COPY": MemorySize, "LIST": listAddr}})
	if err != nil {
		t.Fatal(err)
	}
	home, base := guesttest.NewHome(t), NewState()
	home.Write("image", string(slices.Concat(base.Memory, base.Memory, program.Image)))
	var script strings.Builder
	script.WriteString("set cpu 2m\nset noasync\nload -o image 0\n")
	for _, s := range states {
		writeCommands(&script, s, base)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, simh, home.Write("script", script.String()+"quit\n"))
	cmd.Dir = home.Dir
	output, err := cmd.CombinedOutput()
	parts := strings.Split(string(output), "next case")[1:]
	if err != nil || len(parts) != len(states) {
		t.Fatalf("SIMH ran %d of %d cases: %v\n%s", len(parts), len(states), err, output[max(0, len(output)-2000):])
	}
	for _, part := range parts {
		ends = append(ends, parseSIMH(part))
	}
	return ends
}

// simhRegisters maps SIMH's names to a state's registers. SP is apart.
func simhRegisters(s *State) map[string]*uint32 {
	registers := map[string]*uint32{"PC": &s.PC, "PSL": (*uint32)(&s.PSL)}
	for r := range s.R {
		registers[fmt.Sprint("R", r)] = &s.R[r]
	}
	for _, r := range iprs {
		registers[strings.Replace(r.Name(), ipr.ISP.Name(), "IS", 1)] = &s.IPR[r]
	}
	return registers
}

func writeCommands(w *strings.Builder, s, base *State) {
	w.WriteString("echo next case\nreset\n")
	for pa := uint32(0); pa < MemorySize; pa += 4 {
		if s.Long(pa) != base.Long(pa) {
			fmt.Fprintf(w, "d -l %x %x\n", pa, s.Long(pa))
		}
	}
	names := "SP"
	for name, v := range simhRegisters(s) {
		fmt.Fprintf(w, "d %s %x\n", name, *v)
		names += "," + name
	}
	fmt.Fprintf(w, "d TRPIRQ 0\nd SP %x\nstep 10000000\nex %s\n", *s.SP(), names)
	// N is written in decimal and read as hexadecimal, which lists a little more than is needed.
	fmt.Fprintf(w, "echo changes\nreset\nd TRPIRQ 0\ngo %x\nex R2\nset env -a N=R2\nex -l %x/%%N%%\n", collectorAddr, listAddr)
}

var (
	simhValue = regexp.MustCompile(`(?m)^(\w+):\t([0-9A-F]+)`)
	simhHalts = map[string]cpu.HaltCode{
		"HALT instruction":                    0,
		"CHMx on interrupt stack":             cpu.ChangeModeError,
		"Invalid SCB vector":                  cpu.IllegalVector,
		"Exception in interrupt or exception": cpu.InterruptStackInvalid,
	}
)

// otherStop is the halt code for any other way in which SIMH stops.
const otherStop = 0xFF

func parseSIMH(output string) *State {
	registers, changes, _ := strings.Cut(output, "changes")
	why, _, _ := strings.Cut(strings.TrimSpace(registers), ",")
	code, ok := simhHalts[why]
	if !ok {
		code = otherStop
	}
	s := NewState()
	s.Halt = uint32(code)
	_, list := simhValues(changes)
	for i := 1; 4*i < int(list[0]); i += 2 {
		s.SetLong(list[i], list[i+1])
	}
	names, values := simhValues(registers)
	places := simhRegisters(s)
	for i, name := range names[1:] {
		*places[name] = values[i+1]
	}
	*s.SP() = values[0]
	return s
}

func simhValues(output string) (names []string, values []uint32) {
	for _, m := range simhValue.FindAllStringSubmatch(output, -1) {
		v, _ := strconv.ParseUint(m[2], 16, 32)
		names, values = append(names, m[1]), append(values, uint32(v))
	}
	return names, values
}
