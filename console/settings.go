package console

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/sbi"
)

// Settings are what SET changes.
type Settings struct {
	Radix       int
	Space       Space
	Size        int
	Relocation  uint32
	Fill        uint8 // accepted and shown; no terminal needs it now
	Step        bool
	AutoRestart bool
	Timeout     time.Duration
}

var defaultSettings = Settings{Radix: 16, Space: Physical, Size: 4, Timeout: time.Minute}

var (
	setKeywords   = []string{"Default", "Relocation", "Step", "Terminal", "Clock", "SOmm", "MODe", "REStart", "TIMeout"}
	clearKeywords = []string{"Step", "SOmm", "STAts", "BREakpoints", "WATchpoints", "SYMbols", "LINe"}
	showKeywords  = []string{"Version", "REGisters", "DEVices", "LINes", "STAts", "TRAnslation", "BREakpoints", "WATchpoints", "SYMbols"}
	faultKeywords = []string{"MEMory", "DISk", "POWer"}

	radixKeywords   = []string{"Hexadecimal", "Octal", "Decimal"}
	radixes         = []int{16, 8, 10}
	defaultKeywords = slices.Concat(radixKeywords, spaceQualifiers, sizeQualifiers)
	modeKeywords    = []string{"Fast", "Timed", "Real"}
	switchKeywords  = []string{"ON", "OFf"}
)

func (c *Console) set(r *request) error {
	// A value may follow a colon, and defaults may be listed with commas.
	var words []word
	for _, w := range r.args {
		for _, text := range strings.FieldsFunc(w.text, func(r rune) bool { return r == ':' || r == ',' }) {
			words = append(words, word{text: text})
		}
	}
	r.args = words
	what, err := r.keyword(0, setKeywords...)
	switch {
	case err != nil:
		return err
	case what == "SOMM":
		return c.needsMicrocode(r)
	case what == "DEFAULT":
		return c.setDefaults(r)
	case what == "TERMINAL":
		return c.setTerminal(r)
	case what == "STEP" && len(words) == 1:
		c.settings.Step = true
		return nil
	}
	if err := r.takes(2, 2); err != nil {
		return err
	}
	return c.setValue(r, what)
}

func (c *Console) setValue(r *request, what string) (err error) {
	s := c.settings
	var choice string
	switch what {
	case "RELOCATION":
		s.Relocation, err = c.number(r.args[1].text)
	case "TIMEOUT":
		s.Timeout, err = r.secondsOr(1, 0)
	case "RESTART":
		choice, err = r.keyword(1, switchKeywords...)
		s.AutoRestart = choice == "ON"
	case "STEP":
		if choice, err = r.keyword(1, "Instruction", "Bus", "State"); err == nil && choice != "INSTRUCTION" {
			err = c.needsMicrocode(r)
		}
		s.Step = true
	case "CLOCK":
		if choice, err = r.keyword(1, "Normal", "Slow", "Fast"); err == nil && choice != "NORMAL" {
			err = incorrect(r.line, "the clock's margins are not modelled; SET MODE changes the speed")
		}
	case "MODE":
		if choice, err = r.keyword(1, modeKeywords...); err == nil {
			c.machine.SetMode(strings.ToLower(choice))
		}
	}
	if err == nil {
		c.settings = s
	}
	return err
}

func (c *Console) setDefaults(r *request) error {
	s := c.settings
	if len(r.args) == 1 {
		s.Radix, s.Space, s.Size = defaultSettings.Radix, defaultSettings.Space, defaultSettings.Size
	}
	for _, w := range r.args[1:] {
		if _, err := choose(w.text, defaultKeywords...); err != nil {
			return err
		}
		given := func(keyword string) bool { return abbreviates(w.text, keyword) }
		if i := slices.IndexFunc(radixKeywords, given); i >= 0 {
			s.Radix = radixes[i]
		} else if i := slices.IndexFunc(spaceQualifiers, given); i >= 0 {
			s.Space = Space(i)
		} else {
			s.Size = 1 << slices.IndexFunc(sizeQualifiers, given)
		}
	}
	c.settings, c.last.size = s, min(c.last.size*8, s.Size)
	return nil
}

func (c *Console) setTerminal(r *request) error {
	what, err := r.keyword(1, "Program", "Fill")
	if err != nil {
		return err
	}
	if what == "PROGRAM" {
		if err = r.takes(2, 2); err == nil && !c.run.running {
			err = errors.New("the processor is halted; CONTINUE runs it")
		} else if err == nil {
			c.giveTerminal()
		}
		return err
	}
	if err := r.takes(3, 3); err != nil {
		return err
	}
	fill, err := c.datum(r.args[2].text, 1)
	if err == nil {
		c.settings.Fill = uint8(fill)
	}
	return err
}

