package console

import (
	"slices"
	"strconv"
	"strings"
	"time"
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
	radixKeywords   = []qualifier{"Hexadecimal", "Octal", "Decimal"}
	radixes         = []int{16, 8, 10}
	defaultKeywords = slices.Concat(radixKeywords, spaceQualifiers, sizeQualifiers)
	modeKeywords    = []string{"Fast", "Timed", "Real"}
	switchKeywords  = []string{"ON", "OFf"}
)

// An option's min and max count the arguments that follow its own name.
var setOptions = []command{
	{name: "Default", run: (*Console).setDefaults, max: many, operand: defaultName},
	{name: "Relocation", run: func(c *Console, r *request) { c.settings.Relocation = c.number(r.args[1].text) }, min: 1, max: 1},
	{name: "Step", run: (*Console).setStep, max: 1},
	{name: "Terminal", run: (*Console).setTerminal, max: many},
	{name: "Clock", run: (*Console).setClock, min: 1, max: 1},
	{name: "SOmm", run: (*Console).needsMicrocode, max: many},
	{name: "MODe", run: (*Console).setMode, min: 1, max: 1, keywords: modeKeywords, tense: presentOnly},
	{name: "REStart", run: (*Console).setRestart, min: 1, max: 1, keywords: switchKeywords},
	{name: "TIMeout", run: func(c *Console, r *request) { c.settings.Timeout = r.secondsOr(1, 0) }, min: 1, max: 1},
}

var clearOptions = []command{
	{name: "Step", run: func(c *Console, _ *request) { c.settings.Step = false }},
	{name: "SOmm", run: func(*Console, *request) {}}, // it is never set
	{name: "STAts", run: func(c *Console, _ *request) { c.machine.ClearStats() }, tense: presentOnly},
	{name: "BREakpoints", run: func(c *Console, r *request) { c.clearPoints(r, false) }, max: 1},
	{name: "WATchpoints", run: func(c *Console, r *request) { c.clearPoints(r, true) }, max: 1},
	{name: "SYMbols", run: func(c *Console, _ *request) { c.debug.Symbols.Clear() }},
	{name: "SOUrces", run: func(c *Console, _ *request) { c.view.folders = nil }},
	{name: "LINe", run: (*Console).clearLine, min: 1, max: 1},
}

func (c *Console) set(r *request) {
	// A value may follow a colon, and defaults may be listed with commas.
	var words []word
	for _, w := range r.args {
		for _, text := range strings.FieldsFunc(w.text, func(r rune) bool { return r == ':' || r == ',' }) {
			words = append(words, word{text: text})
		}
	}
	r.args = words
	c.runOption(r)
}

func (c *Console) setDefaults(r *request) {
	s := c.settings
	if len(r.args) == 1 {
		s.Radix, s.Space, s.Size = defaultSettings.Radix, defaultSettings.Space, defaultSettings.Size
	}
	for _, w := range r.args[1:] {
		choose(w.text, defaultKeywords)
		if i := indexOf(w.text, radixKeywords); i >= 0 {
			s.Radix = radixes[i]
		} else if i := indexOf(w.text, spaceQualifiers); i >= 0 {
			s.Space = Space(i)
		} else {
			s.Size = 1 << indexOf(w.text, sizeQualifiers)
		}
	}
	c.settings, c.last.size = s, min(c.last.size*8, s.Size)
}

func (c *Console) setStep(r *request) {
	if len(r.args) > 1 && r.keyword(1, "Instruction", "Bus", "State") != 0 {
		c.needsMicrocode(r)
	}
	c.settings.Step = true
}

func (c *Console) setTerminal(r *request) {
	if toProgram := r.keyword(1, "Program", "Fill") == 0; !toProgram {
		r.takes(3, 3)
		c.settings.Fill = uint8(c.datum(r.args[2].text, 1))
		return
	}
	if r.takes(2, 2); !c.Running() {
		panic(refusef("the processor is halted; CONTINUE runs it"))
	}
	c.terminal.giveToProgram()
}

func (c *Console) setClock(r *request) {
	if r.keyword(1, "Normal", "Slow", "Fast") != 0 {
		panic(incorrect(r.line, "the clock's margins are not modelled; SET MODE changes the speed"))
	}
}

func (c *Console) setMode(r *request) {
	c.machine.SetMode(strings.ToLower(modeKeywords[r.keyword(1, modeKeywords...)]))
}

func (c *Console) setRestart(r *request) {
	c.settings.AutoRestart = r.keyword(1, switchKeywords...) == 0
}

// clearLine is CLEAR LINE. The number is decimal, as SHOW LINES prints it.
func (c *Console) clearLine(r *request) {
	n, err := strconv.Atoi(r.args[1].text)
	if err != nil {
		panic(incorrect(r.args[1].text, "expected a line's number, as in SHOW LINES"))
	}
	check(c.host.ClearLine(n))
}

// reloadConsole is REBOOT, which restarts the LSI-11 and leaves the VAX alone.
func (c *Console) reloadConsole(*request) {
	autoRestart := c.settings.AutoRestart // a switch on the panel
	c.settings, c.last = defaultSettings, reference{}
	c.settings.AutoRestart = autoRestart
	c.showStatus()
}

func (c *Console) needsMicrocode(r *request) {
	panic(incorrect(r.line, "it concerns DEC's microcode, which this machine does not run"))
}
