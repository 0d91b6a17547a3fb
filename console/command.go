package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/vax11/vax11/debug"
)

// A command is one row of the language. In a keyword, the letters that may be
// left out are in lower case, so "EXPect" may be typed as EXP, EXPE and so on.
type command struct {
	name       string
	run        func(*Console, *request)
	min, max   int // how many arguments it takes
	qualifiers []qualifier
	options    []command // what its first argument chooses among, as for SHOW
	keywords   []string  // for completion: the words that may come next
	operand    operand   // for completion: what else may come next
	halted     bool      // it needs the processor to be halted
	inC        bool      // the rest of its line is one argument
	tense      tense     // what it does in the past
	host       bool      // it opens the host's files
	files      bool      // its arguments are names or text, in which a slash is not special
}

const many = MaxLine

// A qualifier is a keyword that follows a slash. One that takes a value ends in a colon.
type qualifier string

const (
	qAll     qualifier = "All"
	qASCII   qualifier = "Ascii"
	qAsk     qualifier = "Ask"
	qCalls   qualifier = "Calls:" // its value may be left out
	qForce   qualifier = "Force"
	qIn      qualifier = "In:"
	qJSON    qualifier = "Json"
	qMicro   qualifier = "Micro"
	qNext    qualifier = "Next:"
	qNow     qualifier = "Now"
	qProcess qualifier = "PRocess:"
	qRead    qualifier = "Read"
	qSingle  qualifier = "Single"
	qStart   qualifier = "Start:"
)

var (
	sizeQualifiers     = []qualifier{"Byte", "Word", "Long", "Quad"}
	spaceQualifiers    = []qualifier{Physical: "Physical", Virtual: "Virtual", General: "General", Internal: "Internal"}
	locationQualifiers = slices.Concat(sizeQualifiers, spaceQualifiers, []qualifier{qNext})
)

// commands returns the language. DEC's words come first, and have the shortest
// forms; ours need three letters.
func commands() []command {
	return []command{
		{name: "@", run: (*Console).indirect, min: 1, max: 1, files: true, operand: anyFile},
		{name: "Boot", run: (*Console).bootCommand, max: 1, qualifiers: []qualifier{qSingle, qAsk}, operand: bootName, tense: presentOnly},
		{name: "Continue", run: (*Console).continueCommand, tense: presentFirst},
		{name: "CLear", run: (*Console).runOption, min: 1, max: 2, options: clearOptions},
		{name: "Deposit", run: (*Console).deposit, min: 2, max: 2, qualifiers: locationQualifiers, halted: true, tense: presentOnly},
		{name: "DIRectory", run: (*Console).directory},
		{name: "Examine", run: inProcess((*Console).examine), max: 1, qualifiers: append([]qualifier{qASCII, qProcess}, locationQualifiers...), halted: true},
		{name: "Halt", run: (*Console).haltCommand},
		{name: "HElp", run: (*Console).help, max: 1, operand: commandName},
		{name: "Initialize", run: (*Console).initializeCommand, tense: presentOnly},
		{name: "INITIALISe", run: (*Console).initializeCommand, tense: presentOnly},
		{name: "Load", run: (*Console).load, min: 1, max: 1, qualifiers: []qualifier{qStart, spaceQualifiers[Physical]}, halted: true, files: true, operand: anyFile, tense: presentOnly},
		{name: "LInk", run: (*Console).link},
		{name: "Next", run: (*Console).next, max: 1, halted: true},
		{name: "Perform", run: (*Console).perform},
		{name: "Qclear", run: (*Console).quadClear, max: 1, halted: true, tense: presentOnly},
		{name: "Repeat", run: (*Console).repeat, min: 1, max: many, files: true, operand: commandName},
		{name: "REBoot", run: (*Console).reloadConsole},
		{name: "Start", run: (*Console).start, min: 1, max: 1, halted: true, tense: presentOnly},
		{name: "SEt", run: (*Console).set, min: 1, max: many, options: setOptions},
		{name: "SHow", run: (*Console).show, max: 2, options: showOptions},
		{name: "Test", run: (*Console).needsMicrocode, max: many},
		{name: "Unjam", run: (*Console).unjam, halted: true, tense: presentOnly},
		{name: "Wcs", run: (*Console).needsMicrocode, max: many},
		{name: "WAit", run: (*Console).waitCommand, max: 2, keywords: []string{"Done"}, tense: presentOnly},

		{name: "ATTach", run: (*Console).attach, min: 2, max: 2, files: true, host: true, operand: driveThenFile, tense: presentOnly},
		{name: "BACktrace", run: inProcess((*Console).backtrace), qualifiers: []qualifier{qProcess}, halted: true},
		{name: "BT", run: inProcess((*Console).backtrace), qualifiers: []qualifier{qProcess}, halted: true},
		{name: "BREak", run: (*Console).breakCommand, min: 1, max: many, qualifiers: []qualifier{qProcess}},
		{name: "DETach", run: (*Console).detach, min: 1, max: 1, operand: driveName, tense: presentOnly},
		{name: "DISassemble", run: inProcess((*Console).disassemble), max: 2, qualifiers: []qualifier{qMicro, qNext, qProcess}, halted: true},
		{name: "DOWn", run: (*Console).down, max: 1, halted: true},
		{name: "EXPect", run: (*Console).expectCommand, min: 1, max: 2, files: true},
		{name: "FAIl", run: (*Console).failCommand, min: 1, max: 1, files: true},
		{name: "FINish", run: moveBy(debug.Out), halted: true},
		{name: "FRAme", run: (*Console).frameCommand, max: 1, halted: true},
		{name: "HIStory", run: (*Console).history, max: 1, qualifiers: []qualifier{qIn}, keywords: switchKeywords},
		{name: "INJect", run: (*Console).runOption, min: 1, max: 2, options: injectOptions, tense: presentOnly},
		{name: "LISt", run: (*Console).list, max: 2, files: true},
		{name: "OVEr", run: moveBy(debug.Over), max: 1, halted: true},
		{name: "PRInt", run: inProcess((*Console).print), min: 1, max: 1, qualifiers: []qualifier{qHex, qX, qOctal, qProcess}, halted: true, inC: true},
		{name: "QUIt", run: (*Console).quitCommand, max: 1, qualifiers: []qualifier{qNow}, tense: presentFirst},
		{name: "RECord", run: (*Console).recordCommand, min: 1, max: 2, keywords: switchKeywords},
		{name: "REPLay", run: (*Console).replayCommand, qualifiers: []qualifier{qAll}, halted: true},
		{name: "REVerse", run: (*Console).runOption, min: 1, max: 2, options: reverseOptions, halted: true},
		{name: "REStore", run: (*Console).restore, min: 1, max: 1, qualifiers: []qualifier{qForce}, files: true, host: true, operand: hostFileName, tense: presentFirst},
		{name: "SAVe", run: (*Console).save, min: 1, max: 1, qualifiers: []qualifier{qForce}, files: true, host: true, operand: hostFileName, tense: presentFirst},
		{name: "SEArch", run: inProcess((*Console).searchCommand), min: 1, max: 3, qualifiers: slices.Concat(sizeQualifiers, spaceQualifiers[:General], []qualifier{qProcess}), halted: true},
		{name: "SENd", run: (*Console).sendCommand, min: 1, max: 1, files: true, tense: presentOnly},
		{name: "SOUrces", run: (*Console).sourcesCommand, max: many, files: true, host: true, operand: hostFileName},
		{name: "STEp", run: moveBy(debug.Into), max: 1, halted: true},
		{name: "SYMbols", run: (*Console).symbols, max: 1, qualifiers: []qualifier{qForce}, files: true, operand: hostFileName},
		{name: "TRAce", run: (*Console).trace, min: 1, max: 1, qualifiers: []qualifier{qJSON, qNext, qIn, qForce, qProcess, qCalls}, files: true, host: true, operand: hostFileName},
		{name: "UP", run: (*Console).up, max: 1, halted: true},
		{name: "WATch", run: (*Console).watch, min: 1, max: many, qualifiers: append([]qualifier{qRead, qNext, qProcess}, sizeQualifiers...)},
	}
}

