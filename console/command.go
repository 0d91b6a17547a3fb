package console

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/vax11/vax11/debug"
)

// A command is a row of the language. In a keyword, the letters that may be left
// out are in lower case; a qualifier that takes a value ends in a colon.
type command struct {
	name       string
	run        func(*Console, *request) error
	min, max   int // arguments
	qualifiers []string
	halted     bool // it needs the processor to be halted
	host       bool // it opens the host's files
	files      bool // its arguments are names or text, in which a slash is not special
}

const many = MaxLine

var (
	sizeQualifiers     = []string{"Byte", "Word", "Long", "Quad"}
	spaceQualifiers    = []string{"Physical", "Virtual", "General", "Internal"}
	locationQualifiers = slices.Concat(sizeQualifiers, spaceQualifiers, []string{"Next:"})
)

// commands returns the language. DEC's words come first, and have the shortest
// forms; ours need three letters.
func commands() []command {
	return []command{
		{name: "@", run: (*Console).indirect, min: 1, max: 1, files: true},
		{name: "Boot", run: (*Console).bootCommand, max: 1, qualifiers: []string{"Single", "Ask"}},
		{name: "Continue", run: (*Console).continueCommand},
		{name: "CLear", run: (*Console).clear, min: 1, max: 2},
		{name: "Deposit", run: (*Console).deposit, min: 2, max: 2, qualifiers: locationQualifiers, halted: true},
		{name: "DIRectory", run: (*Console).directory},
		{name: "Examine", run: (*Console).examine, max: 1, qualifiers: append([]string{"Ascii"}, locationQualifiers...), halted: true},
		{name: "Halt", run: (*Console).haltCommand},
		{name: "HElp", run: (*Console).help, max: 1},
		{name: "Initialize", run: (*Console).initializeCommand},
		{name: "INITIALISe", run: (*Console).initializeCommand},
		{name: "Load", run: (*Console).load, min: 1, max: 1, qualifiers: []string{"Start:", "Physical"}, halted: true, files: true},
		{name: "LInk", run: (*Console).link},
		{name: "Next", run: (*Console).next, max: 1, halted: true},
		{name: "Perform", run: (*Console).perform},
		{name: "Qclear", run: (*Console).quadClear, max: 1, halted: true},
		{name: "Repeat", run: (*Console).repeat, min: 1, max: many, files: true},
		{name: "REBoot", run: (*Console).reloadConsole},
		{name: "Start", run: (*Console).start, min: 1, max: 1, halted: true},
		{name: "SEt", run: (*Console).set, min: 1, max: many},
		{name: "SHow", run: (*Console).show, max: 2},
		{name: "Test", run: (*Console).needsMicrocode, max: many},
		{name: "Unjam", run: (*Console).unjam, halted: true},
		{name: "Wcs", run: (*Console).needsMicrocode, max: many},
		{name: "WAit", run: (*Console).waitCommand, max: 2},

		{name: "ATTach", run: (*Console).attach, min: 2, max: 2, files: true, host: true},
		{name: "BACktrace", run: (*Console).backtrace, halted: true},
		{name: "BREak", run: (*Console).breakCommand, min: 1, max: many},
		{name: "DETach", run: (*Console).detach, min: 1, max: 1},
		{name: "DISassemble", run: (*Console).disassemble, max: 2, qualifiers: []string{"Micro", "Next:"}, halted: true},
		{name: "EXPect", run: (*Console).expectCommand, min: 1, max: 2, files: true},
		{name: "HIStory", run: (*Console).history, max: 1, qualifiers: []string{"In:"}},
		{name: "INJect", run: (*Console).inject, min: 1, max: 2},
		{name: "QUIt", run: (*Console).quitCommand, qualifiers: []string{"Now"}},
		{name: "SAVe", run: (*Console).save, min: 1, max: 1, qualifiers: []string{"Force"}, files: true, host: true},
		{name: "SENd", run: (*Console).sendCommand, min: 1, max: 1, files: true},
		{name: "SYMbols", run: (*Console).symbols, max: 1, qualifiers: []string{"Force"}, files: true},
		{name: "TRAce", run: (*Console).trace, min: 1, max: 1, qualifiers: []string{"Json", "Next:", "In:", "Force"}, files: true, host: true},
		{name: "WATch", run: (*Console).watch, min: 1, max: many, qualifiers: append([]string{"Read", "Next:"}, sizeQualifiers...)},
	}
}

func findCommand(verb string) (command, error) {
	for _, cmd := range commands() {
		if abbreviates(verb, cmd.name) {
			return cmd, nil
		}
	}
	return command{}, incorrect(verb, "there is no such command; HELP lists them, and QUIT leaves")
}

// A request is a command as it was given.
type request struct {
	command
	line       string
	args       []word
	qualifiers map[string]string // by full name in upper case
	source     *source
}

func (r *request) has(qualifier string) bool {
	_, ok := r.qualifiers[qualifier]
	return ok
}

// oneOf returns the index of the only one of some qualifiers that was given, or -1.
func (r *request) oneOf(keywords []string) (int, error) {
	found := -1
	for i, k := range keywords {
		if !r.has(strings.ToUpper(k)) {
			continue
		}
		if found >= 0 {
			return 0, incorrect(r.line, "/%s contradicts /%s", strings.ToUpper(keywords[found]), strings.ToUpper(k))
		}
		found = i
	}
	return found, nil
}

