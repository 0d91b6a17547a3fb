package cputest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/asm"
)

// A Case is one run of a few instructions, and what it should change.
type Case struct {
	Name       string // with its file and line
	UnlikeSIMH string // why the peer's result differs, if it does

	program     *asm.Program
	given, want []string
}

// A draft is a case as it is written, before it is multiplied by its try lines.
type draft struct {
	Case
	line   int
	source strings.Builder
	tries  []Case
}

// itemSyntax matches an item or the arrow; a # outside a string starts a comment.
var itemSyntax = regexp.MustCompile(`#.*|(?:"(?:\\.|[^"\\])*"|[^\s"])+`)

func splitItems(text string) []string {
	return slices.DeleteFunc(itemSyntax.FindAllString(text, -1), func(s string) bool { return s[0] == '#' })
}

// Parse reads a file of cases.
func Parse(file, text string) (cases []*Case, err error) {
	drafts := []*draft{{}} // the first holds what comes before any case
	for i, line := range strings.Split(text, "\n") {
		d, where := drafts[len(drafts)-1], fmt.Sprintf("%s:%d", file, i+1)
		word, rest, _ := strings.Cut(strings.TrimSuffix(line, "\r"), " ")
		switch items := splitItems(rest); word {
		case "case":
			drafts = append(drafts, &draft{line: i + 1, Case: Case{Name: where + " " + rest, given: slices.Clone(drafts[0].given)}})
		case "given":
			d.given = append(d.given, items...)
		case "want":
			d.want = append(d.want, items...)
		case "unlike-simh":
			d.UnlikeSIMH = rest
		case "try":
			arrow := slices.Index(items, "->")
			if arrow < 0 {
				return nil, fmt.Errorf("%s: try has no ->", where)
			}
			_, name, _ := strings.Cut(d.Name, " ")
			d.tries = append(d.tries, Case{Name: where + " " + name, UnlikeSIMH: d.UnlikeSIMH, given: items[:arrow], want: items[arrow+1:]})
		default:
			if len(drafts) == 1 && len(splitItems(line)) > 0 {
				return nil, fmt.Errorf("%s: code before the first case", where)
			}
			d.source.WriteString(line)
		}
		drafts[len(drafts)-1].source.WriteByte('\n')
	}
	for _, d := range drafts[1:] {
		if cases, err = d.finish(file, cases); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

func (d *draft) finish(file string, cases []*Case) ([]*Case, error) {
	source := strings.Repeat("\n", d.line-1) + d.source.String() + "end:\n"
	program, err := asm.Assemble(file, []byte(source), asm.Options{Origin: CodeAddr, Symbols: Symbols()})
	if err != nil {
		return nil, err
	}
	if d.tries == nil {
		d.tries = []Case{{Name: d.Name, UnlikeSIMH: d.UnlikeSIMH}}
	}
	for _, c := range d.tries {
		c.program = program
		c.given, c.want = slices.Concat(d.given, c.given), slices.Concat([]string{"pc=end"}, d.want, c.want)
		cases = append(cases, &c)
	}
	return cases, nil
}

// Start returns the machine before the run.
func (c *Case) Start() (*State, error) {
	s := NewState()
	copy(s.Memory[CodeAddr:], c.program.Image)
	return s, (&editor{program: c.program, state: s}).apply(c.given)
}

// Check compares the machine as it halted with what the case wants, and
// describes the differences. It unwinds got.
func (c *Case) Check(got *State) ([]string, error) {
	want, err := c.Start()
	if err != nil {
		return nil, err
	}
	// The frame may lie over memory that the case changed, so find that first.
	expected := want.Clone()
	if err := (&editor{c.program, expected, got}).apply(c.want); err != nil {
		return nil, err
	}
	got.Unwind(expected.Memory, expected.Took != nil)

	want.Handler = got.Handler
	err = (&editor{c.program, want, got}).apply(c.want)
	return Diff(got, want), err
}
