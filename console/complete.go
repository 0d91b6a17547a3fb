package console

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/internal/printable"
)

const maxCompletions = 200

// An operand is the kind of name that completion offers after a command.
type operand uint8

const (
	symbolName operand = iota
	commandName
	defaultName
	bootName
	driveName
	driveThenFile
	hostFileName
	anyFile
)

// Complete returns what the last word of a line could be.
func (c *Console) Complete(line string) []string {
	cut := strings.LastIndexAny(line, " \t@") + 1
	before, last := strings.Fields(line[:cut]), line[cut:]
	if len(before) == 0 {
		return matching(last, commandNames())
	}
	verb, _ := cutVerb(before[0])
	cmd, ok := find(commands(), verb)
	if !ok {
		return nil
	}
	found := c.completeArgument(cmd, before[1:], last)
	return found[:min(len(found), maxCompletions)]
}

// commandNames leaves out @, and the second spelling of INITIALIZE.
func commandNames() []string {
	return slices.DeleteFunc(names(commands()), func(name string) bool { return name == "@" || name == "INITIALISe" })
}

func (c *Console) completeArgument(cmd command, before []string, last string) []string {
	first := len(before) == 0
	if !first && cmd.options != nil {
		option, _ := find(cmd.options, before[0])
		return c.completeArgument(option, nil, last)
	}
	switch keywords := append(names(cmd.options), cmd.keywords...); {
	case first && keywords != nil:
		return matching(last, keywords)
	case first && cmd.operand == commandName:
		return matching(last, commandNames())
	case cmd.operand == defaultName:
		return matching(last, defaultKeywords)
	case cmd.operand == bootName:
		names := c.machine.LoadedDrives()
		for _, file := range c.floppyNames() {
			if name, ok := strings.CutSuffix(upper(file), "BOO.CMD"); ok {
				names = append(names, name)
			}
		}
		return matching(last, names)
	case cmd.operand == driveName, cmd.operand == driveThenFile && first:
		return matching(last, append(c.machine.LoadedDrives(), "FLOPPY"))
	case cmd.operand == anyFile:
		return append(matching(last, c.floppyNames()), c.hostNames(last)...)
	case cmd.operand == hostFileName, cmd.operand == driveThenFile:
		return c.hostNames(last)
	case last != "":
		defer c.debug.Symbols.Anticipate()()
		return c.debug.Symbols.Matching(last)
	}
	return nil
}

// matching returns the keywords that begin with prefix, in the prefix's case.
func matching[K ~string](prefix string, keywords []K) (found []string) {
	for _, keyword := range keywords {
		if k := upper(keyword); strings.HasPrefix(k, upper(prefix)) {
			found = append(found, pick(prefix == upper(prefix), k, strings.ToLower(k)))
		}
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
