package console

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vax11/vax11/debug"
)

// A request is a command with the arguments and qualifiers that it was given.
type request struct {
	command
	line     string
	args     []word
	given    map[qualifier]string // the value of each qualifier
	commands []string             // those after DO
	source   *source
}

// parse returns nil for a line that is wrong, or has no command.
func parse(line string) (r *request, err error) {
	err = attempt(func() {
		rest, commands := cutCommands(line)
		if words := splitCommand(rest); len(words) > 0 {
			r = newRequest(strings.TrimSpace(line), words)
			r.commands = commands
		}
	})
	return r, suggestForGDB(line, err)
}

func newRequest(line string, words []word) *request {
	verb, rest := cutVerb(words[0].text)
	cmd, ok := find(commands(), verb)
	if !ok {
		panic(incorrect(verb, "there is no such command; HELP lists them, and QUIT leaves"))
	}
	r := &request{command: cmd, line: line, given: map[qualifier]string{}}
	if words[0].text = rest; rest == "" {
		words = words[1:]
	}
	for i, w := range words {
		var qualifiers []string
		switch {
		case w.quoted:
		case !cmd.files, i == 0 && rest != "" && verb != "@":
			whole := withSlashes.FindString(w.text)
			parts := strings.Split(w.text[len(whole):], "/")
			w.text, qualifiers = whole+parts[0], parts[1:]
		default:
			w.text, qualifiers = r.cutFileQualifiers(w.text)
		}
		if w.text != "" || w.quoted {
			r.args = append(r.args, w)
		}
		for _, q := range qualifiers {
			r.qualify(q)
		}
	}
	r.takes(cmd.min, cmd.max)
	return r
}

var lastQualifier = regexp.MustCompile(`/([[:alpha:]]+)(:[^/]*)?$`)

// cutFileQualifiers separates qualifiers from a host's path, as in "dir/file/FORCE".
// To count as one, a qualifier that is joined to a path must have a value or be
// written in full, in capitals.
func (r *request) cutFileQualifiers(s string) (path string, qualifiers []string) {
	for m := lastQualifier.FindStringSubmatch(s); m != nil; m = lastQualifier.FindStringSubmatch(s) {
		tail, name, hasValue := m[0], m[1], m[2] != ""
		i := indexOf(name, r.qualifiers)
		alone := tail == s && len(r.args) > 0
		if i < 0 || !hasValue && !alone && name != upper(r.qualifiers[i]) {
			break
		}
		s, qualifiers = strings.TrimSuffix(s, tail), append(qualifiers, tail[1:])
	}
	return s, qualifiers
}

// qualify takes what followed a slash, such as "N:3".
func (r *request) qualify(text string) {
	typed, value, hasValue := strings.Cut(text, ":")
	i := indexOf(typed, r.qualifiers)
	if i < 0 {
		panic(incorrect("/"+text, "%s has no such qualifier", upper(r.name)))
	}
	name, needsValue := strings.CutSuffix(upper(r.qualifiers[i]), ":")
	switch {
	case needsValue && value == "" && (hasValue || r.qualifiers[i] != qCalls):
		panic(incomplete("/"+text, "a value must follow a colon"))
	case !needsValue && hasValue:
		panic(incorrect("/"+text, "/%s takes no value", name))
	}
	r.given[r.qualifiers[i]] = value
}

func (r *request) has(q qualifier) bool {
	_, ok := r.given[q]
	return ok
}

// oneOf returns the index of the only one of some qualifiers that was given, or -1.
func (r *request) oneOf(qualifiers []qualifier) int {
	first := slices.IndexFunc(qualifiers, r.has)
	for _, q := range qualifiers[first+1:] {
		if r.has(q) {
			panic(incorrect(r.line, "/%s contradicts /%s", upper(qualifiers[first]), upper(q)))
		}
	}
	return first
}

// size returns the number of bytes that /BYTE, /WORD, /LONG or /QUAD asks for.
func (r *request) size(otherwise int) int {
	if i := r.oneOf(sizeQualifiers); i >= 0 {
		return 1 << i
	}
	return otherwise
}

// takes checks the number of arguments.
func (r *request) takes(least, most int) {
	switch {
	case len(r.args) < least:
		panic(incomplete(r.line, "see HELP %s", upper(r.name)))
	case len(r.args) > most:
		panic(incorrect(r.args[most].text, "too many arguments; see HELP %s", upper(r.name)))
	}
}

// argOr returns the argument i, which may be absent.
func (r *request) argOr(i int, absent string) string {
	if i >= len(r.args) {
		return absent
	}
	return r.args[i].text
}

// keyword returns the index of the keyword that the argument i abbreviates.
func (r *request) keyword(i int, keywords ...string) int {
	if i >= len(r.args) {
		panic(incomplete(r.line, "expected %s", either(keywords)))
	}
	return choose(r.args[i].text, keywords)
}

// secondsOr reads the argument i, which is decimal whatever the radix.
func (r *request) secondsOr(i int, absent time.Duration) time.Duration {
	const longest = 1e6
	if i >= len(r.args) {
		return absent
	}
	s, err := strconv.ParseFloat(r.args[i].text, 64)
	if err != nil || !(s >= 1e-6 && s <= longest) {
		panic(incorrect(r.args[i].text, "expected a number of seconds, above 0 and at most %.0f", longest))
	}
	return time.Duration(s * float64(time.Second))
}

// expression reads an address, a value or a condition.
func (c *Console) expression(text string) debug.Expr {
	e, err := c.debug.Parse(text, debug.Scope{Radix: c.settings.Radix, Datum: c.last.datum, Here: c.last.address})
	if err != nil {
		panic(incorrect(text, "%v", err))
	}
	return e
}

// number returns an expression's present value.
func (c *Console) number(text string) uint32 { return must(c.expression(text).Value()) }

// numberOr returns the value of a qualifier, which may be absent.
func (c *Console) numberOr(r *request, q qualifier, absent uint32) uint32 {
	if !r.has(q) {
		return absent
	}
	return c.number(r.given[q])
}

// anchored reads the address in one of the debugger's commands, which is to
// move if another kernel starts. In "BREAK add", a routine wins over a number.
func (c *Console) anchored(text string) (uint32, debug.Expr) {
	var e debug.Expr
	if err := attempt(func() { e = c.expression(c.debug.Symbols.Disambiguate(text)) }); err != nil {
		var isC bool
		if e, isC = c.object(text); !isC {
			check(err)
		}
	}
	return must(e.Value()), e
}

// present is anchored for a command that uses the memory at that address now.
func (c *Console) present(text string) uint32 {
	address, e := c.anchored(text)
	check(c.debug.Symbols.CheckRunning(e.Programs))
	return address
}
