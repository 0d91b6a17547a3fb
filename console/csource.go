package console

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
)

// This file finds the text of a program's source files.

const (
	// MaxSourceFile is the size of the largest that is read.
	MaxSourceFile = 8 << 20
	maxPathParts  = 16 // that are tried of a file's name
)

// kernelFolders are where UNIX keeps its kernel's sources.
var kernelFolders = []string{"/sys", "/usr/src/sys", "/usr/sys"}

// guestName matches the drive or partition in a name such as RP0G:/me/a.out.
var guestName = regexp.MustCompile(`^[A-Za-z]{2}\d+[A-Za-z]?:`)

// sourcesCommand is SOURCES, which names more folders to search.
func (c *Console) sourcesCommand(r *request) {
	for _, w := range slices.Backward(r.args) {
		c.view.folders = slices.DeleteFunc(c.view.folders, func(old string) bool { return old == w.text })
		c.view.folders = slices.Insert(c.view.folders, 0, w.text)
	}
	c.sayf("\tSOURCES ARE SOUGHT %sBESIDE THE PROGRAM", pick(c.view.folders == nil, "", "IN "+strings.Join(c.view.folders, ", ")+" AND "))
}

// A sourcePlace is a name to try, on the guest's disks or on the host.
type sourcePlace struct {
	name    string
	onGuest bool
}

// placesFor lists where a line's file may be, the likeliest first.
func (c *Console) placesFor(line debug.SourceLine) (places []sourcePlace) {
	add := func(folder, name string, onGuest bool) {
		drive := guestName.FindString(folder)
		p := sourcePlace{drive + path.Join(filepath.ToSlash(folder[len(drive):]), name), onGuest}
		if (onGuest || drive == "") && !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	// In a folder, ../sys/tty.c may be sys/tty.c or tty.c. Those never lead out of it.
	parts := strings.Split(path.Clean("/" + line.File.Path())[1:], "/")
	within := func(folder string, onGuest bool) {
		for i := max(0, len(parts)-maxPathParts); i < len(parts); i++ {
			add(folder, path.Join(parts[i:]...), onGuest)
		}
	}
	for _, folder := range c.view.folders {
		within(folder, false)
		add(folder, line.File.Name, true)
		within(folder, true)
	}
	// A program on the guest's disk is not trusted to name the host's files.
	program := line.Program.Name
	onGuest := guestName.MatchString(program)
	beside := pick(onGuest, path.Dir(program)+"/", filepath.Dir(program))
	add(beside, line.File.Name, onGuest)
	if whole := line.File.Path(); path.IsAbs(whole) {
		add("", whole, onGuest)
		add("", whole, true)
	}
	within(beside, onGuest)
	if line.Program.TextAddr >= mmu.SystemBase {
		for _, folder := range kernelFolders {
			within(folder, true)
		}
	}
	within(".", false)
	return places
}

// readSource returns the lines of a line's file.
func (c *Console) readSource(line debug.SourceLine) ([]string, error) {
	for _, p := range c.placesFor(line) {
		var data []byte
		if p.onGuest {
			_, data = c.guests.ReadFile(c.restart.lastBoot.Options.Unit, p.name)
		} else if c.isHostFile(p.name) {
			var err error
			if data, err = c.readHost(p.name, MaxSourceFile); err != nil {
				return nil, err
			}
		}
		if data != nil {
			text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n", "\n")
			if !strings.Contains(text, "\n") {
				text = strings.ReplaceAll(text, "\r", "\n")
			}
			return strings.Split(strings.TrimSuffix(text, "\n"), "\n"), nil
		}
	}
	return nil, fmt.Errorf("%s cannot be found; SOURCES FOLDER says where to look", line.File.Name)
}

// isHostFile keeps us from opening a pipe or a terminal, which could wait for ever.
func (c *Console) isHostFile(name string) bool {
	entries, _ := c.host.ReadDir(path.Dir(name)) // what cannot be listed is passed over
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() == path.Base(name) && e.Type()&^fs.ModeSymlink == 0
	})
}