// keyword returns what the argument i abbreviates.
func (r *request) keyword(i int, keywords ...string) (string, error) {
	if i >= len(r.args) {
		return "", incomplete(r.line, "expected %s", either(keywords))
	}
	return choose(r.args[i].text, keywords...)
}

// takes checks the number of arguments.
func (r *request) takes(least, most int) error {
	switch {
	case len(r.args) < least:
		return incomplete(r.line, "see HELP %s", strings.ToUpper(r.name))
	case len(r.args) > most:
		return incorrect(r.args[most].text, "too many arguments; see HELP %s", strings.ToUpper(r.name))
	}
	return nil
}

// parse returns nil for a line with no command.
func parse(line string) (*request, error) {
	words, err := split(line)
	if err != nil || len(words) == 0 {
		return nil, err
	}
	verb, rest := cutVerb(words[0].text)
	cmd, err := findCommand(verb)
	if err != nil {
		return nil, err
	}
	r := &request{command: cmd, line: strings.TrimSpace(line), qualifiers: map[string]string{}}
	if words[0].text = rest; rest == "" {
		words = words[1:]
	}
	for i, w := range words {
		var qualifiers []qualifier
		switch {
		case w.quoted:
		case !cmd.files, i == 0 && rest != "" && verb != "@":
			w.text, qualifiers = cutQualifiers(w.text)
		default:
			w.text, qualifiers = r.cutFileQualifiers(w.text)
		}
		if w.text != "" || w.quoted {
			r.args = append(r.args, w)
		}
		for _, q := range qualifiers {
			if err := r.qualify(q); err != nil {
				return nil, err
			}
		}
	}
	return r, r.takes(cmd.min, cmd.max)
}

var lastQualifier = regexp.MustCompile(`/[[:alpha:]]+(:[^/]*)?$`)

// cutFileQualifiers tells qualifiers from the parts of a host's path. One that
// is joined to a name has a value or is written in full, in capitals.
func (r *request) cutFileQualifiers(s string) (string, []qualifier) {
	var qualifiers []qualifier
	for {
		tail := lastQualifier.FindString(s)
		if tail == "" {
			return s, qualifiers
		}
		_, found := cutQualifiers(tail)
		q := found[0]
		keyword := r.findQualifier(q.name)
		alone := len(tail) == len(s) && len(r.args) > 0
		if keyword == "" || !q.hasValue && !alone && q.name != strings.ToUpper(keyword) {
			return s, qualifiers
		}
		s, qualifiers = strings.TrimSuffix(s, tail), append(qualifiers, q)
	}
}

func (cmd command) findQualifier(typed string) string {
	for _, keyword := range cmd.qualifiers {
		if abbreviates(typed, strings.TrimSuffix(keyword, ":")) {
			return keyword
		}
	}
	return ""
}

func (r *request) qualify(q qualifier) error {
	name, needsValue := strings.CutSuffix(strings.ToUpper(r.findQualifier(q.name)), ":")
	switch {
	case name == "":
		return incorrect(q.String(), "%s has no such qualifier", strings.ToUpper(r.name))
	case needsValue && q.value == "":
		return incomplete(q.String(), "a value must follow a colon")
	case !needsValue && q.hasValue:
		return incorrect(q.String(), "/%s takes no value", name)
	}
	r.qualifiers[name] = q.value
	return nil
}

var errRunning = errors.New("CPU NOT IN CONSOLE WAIT LOOP, COMMAND ABORTED: it is running; HALT it first")

func (c *Console) execute(s *source, line string) error {
	r, err := parse(line)
	// A file that starts a program and goes on means to wait for it to halt.
	if err == nil && r != nil && r.halted && c.run.running && s.started {
		s.wait = c.waitFor("the processor to halt", c.settings.Timeout, func() (bool, error) {
			if c.run.running && c.run.finished {
				return false, errRunning
			}
			return !c.run.running, nil
		})
		s.wait.retry, s.wait.forHalt = true, true
		return nil
	}
	if s.echo && strings.TrimSpace(line) != "" {
		c.sayf("%s", line)
	}
	switch {
	case err != nil || r == nil:
		return err
	case r.host && s.confined:
		return incorrect(r.line, "a file on the floppy may not use the host's files")
	case r.halted && c.run.running:
		return errRunning
	case r.halted:
		c.awaitTransfers()
	}
	r.source = s
	return r.run(c, r)
}

// confirm does something that would end a live system, after asking if an
// operator typed the command.
func (c *Console) confirm(r *request, do func() error) error {
	if !r.source.typed || !c.live() {
		return do()
	}
	c.sayf("A system is running, and %s loses whatever it has not written to disk. Are you sure?", strings.ToUpper(r.name))
	c.question = &question{r.source, do}
	return nil
}

// expression reads an address, a value or a condition.
func (c *Console) expression(text string) (debug.Expr, error) {
	e, err := c.debug.Parse(text, debug.Scope{Radix: c.settings.Radix, Datum: c.last.datum, Here: c.last.address})
	if err != nil {
		return e, incorrect(text, "%v", err)
	}
	return e, nil
}

// number returns an expression's present value.
func (c *Console) number(text string) (uint32, error) {
	e, err := c.expression(text)
	if err != nil {
		return 0, err
	}
	return e.Value()
}

// numberOr is number for a qualifier, which may be absent.
func (c *Console) numberOr(r *request, qualifier string, absent uint32) (uint32, error) {
	if !r.has(qualifier) {
		return absent, nil
	}
	return c.number(r.qualifiers[qualifier])
}