// find returns the row of a table whose name is abbreviated by typed.
func find(table []command, typed string) (command, bool) {
	if i := indexOf(typed, names(table)); i >= 0 {
		return table[i], true
	}
	return command{}, false
}

func names(table []command) (list []string) {
	for _, cmd := range table {
		list = append(list, cmd.name)
	}
	return list
}

// runOption does the option that the first argument names.
func (c *Console) runOption(r *request) {
	option := r.options[r.keyword(0, names(r.options)...)]
	r.takes(option.min+1, option.max+1)
	c.keepTense(option)
	option.run(c, r)
}

var errRunning = errors.New("CPU NOT IN CONSOLE WAIT LOOP, COMMAND ABORTED: it is running; HALT it first")

// execute does one line from a source.
func (c *Console) execute(s *source, line string) {
	r, err := parse(line)
	// A file that starts a program and goes on means to wait for it to halt.
	if r != nil && r.halted && c.Running() && s.started {
		s.wait = c.waitFor("the processor to halt", c.settings.Timeout, func() bool {
			if c.Running() && c.debug.Finished() {
				check(errRunning)
			}
			return !c.Running()
		})
		s.wait.retry, s.wait.forHalt = true, true
		return
	}
	if s.echo && strings.TrimSpace(line) != "" {
		c.sayf("%s", line)
	}
	check(err)
	switch {
	case r == nil:
		return
	case r.host && s.confined:
		panic(incorrect(r.line, "%s may not use the host's files", pick(s.unnumbered, "another debugger", "a file on the floppy")))
	case r.halted && c.Running():
		check(errRunning)
	case r.halted:
		c.awaitTransfers()
	}
	c.keepTense(r.command)
	r.source = s
	r.run(c, r)
}

// A question is a typed command that waits for a yes.
type question struct {
	source *source
	do     func()
}

// confirm does something that would end a live system. If an operator typed
// the command, it asks first.
func (c *Console) confirm(r *request, do func()) {
	if !r.source.typed || !c.debug.Live() {
		do()
		return
	}
	c.sayf("A system is running, and %s loses whatever it has not written to disk. Are you sure?", strings.ToUpper(r.name))
	c.question = &question{r.source, do}
}

func (c *Console) answer(question *question, answer string) {
	if !abbreviates(answer, "Yes") {
		c.sayf("\tNOTHING WAS CHANGED")
		return
	}
	c.sources = append(c.sources, question.source)
	c.try(question.do)
}
