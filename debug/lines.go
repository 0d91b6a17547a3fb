package debug

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/formats/debuginfo"
)

// info returns what -g recorded of a program, or nil. SYMBOLS says if that is damaged.
func (p Program) info() *debuginfo.Info {
	if p.File == nil {
		return nil
	}
	info, _ := p.Source()
	return info
}

// programAt returns the program whose code is at pc in the present process, or the zero Program.
func (s *Symbols) programAt(pc uint32) Program {
	for _, p := range s.Programs() {
		if p.InText(pc) && (s.anticipating || s.applies(p)) {
			return p
		}
	}
	return Program{}
}

// A SourceLine is a line of a program's source.
type SourceLine struct {
	debuginfo.Line
	Program Program
}

func (l SourceLine) String() string { return fmt.Sprintf("%s:%d", l.File.Name, l.Number) }

// LineAt returns the line that the code at pc was compiled from.
func (s *Symbols) LineAt(pc uint32) (SourceLine, bool) {
	p := s.programAt(pc)
	line, ok := p.info().LineAt(pc)
	return SourceLine{line, p}, ok
}

// ErrNoSource means that no program in use says anything of its source.
var ErrNoSource = errors.New("no program in use has lines of source; compile it with -g, and give it to SYMBOLS")

// whyNoSource returns an error unless some program has lines.
func (s *Symbols) whyNoSource() error {
	for _, p := range s.Programs() {
		if _, err := p.Source(); err != nil {
			return fmt.Errorf("%s: %w", p.Name, err)
		}
	}
	if !slices.ContainsFunc(s.Programs(), func(p Program) bool { return p.info() != nil }) {
		return s.unknown(ErrNoSource.Error())
	}
	return nil
}

// FindFile returns the first line with code of a file such as "trap.c" or "vax/trap.c".
func (s *Symbols) FindFile(name string) (SourceLine, error) { return s.FindLine(name + ":1") }

// FindLine returns the code for "file.c:120", "file.c:function" or "function". A
// line that has none stands for the next that does.
func (s *Symbols) FindLine(text string) (SourceLine, error) {
	name, where, inFile := strings.Cut(text, ":")
	for _, p := range s.Programs() {
		info := p.info()
		if !inFile {
			if f := info.ScopeAt(0).FunctionNamed(name); f != nil {
				if line, ok := info.LineAt(f.Low); ok {
					return SourceLine{line, p}, nil
				}
			}
		} else if files := info.FilesNamed(name); files != nil {
			line, err := findInFiles(info, files, name, where)
			return SourceLine{line, p}, err
		}
	}
	if err := s.whyNoSource(); err != nil {
		return SourceLine{}, err
	} else if inFile {
		return SourceLine{}, fmt.Errorf("no code that was compiled with -g comes from a file %s", name)
	}
	return SourceLine{}, fmt.Errorf("no function %s was compiled with -g", name)
}

func findInFiles(info *debuginfo.Info, files []*debuginfo.File, name, where string) (debuginfo.Line, error) {
	if exact := slices.DeleteFunc(slices.Clone(files), func(f *debuginfo.File) bool { return f.Name != name }); len(exact) > 0 {
		files = exact
	}
	for _, f := range files {
		if f.Path() != files[0].Path() {
			return debuginfo.Line{}, fmt.Errorf("%s may be %s or %s; give more of its path", name, files[0].Path(), f.Path())
		}
	}
	if number, err := strconv.Atoi(where); err == nil {
		if line, ok := info.FindLine(files, max(number, 1)); ok {
			return line, nil
		}
		return debuginfo.Line{}, fmt.Errorf("%s has no code at line %d or after it", name, number)
	}
	for _, f := range info.Functions {
		if line, ok := info.LineAt(f.Low); ok && f.Name == where && slices.Contains(files, line.File) {
			return line, nil
		}
	}
	return debuginfo.Line{}, fmt.Errorf("%s is neither a decimal line number nor a function in %s", where, name)
}
