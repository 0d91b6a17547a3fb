// Package catalog knows some systems by name, and installs them.
//
// A system is a data file. It says where the files of a distribution tape are,
// what machine the system runs on, and what an operator would type to install
// it. The installing is done by the distribution's own programs.
package catalog

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/printable"
)

// System is an entry in the catalog.
type System struct {
	Name string `toml:"-"` // the name of its file, without .toml
	// Origin, in a clone, is the system whose tape it was installed from.
	Origin   string
	Summary  string
	Greeting string
	// Source is the URL of the folder that the files are downloaded from.
	Source string
	// Failure is a regular expression for output that means the installation has gone wrong.
	Failure string
	// Machine is the settings for its machine.toml. Its disks start blank.
	Machine host.Settings
	Files   []File `toml:"file"`
	Steps   []Step `toml:"step"`

	text []byte // of its file
}

// tapeName returns the name under which the files of the system's tape are kept.
func (s *System) tapeName() string { return cmp.Or(s.Origin, s.Name) }

// File is one file of the distribution tape.
type File struct {
	Name    string
	Record  int      // bytes; by default tar's 10240
	Records int      // how many it fills, if that is to be checked
	SHA256  []string // it must have one of these, if there are any
	// Optional, if set, lets the installation go on without the file, and says what will then be
	// missing.
	Optional string
	// Folder, if set, means that the file is a tar archive of that folder. On the tape its names are
	// relative to the folder, however the archive was made.
	Folder string
}

// Step is one run of the machine, from the >>> prompt, with the tape in the default drive.
type Step struct {
	Doing string
	// Needs lists optional files, without which the step is left out. One that
	// has a Folder may be followed by something that it must hold: "usr.tar.gz/include".
	Needs  string
	Script string
}

// Catalog is the systems, and how to get their files.
type Catalog struct {
	// Media is a folder to look in before downloading.
	Media   string
	Offline bool
	// NoVerify accepts files whose checksums or lengths are not the catalog's.
	NoVerify bool
	// Messages takes progress and notes for the user.
	Messages io.Writer
}

func (c *Catalog) notef(format string, args ...any) {
	fmt.Fprintln(c.Messages, "vax11:", printable.Text(fmt.Sprintf(format, args...)))
}

//go:embed systems/*.toml
var builtIn embed.FS

// maxEntry is the limit on a system's file.
const maxEntry = 1 << 20

const byteOrderMark = "\uFEFF"

// A name is used in paths and addresses, so it is kept plain.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._+-]*$`)

// location is where a system's file is.
type location struct {
	folder    fs.FS
	dir, file string // dir names the folder in messages
}

// entries finds each system's file, by name. Clones and the user's own, in the data
// folder, take the place of the built-in ones.
func entries() map[string]location {
	found := map[string]location{}
	add := func(folder fs.FS, dir string) {
		files, _ := fs.Glob(folder, "*.toml") // only a bad pattern is an error
		for _, file := range files {
			if name := strings.TrimSuffix(file, ".toml"); plainName.MatchString(name) {
				found[strings.ToLower(name)] = location{folder, dir, file}
			}
		}
	}
	ours, _ := fs.Sub(builtIn, "systems")
	add(ours, "")
	if data, err := image.DataDir(); err == nil {
		systems := filepath.Join(data, systemsFolder)
		clones, _ := os.ReadDir(systems) // there may be none
		for _, clone := range clones {
			if dir := filepath.Join(systems, clone.Name()); plainName.MatchString(clone.Name()) && exists(filepath.Join(dir, entryFile)) {
				found[strings.ToLower(clone.Name())] = location{os.DirFS(dir), dir, entryFile}
			}
		}
		dir := filepath.Join(data, "catalog")
		add(os.DirFS(dir), dir)
	}
	return found
}

func (e location) load(name string) (*System, error) {
	if info, err := fs.Stat(e.folder, e.file); err == nil && info.Size() > maxEntry {
		return nil, fmt.Errorf("longer than the limit of %d bytes", maxEntry)
	}
	text, err := fs.ReadFile(e.folder, e.file)
	if err != nil {
		return nil, err
	}
	return parse(name, text)
}

// Names lists the systems, the demonstration included.
func Names() []string {
	return append(slices.DeleteFunc(slices.Sorted(maps.Keys(entries())), func(name string) bool { return name == Demo }), Demo)
}

// Has reports whether the catalog has a system of that name, in any case.
func Has(name string) bool { return slices.Contains(Names(), strings.ToLower(name)) }

// Find returns a system by name, in any case.
func Find(name string) (*System, error) {
	lower := strings.ToLower(name)
	if lower == Demo {
		return demoSystem(), nil
	}
	e, ok := entries()[lower]
	if !ok {
		return nil, fmt.Errorf("no system %q; the catalog has %s", name, strings.Join(Names(), ", "))
	}
	s, err := e.load(lower)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(e.dir, e.file), err)
	}
	return s, nil
}

func parse(name string, text []byte) (*System, error) {
	s := &System{Name: name, text: text}
	err := toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte(byteOrderMark)))).DisallowUnknownFields().Decode(s)
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		return nil, fmt.Errorf("line %d: %w", line, at)
	} else if err != nil {
		return nil, err
	}
	return s, s.check()
}

func (s *System) check() error {
	if _, err := regexp.Compile(s.Failure); err != nil {
		return fmt.Errorf("failure: %w", err)
	}
	if !plainName.MatchString(s.tapeName()) {
		return fmt.Errorf("origin %q: a name is letters, digits and ._+-", s.Origin)
	}
	if _, err := s.disks(); err != nil {
		return err
	}
	for i, f := range s.Files {
		if !plainName.MatchString(f.Name) {
			return fmt.Errorf("file %q: a name is letters, digits and ._+-", f.Name)
		}
		if f.Folder != cleanName(f.Folder) {
			return fmt.Errorf("folder %q: write it as in \"usr\" or \"usr/src\"", f.Folder)
		}
		if f.Record == 0 {
			s.Files[i].Record = tape.TarRecord
		}
	}
	for _, step := range s.Steps {
		for need := range strings.FieldsSeq(step.Needs) {
			switch i, member := s.parseNeed(need); {
			case i < 0:
				return fmt.Errorf("a step needs %q, which is not one of the files", need)
			case member != "" && s.Files[i].Folder == "":
				return fmt.Errorf("a step needs %q, but that file has no folder", need)
			}
		}
	}
	if len(s.Steps) == 0 && s.Origin != Demo {
		return errors.New("it has no [[step]]")
	}
	return nil
}

// parseNeed splits one of a step's Needs into the index of a file, or -1, and a member that it must
// hold.
func (s *System) parseNeed(need string) (file int, member string) {
	name, member, _ := strings.Cut(need, "/")
	return slices.IndexFunc(s.Files, func(f File) bool { return f.Name == name }), member
}

// disks returns the machine's disks, named as they are in the system's folder.
func (s *System) disks() ([]host.Medium, error) {
	config := host.NewConfig()
	if err := config.Underlay(s.Machine, "."); err != nil {
		return nil, fmt.Errorf("machine: %w", err)
	}
	if len(config.Disks) == 0 {
		return nil, errors.New("its [machine] has no disk")
	}
	for _, d := range config.Disks {
		if !plainName.MatchString(d.File) {
			return nil, fmt.Errorf("disk %q: a name is letters, digits and ._+-", d.File)
		}
	}
	return config.Disks, nil
}
