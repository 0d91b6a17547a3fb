package console

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/internal/printable"
)

const maxCompletions = 200

// Complete returns what the last word of a line could be.
func (c *Console) Complete(line string) []string {
	cut := strings.LastIndexAny(line, " \t@") + 1
	before, last := strings.Fields(line[:cut]), line[cut:]
	var found []string
	if len(before) == 0 {
		found = matching(last, commandNames())
	} else {
		verb, _ := cutVerb(before[0])
		if cmd, err := findCommand(verb); err == nil {
			found = c.completeArgument(strings.ToUpper(cmd.name), before[1:], last)
		}
	}
	return found[:min(len(found), maxCompletions)]
}

func commandNames() (names []string) {
	for _, cmd := range commands() {
		if cmd.name != "@" && cmd.name != "INITIALISe" {
			names = append(names, cmd.name)
		}
	}
	return names
}

func (c *Console) completeArgument(verb string, before []string, last string) []string {
	after := func(keyword string) bool { return len(before) > 0 && abbreviates(before[0], keyword) }
	first := map[string][]string{
		"SET": setKeywords, "SHOW": showKeywords, "CLEAR": clearKeywords, "INJECT": faultKeywords,
		"HELP": commandNames(), "REPEAT": commandNames(), "HISTORY": switchKeywords, "WAIT": {"Done"},
	}[verb]
	switch {
	case len(before) == 0 && first != nil:
		return matching(last, first)
	case verb == "SET" && after("Default"):
		return matching(last, defaultKeywords)
	case verb == "SET" && after("MODe"):
		return matching(last, modeKeywords)
	case verb == "SET" && after("REStart"):
		return matching(last, switchKeywords)
	case verb == "BOOT":
		names := c.machine.LoadedDrives()
		for _, file := range c.floppyNames() {
			if name, ok := strings.CutSuffix(strings.ToUpper(file), "BOO.CMD"); ok {
				names = append(names, name)
			}
		}
		return matching(last, names)
	case verb == "DETACH", verb == "ATTACH" && len(before) == 0:
		return matching(last, append(c.machine.LoadedDrives(), "FLOPPY"))
	case verb == "@", verb == "LOAD":
		return append(matching(last, c.floppyNames()), c.hostNames(last)...)
	case slices.Contains([]string{"ATTACH", "SAVE", "SYMBOLS", "TRACE"}, verb):
		return c.hostNames(last)
	case last != "":
		defer c.debug.Symbols.Anticipate()()
		return c.debug.Symbols.Matching(last)
	}
	return nil
}

// matching returns the keywords that begin with prefix, in the prefix's case.
func matching(prefix string, keywords []string) (found []string) {
	for _, k := range keywords {
		if k = strings.ToUpper(k); !strings.HasPrefix(k, strings.ToUpper(prefix)) {
			continue
		}
		if prefix != strings.ToUpper(prefix) {
			k = strings.ToLower(k)
		}
		found = append(found, k)
	}
	slices.Sort(found)
	return found
}

func (c *Console) floppyNames() (names []string) {
	entries, _ := c.floppyFiles() // what cannot be listed is not offered
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (c *Console) hostNames(prefix string) (names []string) {
	dir, base := filepath.Split(prefix)
	entries, _ := c.host.ReadDir(dir + ".")
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, base) || base == "" && name[0] == '.' || printable.Text(name) != name {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		names = append(names, dir+name)
	}
	return names
}