func (c *Console) clear(r *request) error {
	what, err := r.keyword(0, clearKeywords...)
	if err != nil {
		return err
	}
	if what == "LINE" {
		return c.clearLine(r)
	}
	if what == "BREAKPOINTS" || what == "WATCHPOINTS" {
		return c.clearPoints(r, what == "WATCHPOINTS")
	}
	if err := r.takes(1, 1); err != nil {
		return err
	}
	switch what {
	case "STEP":
		c.settings.Step = false
	case "STATS":
		c.machine.ClearStats()
	case "SYMBOLS":
		c.debug.Symbols.Clear()
	}
	return nil
}

func (c *Console) show(r *request) error {
	if len(r.args) == 0 {
		c.showStatus()
		return nil
	}
	what, err := r.keyword(0, showKeywords...)
	if err != nil {
		return err
	}
	if what == "TRANSLATION" {
		return c.showTranslation(r)
	}
	if err := r.takes(1, 1); err != nil {
		return err
	}
	switch what {
	case "VERSION":
		c.sayf("\tVER: PCS=%02X WCS=%02X-%02X FPLA=%02X", versionPCS, versionWCS, versionWCSSecondary, versionFPLA)
	case "REGISTERS":
		c.showRegisters()
	case "BREAKPOINTS", "WATCHPOINTS":
		c.showPoints()
	case "SYMBOLS":
		c.showSymbols()
	default:
		table := tabwriter.NewWriter(&c.terminal, 0, 0, 2, ' ', 0)
		map[string]func(io.Writer){"DEVICES": c.machine.ShowDevices, "LINES": c.host.ShowLines, "STATS": c.machine.ShowStats}[what](table)
		return table.Flush()
	}
	return nil
}

func (c *Console) showStatus() {
	s := c.settings
	pick := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	c.sayf("\tCPU %s,SOMM CLEAR,STEP=%s,CLOCK=NORM", pick(c.run.running, "RUNNING", "HALTED"), pick(s.Step, "INST", "NONE"))
	c.sayf("\tRAD=%s,ADD=%s,DAT=%s,FILL=%02X,REL=%08X",
		map[int]string{16: "HEX", 8: "OCT", 10: "DEC"}[s.Radix], []string{"PHYS", "VIRT", "GEN", "INT"}[s.Space],
		map[int]string{1: "BYTE", 2: "WORD", 4: "LONG", 8: "QUAD"}[s.Size], s.Fill, s.Relocation)
	c.sayf("\tAUTO RESTART %s,WARM-START FLAG %s,COLD-START FLAG %s",
		pick(s.AutoRestart, "ON", "OFF"), pick(c.restart.Warm, "SET", "CLEAR"), pick(c.restart.Cold, "SET", "CLEAR"))
}

func (c *Console) showRegisters() {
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
	for _, r := range []sbi.IPR{
		sbi.KSP, sbi.ESP, sbi.SSP, sbi.USP, sbi.ISP, sbi.PCBB, sbi.SCBB, sbi.MAPEN,
		sbi.P0BR, sbi.P0LR, sbi.P1BR, sbi.P1LR, sbi.SBR, sbi.SLR, sbi.ASTLVL, sbi.SISR,
	} {
		v, _ := c.cpu.PeekIPR(r)
		cells = append(cells, fmt.Sprintf("%-6s %08X", r.Name(), v))
	}
	rows()
	c.showNext()
}

// reloadConsole is REBOOT, which restarts the LSI-11 and leaves the VAX alone.
func (c *Console) reloadConsole(*request) error {
	autoRestart := c.settings.AutoRestart // a switch on the panel
	c.settings, c.last = defaultSettings, reference{}
	c.settings.AutoRestart = autoRestart
	c.showStatus()
	return nil
}

func (c *Console) needsMicrocode(r *request) error {
	return incorrect(r.line, "it concerns DEC's microcode, which this machine does not run")
}

func (c *Console) attach(r *request) error {
	c.debug.Symbols.FilesChanged()
	return c.host.Attach(strings.ToUpper(r.args[0].text), r.args[1].text)
}

func (c *Console) detach(r *request) error {
	return c.host.Detach(strings.ToUpper(r.args[0].text))
}

func (c *Console) inject(r *request) error {
	what, err := r.keyword(0, faultKeywords...)
	if err != nil {
		return err
	}
	argument := map[string]string{"MEMORY": "0", "DISK": "RP0"}[what]
	if len(r.args) > 1 {
		argument = r.args[1].text
	}
	switch what {
	case "DISK":
		return c.machine.DiskError(strings.ToUpper(argument))
	case "MEMORY":
		l, err := c.locate(argument, -1)
		if err != nil {
			return err
		}
		l.size = 1
		addresses, device, err := c.physical(l)
		if err != nil {
			return err
		}
		if device || !l.space.isMemory() {
			return incorrect(argument, "it is not in memory")
		}
		return c.machine.MemoryError(addresses[0])
	}
	if err = r.takes(1, 1); err == nil && !c.run.running {
		err = errors.New("the processor is halted, and would not notice")
	} else if err == nil {
		c.failPower()
	}
	return err
}
