package console

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/debug/cexpr"
)

// This file is the commands that work at the level of C.

const linesListed = 10

// sourceView is what LIST remembers.
type sourceView struct {
	folders     []string
	shown       debug.SourceLine // names the file of the last listing; no File if there has been none since the last stop
	first, last int              // its lines
}

const (
	qHex   qualifier = "Hexadecimal"
	qX     qualifier = "X"
	qOctal qualifier = "Octal"
)

var (
	verbThenRest = regexp.MustCompile(`(?s)^\s*(\w+)((?:/\w+(?::[^\s/]+)?)*)(.*)`)
	// withSlashes matches what may begin an argument, and have slashes that are not qualifiers'.
	withSlashes = regexp.MustCompile(`^([\w.+-][\w./+-]*|/[\w.+-]+/[\w./+-]*)\.\w+:|^.*\}`)
)

// splitCommand is split, except that C stays in one piece.
func splitCommand(line string) []word {
	m := verbThenRest.FindStringSubmatch(line)
	if m == nil || len(line) > MaxLine {
		return split(line)
	}
	if cmd, _ := find(commands(), m[1]); !cmd.inC || strings.TrimSpace(m[3]) == "" {
		return split(line)
	}
	return []word{{text: m[1] + m[2]}, {text: strings.TrimSpace(m[3]), quoted: true}}
}

// print is PRINT, whose argument is the rest of its line.
func (c *Console) print(r *request) {
	style := cexpr.Style{Radix: []int{0, 16, 16, 8}[r.oneOf([]qualifier{qHex, qX, qOctal})+1]}
	text, err := c.debug.Print(r.args[0].text, style)
	if err != nil {
		panic(incorrect(r.args[0].text, "%v", err))
	}
	c.sayIndented(text)
}

func (c *Console) sayIndented(text string) { c.sayf("\t%s", strings.ReplaceAll(text, "\n", "\n\t")) }

func (c *Console) showLocals(*request) {
	if c.Running() {
		check(errRunning)
	}
	list := must(c.debug.Locals())
	c.sayIndented(pick(list == nil, "NO LOCAL VARIABLES", strings.Join(list, "\n")))
}

// decimal reads the number of a frame or a line, whatever the radix.
func decimal(text string) int {
	n, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		panic(incorrect(text, "expected a decimal number"))
	}
	return int(n)
}

func (c *Console) frameCommand(r *request) {
	c.selectFrame(decimal(r.argOr(0, strconv.Itoa(c.debug.SelectedFrame()))))
}

func (c *Console) up(r *request)   { c.selectFrame(c.debug.SelectedFrame() + decimal(r.argOr(0, "1"))) }
func (c *Console) down(r *request) { c.selectFrame(c.debug.SelectedFrame() - decimal(r.argOr(0, "1"))) }

func (c *Console) selectFrame(number int) {
	check(c.debug.SelectFrame(number))
	c.view.shown = debug.SourceLine{}
	c.sayf("\t%s", c.debug.DescribeFrame())
	if line, ok := c.debug.FrameLine(); ok {
		c.showLine(line)
	}
}

// showWhere prints the function and the line that the processor is at, and reports whether it has any.
func (c *Console) showWhere() bool {
	c.view.shown = debug.SourceLine{}
	where, line, ok := c.debug.Where()
	if ok {
		c.sayf("\t%s", where)
		c.showLine(line)
	}
	return ok
}

// showLine prints a line of source if it can be found. LIST says why not.
func (c *Console) showLine(line debug.SourceLine) {
	if text, _ := c.readSource(line); line.Number <= len(text) {
		c.sayLine(line.Number, text, "")
	}
}

func (c *Console) sayLine(number int, text []string, mark string) {
	const longest = 500
	line := strings.ReplaceAll(text[number-1], "\f", "")
	if len(line) > longest {
		line = line[:longest] + "..."
	}
	c.sayf("%s", strings.TrimRight(mark+"\t"+strconv.Itoa(number)+"\t"+line, "\t "))
}

// listRange matches "120", "file.c:120", and either with ",140" after it.
var listRange = regexp.MustCompile(`^(?:(.+):)?(\d+)(?:,(\d+))?$`)

func (c *Console) list(r *request) {
	defer c.debug.Symbols.Anticipate()()
	text, v := r.argOr(0, ""), c.view
	if len(r.args) > 1 {
		text = strings.TrimSuffix(text, ",") + "," + r.args[1].text
	}
	present, atLine := debug.SourceLine{}, false
	if !c.Running() {
		present, atLine = c.debug.FrameLine()
	}
	around := func(n int) { v.first, v.last = max(1, n-linesListed/2), max(1, n-linesListed/2)+linesListed-1 }
	m := listRange.FindStringSubmatch(text)
	switch continues := v.shown.File != nil; {
	case m != nil && m[1] != "":
		v.shown = must(c.debug.Symbols.FindFile(m[1]))
	case m == nil && text != "" && text != "-":
		v.shown = c.findListed(text)
		around(v.shown.Number)
	case continues && text == "-":
		v.first, v.last = max(1, v.first-linesListed), max(1, v.first-1)
	case continues:
		v.first, v.last = v.last+1, v.last+linesListed
	case atLine:
		v.shown = present
		around(present.Number)
	case c.Running():
		check(errRunning)
	default:
		panic(refusef("frame %d has no source; FRAME chooses another, and LIST takes a function or FILE:LINE", c.debug.SelectedFrame()))
	}
	if m != nil && m[3] != "" {
		v.first, v.last = max(1, decimal(m[2])), decimal(m[3])
	} else if m != nil {
		around(decimal(m[2]))
	}
	lines := must(c.readSource(v.shown))
	if v.first > len(lines) {
		panic(refusef("%s has only %d lines", v.shown.File.Name, len(lines)))
	} else if v.last < v.first {
		panic(incorrect(text, "the last line comes before the first"))
	}
	c.view = v
	for n := v.first; n <= min(v.last, len(lines)); n++ {
		c.sayLine(n, lines, pick(atLine && n == present.Number && present.File.Path() == v.shown.File.Path(), "=>", ""))
	}
}

// findListed returns the first line of a function or a file.
func (c *Console) findListed(text string) debug.SourceLine {
	if strings.Contains(text, ".") && !strings.Contains(text, ":") {
		line := must(c.debug.Symbols.FindFile(text))
		line.Number = 1
		return line
	}
	return must(c.debug.Symbols.FindLine(text))
}

// moveBy returns the command for STEP, OVER or FINISH.
func moveBy(stride debug.Stride) func(*Console, *request) {
	return func(c *Console, r *request) {
		count := c.number(r.argOr(0, "1"))
		if count == 0 {
			panic(incorrect(r.line, "the count must be at least 1"))
		}
		stop := must(c.debug.Move(stride, count))
		if r.source.started = true; stop == nil {
			c.runOn()
		}
		c.report(stop)
	}
}

// arrive reports the end of STEP, OVER or FINISH.
func (c *Console) arrive(a *debug.Arrival) {
	c.halt(pick(a.Result == "", "", "\tRETURNED "+a.Result+"\n"))
	if line, ok := c.debug.Symbols.LineAt(c.cpu.Reg(isa.PC)); ok && line.Address == c.cpu.Reg(isa.PC) {
		c.showWhere()
	} else {
		c.showNext()
	}
}

// object returns the address of what a C expression names, as in "WATCH u.u_error".
func (c *Console) object(text string) (debug.Expr, bool) {
	e, err := c.debug.Parse("{&("+text+")}", debug.Scope{})
	if err == nil {
		_, err = e.Value()
	}
	return e, err == nil
}
