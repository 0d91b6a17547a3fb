package console

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
)

var showOptions = []command{
	{name: "Version", run: (*Console).showVersion},
	{name: "REGisters", run: (*Console).showRegisters},
	{name: "DEVices", run: func(c *Console, _ *request) { c.showTable(c.machine.ShowDevices) }},
	{name: "LINes", run: func(c *Console, _ *request) { c.showTable(c.host.ShowLines) }},
	{name: "STAts", run: func(c *Console, _ *request) { c.showTable(c.machine.ShowStats) }},
	{name: "TRAnslation", run: (*Console).showTranslation, min: 1, max: 1},
	{name: "BREakpoints", run: (*Console).showPoints},
	{name: "WATchpoints", run: (*Console).showPoints},
	{name: "RECording", run: (*Console).showRecording},
	{name: "PROcesses", run: (*Console).showProcesses},
	{name: "LOCals", run: (*Console).showLocals},
	{name: "SYMbols", run: (*Console).showSymbols},
}

func (c *Console) show(r *request) {
	if len(r.args) == 0 {
		c.showStatus()
	} else {
		c.runOption(r)
	}
}

func (c *Console) showVersion(*request) {
	c.sayf("\tVER: PCS=%02X WCS=%02X-%02X FPLA=%02X", versionPCS, versionWCS, versionWCSSecondary, versionFPLA)
}

func (c *Console) showTable(write func(io.Writer)) {
	table := tabwriter.NewWriter(&c.terminal, 0, 0, 2, ' ', 0)
	write(table)
	check(table.Flush())
}

func (c *Console) showTranslation(r *request) {
	va := c.present(r.args[1].text)
	c.debug.Translation(&c.terminal, va)
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func (c *Console) showStatus() {
	s := c.settings
	c.sayf("\tCPU %s,SOMM CLEAR,STEP=%s,CLOCK=NORM", pick(c.Running(), "RUNNING", "HALTED"), pick(s.Step, "INST", "NONE"))
	c.sayf("\tRAD=%s,ADD=%s,DAT=%s,FILL=%02X,REL=%08X",
		map[int]string{16: "HEX", 8: "OCT", 10: "DEC"}[s.Radix], []string{"PHYS", "VIRT", "GEN", "INT"}[s.Space],
		map[int]string{1: "BYTE", 2: "WORD", 4: "LONG", 8: "QUAD"}[s.Size], s.Fill, s.Relocation)
	c.sayf("\tAUTO RESTART %s,WARM-START FLAG %s,COLD-START FLAG %s",
		pick(s.AutoRestart, "ON", "OFF"), pick(c.restart.Warm, "SET", "CLEAR"), pick(c.restart.Cold, "SET", "CLEAR"))
	if c.debug.Recording() {
		c.showRecording(nil)
	}
}

func (c *Console) showRegisters(*request) {
	var cells []string
	rows := func() {
		for row := range slices.Chunk(cells, 4) {
			c.sayf("\t%s", strings.Join(row, "  "))
		}
		cells = nil
	}
	for r := isa.R0; r <= isa.PC; r++ {
		cells = append(cells, fmt.Sprintf("%-6s %08X", r, c.cpu.Reg(r)))
	}
	rows()
	c.sayf("\t%-6s %08X  %s", "PSL", uint32(c.cpu.PSL()), c.cpu.PSL())
	for _, r := range []ipr.Number{
		ipr.KSP, ipr.ESP, ipr.SSP, ipr.USP, ipr.ISP, ipr.PCBB, ipr.SCBB, ipr.MAPEN,
		ipr.P0BR, ipr.P0LR, ipr.P1BR, ipr.P1LR, ipr.SBR, ipr.SLR, ipr.ASTLVL, ipr.SISR,
	} {
		v, _ := c.cpu.PeekIPR(r)
		cells = append(cells, fmt.Sprintf("%-6s %08X", r.Name(), v))
	}
	rows()
	c.showNext()
}
