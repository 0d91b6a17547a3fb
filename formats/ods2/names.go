package ods2

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Name says which files are meant. These all mean the same one:
//
//	[SYS0.SYSMGR]LOGIN.COM;3    dua0:<sys0.><sysmgr>login.com.3    /sys0/sysmgr/login.com;3
//
// With no version or ;0 it is the highest, ;-1 is the one before that, and ;* is all. In a
// name * matches any characters and % or ? one, and [SYS0...] is a directory with all those below it.
type Name struct {
	// Listing has the name mean what it does to DIRECTORY. Without a version it then means all of them,
	// and a wildcard also matches the directories that would otherwise give a file a second time.
	Listing bool

	text        string
	directories []string
	file        string // "" means the last directory itself
	version     string
	vmsStyle    bool
}

const (
	below     = "..."
	rootName  = "000000"
	wildcards = "*%?"
)

var (
	vmsName   = regexp.MustCompile(`^(?:[\w$]+:)?(?:[\[<]([^/]*)[\]>])?([^/\[\]<>:]*)$`)
	fileName  = regexp.MustCompile(`^([\w$*%?-]*)(\.[\w$*%?-]*)?(?:[;.](\*|-?\d{1,5})?)?$`)
	dirName   = regexp.MustCompile(`^([\w$*%?-]+)(?:\.DIR(?:[;.]1?)?)?$`)
	ownerName = regexp.MustCompile(`^([0-7]{1,3}),([0-7]{1,3})$`)
	// A rooted name has two pairs of brackets, which are joined.
	separators = strings.NewReplacer(below, "/"+below+"/", ".][", "/", ".><", "/", ".", "/")
)

// ParseName reads a name in VMS's style or UNIX's, in either case.
func ParseName(text string) (Name, error) {
	n, upper := Name{text: text}, strings.ToUpper(text)
	var directories string
	if m := vmsName.FindStringSubmatch(upper); m != nil && m[2] != upper {
		n.vmsStyle, directories, n.file = true, separators.Replace(m[1]), m[2]
		if owner := ownerName.FindStringSubmatch(m[1]); owner != nil { // [1,4] is [001004]
			directories = fmt.Sprintf("%03s%03s", owner[1], owner[2])
		}
	} else if directories, n.file = path.Split(path.Clean("/" + upper)); strings.HasSuffix(upper, "/") {
		directories, n.file = directories+n.file, ""
	}
	invalid := fmt.Errorf("%q is not a file's name on VMS; one is [DIR.SUB]NAME.TYPE;1 or /dir/sub/name.type", text)
	for name := range strings.FieldsFuncSeq(directories, func(r rune) bool { return r == '/' }) {
		if m := dirName.FindStringSubmatch(name); m != nil {
			name = m[1]
		} else if name != below {
			return n, invalid
		}
		if name != rootName { // which VMS allows after a rooted name too
			n.directories = append(n.directories, name)
		}
	}
	m := fileName.FindStringSubmatch(n.file)
	if m == nil || len(n.directories) > MaxDepth {
		return n, invalid
	}
	if n.file, n.version = m[1]+m[2], m[3]; n.file == "" && (n.version != "" || n.Wild()) {
		n.file = "*"
	}
	return n, nil
}

// Wild reports whether the name has wildcards, other than for the version.
func (n Name) Wild() bool {
	return strings.ContainsAny(strings.Join(n.directories, "")+n.file, wildcards) || slices.Contains(n.directories, below)
}

// Format returns a file's full name in the same style as n.
func (n Name) Format(f *File) string {
	if n.vmsStyle {
		return f.Spec()
	}
	return f.Path()
}

// Find returns the files that a name means, of which there is at least one unless there is an error.
// The text is as for ParseName.
func (v *Volume) Find(text string) ([]*File, error) {
	n, err := ParseName(text)
	if err != nil {
		return nil, err
	}
	return v.Match(n)
}

// Match is like Find. If damage may have hidden some of the files, the others are returned with the error.
func (v *Volume) Match(n Name) ([]*File, error) {
	s := search{found: []*File{v.root}}
	for _, name := range n.directories {
		s.descend(name)
	}
	if n.file != "" {
		s.choose(n)
	}
	if len(s.found) == 0 {
		s.damage = cmp.Or(s.damage, fmt.Errorf("%s: %w", n.text, fs.ErrNotExist))
	} else if !n.Wild() {
		s.damage = nil
	}
	return s.found, s.damage
}

// search holds the files that match the parts of a name so far.
type search struct {
	found  []*File
	damage error // the first
}

// collect returns a visitor that keeps some files.
func (s *search) collect(keep func(*File) bool) Visitor {
	return func(f *File, unread error) error {
		if s.damage = cmp.Or(s.damage, unread); f != nil && keep(f) {
			s.found = append(s.found, f)
		}
		return nil
	}
}

// descend replaces the directories found by those in them that match a name.
func (s *search) descend(name string) {
	from, seen := s.found, map[ID]bool{}
	s.found = nil
	// Each is taken once, or directories with two names would double the work at each level.
	keep := s.collect(func(f *File) bool {
		fresh := f.IsDir() && !seen[f.ID()] && (name == below || f.ID() != rootFile)
		seen[f.ID()] = true
		return fresh
	})
	w := walker{visit: keep, entered: map[ID]bool{}}
	for _, dir := range from { // keep returns no error
		if name == below {
			_ = keep(dir, nil)
			_ = w.walk(dir)
		} else {
			_ = dir.each(func(e entry, _ int) bool { return matches(name+directoryType, e.name) }, keep)
		}
	}
}

// choose replaces the directories found by the files in them that match a name.
func (s *search) choose(n Name) {
	from := s.found
	s.found = nil
	patterns := []string{n.file}
	if !strings.Contains(n.file, ".") {
		// SYSEXE is a directory if there is one. Otherwise the type is empty or, with a wildcard, any.
		if patterns = []string{n.file + directoryType, n.file + "."}; strings.ContainsAny(n.file, wildcards) {
			patterns = []string{n.file + ".*"}
		}
	}
	number, _ := strconv.Atoi(n.version) // none is 0
	all := n.version == "*" || n.version == "" && n.Listing
	keep := s.collect(func(f *File) bool {
		return n.Listing || !n.Wild() || !f.IsDir() || f.ID() != rootFile && !slices.Contains(n.directories, below)
	})
	for _, pattern := range patterns {
		for _, dir := range from {
			_ = dir.each(func(e entry, age int) bool {
				return matches(pattern, e.name) && (all || number > 0 && e.version == number || number <= 0 && age == -number)
			}, keep)
		}
		if len(s.found) > 0 {
			return
		}
	}
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(strings.ReplaceAll(pattern, "%", "?"), name) // ParseName lets no bad pattern through
	return ok
}
