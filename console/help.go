package console

import (
	_ "embed"
	"strings"
)

// helpText is a summary, then a section for each topic. A section opens with
// "== " and the keywords that lead to it.
//
//go:embed help.txt
var helpText string

func (c *Console) help(r *request) {
	sections := strings.Split(strings.ReplaceAll(helpText, "\r", ""), "\n== ")
	if len(r.args) == 0 {
		c.sayf("%s", strings.TrimRight(sections[0], "\n"))
		if text, err := c.readFloppy("CONSOL.HLP"); err == nil {
			if file, err := newSource("CONSOL.HLP", text); err == nil {
				c.sayf("\nFrom CONSOL.HLP on the floppy:\n%s", strings.Join(file.lines, "\n"))
			}
		}
		return
	}
	topic := r.args[0].text
	if cmd, ok := find(commands(), topic); ok {
		topic = cmd.name
	}
	for _, section := range sections[1:] {
		keywords, text, _ := strings.Cut(section, "\n")
		if indexOf(topic, strings.Fields(keywords)) >= 0 {
			c.sayf("%s", strings.TrimRight(text, "\n"))
			return
		}
	}
	panic(incorrect(topic, "there is no help on it; HELP lists the topics"))
}
