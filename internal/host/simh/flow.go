package simh

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file has the commands that choose which lines are followed.

// A frame is a DO or a CALL in progress.
type frame struct {
	name   string
	lines  []string
	labels map[string]int // the index of each
	next   int
	args   []string // %0 and so on
	outer  *frame
	depth  int

	afterIf, wasTrue bool
	jumped           bool // the rest of this line's actions are not done
}

// follow reads a command file, and follows it to its end.
func (r *reader) follow(name string, args []string) error {
	if err := checkRegular(name); err != nil && r.frame != nil {
		return err
	}
	text, err := r.ReadText(name)
	if err := cmp.Or(err, r.count(len(text))); err != nil {
		return err
	}
	f := frame{name: name, lines: splitLines(text), labels: map[string]int{}, args: append([]string{name}, args...)}
	for i, line := range slices.Backward(f.lines) {
		if label, ok := strings.CutPrefix(line, ":"); ok {
			label, _ = cutWord(strings.TrimSpace(label))
			f.labels[strings.ToLower(label)] = i
		}
	}
	return r.enter(f)
}

func (r *reader) enter(f frame) error {
	if f.outer = r.frame; f.outer != nil {
		f.depth = f.outer.depth + 1
	}
	if f.depth == maxNesting {
		r.ended = true
		return fmt.Errorf("DO and CALL may be nested %d deep; does the file call itself?", maxNesting)
	}
	r.followLines(&f)
	return nil
}

func (r *reader) followLines(f *frame) {
	outer, at := r.frame, r.at
	for r.frame = f; f.next < len(f.lines) && !r.ended; {
		line := f.lines[f.next]
		f.next++
		r.at, f.jumped = Position{f.name, f.next}, false
		if isComment(line) {
			r.execute("") // it counts toward the limit
		} else if expanded, err := r.expand(line); err != nil {
			r.refuse(line, err)
		} else {
			r.execute(expanded)
		}
	}
	r.frame, r.at = outer, at
}

// clone copies a frame, and those that it returns to.
func (f *frame) clone() *frame {
	if f == nil {
		return nil
	}
	copied := *f
	copied.outer = f.outer.clone()
	return &copied
}

func splitArguments(text string) (first string, rest []string) {
	first, text = cutName(text)
	for text != "" {
		var arg string
		arg, text = cutName(text)
		rest = append(rest, arg)
	}
	return first, rest
}

func (r *reader) do(text string) error {
	_, text = cutSwitches(text)
	name, args := splitArguments(text)
	if name == "" {
		return errNoFile
	}
	path := r.locate(name)
	if other := r.locate(name + ".sim"); !exists(path) && exists(other) {
		path = other
	}
	if err := r.checkRead(path); err != nil {
		return err
	}
	return r.follow(path, args)
}

func (f *frame) find(label string) (int, error) {
	label = strings.ToLower(strings.TrimPrefix(label, ":"))
	if i, ok := f.labels[label]; ok && label != "" {
		return i, nil
	} else if label == "eof" {
		return len(f.lines), nil
	}
	return 0, fmt.Errorf("the file has no label %q", label)
}

func (r *reader) call(text string) error {
	label, args := splitArguments(text)
	f := r.frame
	start, err := f.find(label)
	if err != nil {
		return err
	}
	return r.enter(frame{name: f.name, lines: f.lines, labels: f.labels, next: start, args: append([]string{f.name}, args...)})
}

func (r *reader) goTo(label string) error {
	if r.frame == r.actionFrame {
		return r.goToLater(label)
	}
	next, err := r.frame.find(label)
	if err != nil {
		return err
	} else if next < r.frame.next && r.hasRun && !r.inAction() {
		return r.loopTo(next)
	}
	r.frame.next, r.frame.jumped = next, true
	return nil
}

func (r *reader) returnFrom(string) error { return r.goTo("eof") }

func (r *reader) shift(string) error {
	if f := r.frame; len(f.args) > 1 {
		f.args = slices.Concat(f.args[:1], f.args[2:])
	}
	return nil
}

func (r *reader) executeAll(actions string) {
	for _, action := range splitActions(actions) {
		if !r.frame.jumped {
			r.execute(action)
		}
	}
}

func (r *reader) ifThen(text string) error {
	holds, actions, err := r.condition(text)
	if holds && err == nil {
		r.executeAll(actions)
	}
	r.frame.afterIf, r.frame.wasTrue = true, holds || err != nil
	return err
}

func (r *reader) orElse(actions string) error {
	if !r.frame.afterIf {
		return errors.New("no IF comes before it")
	} else if !r.frame.wasTrue {
		r.executeAll(actions)
	}
	return nil
}

func (r *reader) assert(text string) error {
	holds, _, err := r.condition(text)
	if err == nil && !holds {
		return errors.New("it is not true")
	}
	return err
}

const (
	operand  = `("[^"]*"|'[^']*'|[\w.+-]+)`
	operator = `(==|!=|<=|>=|<|>|\b(?i:equ|neq|lss|leq|gtr|geq)\b)`
)

var (
	comparison        = pattern(`^` + operand + `\s*` + operator + `\s*` + operand + `\s*(.*)`)
	comparisonInC     = pattern(`^\(\s*` + operand + `\s*(?:` + operator + `\s*` + operand + `\s*)?\)\s*(.*)`)
	errOtherCondition = errors.New("a condition may test whether a file exists, or compare two strings, numbers or variables, but cannot look at the machine")
)

// condition evaluates the start of an IF, and returns the rest.
func (r *reader) condition(text string) (holds bool, rest string, err error) {
	options, text := cutSwitches(text)
	word, rest := cutWord(text)
	negated := among(word, "not")
	if negated {
		text = rest
		word, rest = cutWord(text)
	}
	if among(word, "exist") {
		name, rest := cutName(rest)
		path := r.locate(name)
		return (exists(path) || r.isBlank(path)) != negated, rest, nil
	}
	parts := comparison().FindStringSubmatch(text)
	if parts == nil {
		parts = comparisonInC().FindStringSubmatch(text)
	}
	if parts == nil || options.has("f") || isRegister(parts[1]) || isRegister(parts[3]) {
		return false, "", errOtherCondition
	}
	a, b := r.valueOf(parts[1]), r.valueOf(parts[3])
	if options.has("i") {
		a, b = strings.ToLower(a), strings.ToLower(b)
	}
	return compare(a, parts[2], b) != negated, parts[4], nil
}

func (r *reader) valueOf(operand string) string {
	if _, err := strconv.ParseInt(operand, 0, 64); err == nil || isQuoted(operand) {
		return wholeName(operand)
	}
	return r.variable(operand)
}

func compare(a, operator, b string) bool {
	order := strings.Compare(a, b)
	x, errA := strconv.ParseInt(a, 0, 64)
	if y, errB := strconv.ParseInt(b, 0, 64); errA == nil && errB == nil {
		order = cmp.Compare(x, y)
	}
	switch {
	case operator == "":
		return a != "" && a != "0"
	case order < 0:
		return among(operator, "< lss <= leq != neq")
	case order > 0:
		return among(operator, "> gtr >= geq != neq")
	}
	return among(operator, "== equ <= leq >= geq")
}
