package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/host/terminal"
	"github.com/vax11/vax11/mem"
)

// This file holds the types of the settings that are more than a string.

// oneOf is a setting with a few named values.
type oneOf[T ~string] struct {
	value   *T
	allowed []T
}

func choice[T ~string](value *T, allowed ...T) *oneOf[T] { return &oneOf[T]{value, allowed} }

func (o *oneOf[T]) String() string { return string(*o.value) }
func (o *oneOf[T]) Type() string   { return "string" }

func (o *oneOf[T]) Set(s string) error {
	value := T(strings.ToLower(s))
	if !slices.Contains(o.allowed, value) {
		return errors.New("it must be " + alternatives(o.choices()))
	}
	*o.value = value
	return nil
}

func (o *oneOf[T]) choices() (names []string) {
	for _, value := range o.allowed {
		names = append(names, string(value))
	}
	return names
}

// alternatives joins words as "a, b or c".
func alternatives(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// Size is a number of bytes.
type Size int

func (s Size) String() string {
	if s == 0 {
		return ""
	}
	return mem.FormatSize(int(s))
}

// Type implements pflag.Value.
func (*Size) Type() string { return "size" }

// Set reads a size of memory, such as 512K, 8M or "8 MB".
func (s *Size) Set(text string) error {
	n, ok := parseSize(text)
	if !ok || n < 1<<16 && !strings.ContainsAny(text, "KkMmGg") {
		return errors.New("write a whole number and its unit, such as 512K or 8M")
	}
	if err := mem.CheckSize(n); err != nil {
		return err
	}
	*s = Size(n)
	return nil
}

func parseSize(text string) (bytes int, ok bool) {
	number := strings.TrimRight(text, "BbiKkMmGg ")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text[len(number):])), "B"), "I")
	shift, known := map[string]int{"": 0, "K": 10, "M": 20, "G": 30}[unit]
	n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
	return int(n << shift), err == nil && known
}

// Key is a control character.
type Key byte

const controlP Key = 'P' & 0x1F

func (k Key) String() string { return "^" + string(rune(k)+'@') }

func (k Key) name() string { return "control-" + k.String()[1:] }

// Type implements pflag.Value.
func (*Key) Type() string { return "key" }

// Set reads ^E, ctrl-e, control-e, e, or the character itself.
func (k *Key) Set(text string) error {
	name := strings.ToUpper(text)
	for _, prefix := range []string{"^", "CONTROL-", "CONTROL+", "CTRL-", "CTRL+", "C-"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && len(rest) == 1 {
			name = rest
		}
	}
	if len(name) != 1 || name[0]&^0x5F != 0 || name[0]&0x1F == 0 {
		return errors.New("name a control key, such as ^E")
	}
	key := Key(name[0] & 0x1F)
	if strings.ContainsRune("\b\t\n\r\x03\x1b", rune(key)) {
		return fmt.Errorf("%v is needed for typing commands", key)
	}
	*k = key
	return nil
}

type date time.Time

func (*date) Type() string { return "time" }

func (d *date) String() string {
	if time.Time(*d).IsZero() {
		return ""
	}
	return time.Time(*d).Format(time.RFC3339)
}

func (d *date) Set(text string) error {
	t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1)))
	if err != nil {
		return errors.New("write a time in RFC 3339, such as 1986-06-01T12:00:00Z")
	}
	*d = date(t)
	return nil
}

// noMedium is the file name that leaves a drive empty.
const noMedium = "-"

// anyUnit is the Unit of a Medium that takes the next free drive.
const anyUnit = -1

// Medium is a pack, a reel or a floppy, and the drive that it is for.
type Medium struct {
	File               string
	ReadOnly, Writable bool
	Type               string // empty to judge by the file
	Unit               int
	Feet               int // the length of a reel, or 0 for an endless one
}

// The options that may follow each kind of file.
var (
	diskOptions   = []string{"ro", "type=", "unit="}
	tapeOptions   = []string{"ro", "rw", "type=", "unit=", "length="}
	floppyOptions = []string{"ro"}
)

// parseMedium reads a file name and its options. They are taken from the
// right, so that the name can hold commas.
func parseMedium(text string, options []string) (Medium, error) {
	m := Medium{File: text, Unit: anyUnit}
	for {
		comma := strings.LastIndexByte(m.File, ',')
		if comma < 0 || comma < len(m.File)-len(filepath.Base(m.File)) || exists(m.File) {
			break
		}
		if err := m.setOption(strings.TrimSpace(m.File[comma+1:]), options); err != nil {
			return m, err
		}
		m.File = m.File[:comma]
	}
	switch {
	case m.File == "":
		return m, errors.New("it names no file")
	case m.ReadOnly && m.Writable:
		return m, errors.New("ro and rw contradict each other")
	}
	return m, nil
}

func (m *Medium) setOption(option string, options []string) error {
	name, value, hasValue := strings.Cut(strings.ToLower(option), "=")
	if hasValue {
		name += "="
	}
	if !slices.Contains(options, name) {
		return fmt.Errorf("%q is not an option here: use %s", option, alternatives(options))
	}
	switch name {
	case "ro":
		m.ReadOnly = true
	case "rw":
		m.Writable = true
	case "type=":
		m.Type = value
	case "unit=":
		n, err := strconv.ParseUint(value, 10, 8)
		if err != nil {
			return fmt.Errorf("%q is not a unit number", value)
		}
		m.Unit = int(n)
	case "length=":
		n, err := strconv.ParseUint(strings.TrimSuffix(value, "ft"), 10, 16)
		if err != nil || n == 0 {
			return fmt.Errorf("%q is not a reel's length: give it in feet, such as length=2400", value)
		}
		m.Feet = int(n)
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// media is a repeatable setting.
type media struct {
	list    *[]Medium
	options []string
}

func (*media) String() string { return "" }
func (*media) Type() string   { return "stringArray" }

func (m *media) Set(text string) error {
	medium, err := parseMedium(text, m.options)
	if err == nil {
		*m.list = append(*m.list, medium)
	}
	return err
}

type endpoints []terminal.Endpoint

func (*endpoints) String() string { return "" }
func (*endpoints) Type() string   { return "stringArray" }

func (e *endpoints) Set(text string) error {
	endpoint, err := terminal.ParseEndpoint(text)
	if err == nil {
		*e = append(*e, endpoint)
	}
	return err
}

type floppy struct{ *Medium }

func (f *floppy) String() string { return f.File }
func (*floppy) Type() string     { return "string" }

func (f *floppy) Set(text string) (err error) {
	*f.Medium, err = parseMedium(text, floppyOptions)
	return err
}
