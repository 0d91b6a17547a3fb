package console

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vax11/vax11/debug"
)

// This file is the commands that follow DO in a BREAK or a WATCH.

var (
	withCommands = regexp.MustCompile(`(?is)^(\s*(?:BRE|WAT)(?:[^!"]|!=)*?)\sDO(\s.*|".*|)$`)
	oneCommand   = regexp.MustCompile(`(?s)(?:[^;"]|"(?:[^"\\]|\\.)*"|")+`)
	allQuoted    = regexp.MustCompile(quotedWord.String() + `\s*(!.*)?$`)
)

// cutCommands takes "DO command; command" from the end of a line. They may be in quotes.
func cutCommands(line string) (rest string, commands []string) {
	m := withCommands.FindStringSubmatch(line)
	if m == nil || len(line) > MaxLine || len(strings.Fields(m[1])) < 2 { // "BREAK do" names a routine
		return line, nil
	}
	text := strings.TrimSpace(m[2])
	if allQuoted.MatchString(text) {
		quoted := quotedWord.FindString(text)
		text = strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
	}
	for _, command := range oneCommand.FindAllString(text, -1) {
		if withCommands.MatchString(command) {
			panic(incorrect(command, "the commands after DO may not have a DO of their own; put it in a file, for @"))
		}
		if must(parse(command)) != nil {
			commands = append(commands, strings.TrimSpace(command))
		}
	}
	if commands == nil {
		panic(incomplete(line, "commands must follow DO"))
	}
	return m[1], commands
}

func isContinue(line string) bool { return abbreviates(plainWord.FindString(line), "Continue") }

// stopAt reports the points at which the processor has stopped, and begins their commands.
// If those all end in CONTINUE it has not halted for long, and no more is said.
func (c *Console) stopAt(hits []debug.Hit, note string) {
	actions := &source{name: "DO", atPoint: true}
	passing := len(hits) > 0 && !c.waiting().busy // and not in the middle of a step
	for _, h := range hits {
		lines := h.Point.Commands
		end := slices.IndexFunc(lines, isContinue)
		if passing = passing && end >= 0 && !c.debug.InPast(); end >= 0 {
			lines = lines[:end]
		}
		actions.lines, actions.confined = append(actions.lines, lines...), actions.confined || h.Point.Confined
	}
	if passing {
		c.terminal.release()
		c.sayf("%s", strings.TrimSuffix(c.describeHits(hits), "\n"))
		withProgram := c.terminal.withProgram
		actions.finish = func() {
			if !c.Running() {
				c.runOn()
				c.terminal.withProgram = withProgram
			}
		}
	} else {
		c.halt(c.describeHits(hits) + note)
		c.showNext()
	}
	if actions.lines != nil || passing {
		// What is left of the last point's commands is dropped, or a STEP among them could pile them up for ever.
		if i := slices.IndexFunc(c.sources, func(s *source) bool { return s.atPoint }); i >= 0 {
			c.sources = c.sources[:i]
		}
		c.sources = append(c.sources, actions)
	}
}
