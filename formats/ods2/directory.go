package ods2

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// MaxDepth is how deep directories may nest. VMS itself stops at 8 below a root, and at 255 from version 7.2.
const MaxDepth = 256

// Errors in using a file as what it is not.
var (
	ErrNotDir = errors.New("not a directory")
	ErrIsDir  = errors.New("is a directory")
)

// entry is one version of a name.
type entry struct {
	name    string
	version int
	id      ID
}

// directory is what could be read of one: its entries by name, the highest version first.
type directory struct {
	entries []entry
	damage  error
}

var validName = regexp.MustCompile(`^[\w$-]*\.[\w$-]*$`)

func (f *File) directory() directory {
	if !f.IsDir() {
		return directory{damage: ErrNotDir}
	}
	d, known := f.volume.directories[f.ID()]
	if !known {
		d = f.readDirectory()
		slices.SortStableFunc(d.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.name, b.name), b.version-a.version) })
		f.volume.directories[f.ID()] = d
	}
	return d
}

func (f *File) readDirectory() (d directory) {
	data, err := f.Raw()
	if err != nil {
		return directory{damage: err}
	}
	if data.Size() > f.volume.imageBlocks*blockSize {
		return directory{damage: damaged("a directory is larger than the image")}
	}
	block := make([]byte, blockSize)
	for {
		n, err := io.ReadFull(data, block)
		if n == 0 {
			if !errors.Is(err, io.EOF) {
				d.damage = err
			}
			return d
		}
		d.damage = cmp.Or(d.damage, d.addBlock(f.volume, block[:n]))
	}
}

// addBlock decodes a block's records. Each has a name, and then as many of its versions as fit.
func (d *directory) addBlock(v *Volume, block []byte) (failure error) {
	const lengthAt, nameAt, versionSize = 5, 6, 2 + storedIDSize
	for len(block) >= 2 && le.Uint16(block) != endOfBlock {
		size := 2 + int(le.Uint16(block))
		if size <= nameAt || size > len(block) {
			return damaged("a directory has a record of the wrong size")
		}
		record, length := block[:size], int(block[lengthAt])
		block = block[size:]
		versionsAt := nameAt + length + length%2
		if versionsAt > size || (size-versionsAt)%versionSize != 0 {
			return damaged("a directory has a name of the wrong length")
		}
		name := string(record[nameAt:][:length])
		if !validName.MatchString(name) {
			failure = damaged("a directory has the name %q", name)
			continue
		}
		for version := range slices.Chunk(record[versionsAt:], versionSize) {
			d.entries = append(d.entries, entry{strings.ToUpper(name), int(le.Uint16(version)), v.id(decode[storedID](version[2:]))})
		}
	}
	return failure
}

// A Visitor is given each file that is found, or else the reason why one cannot be read.
// If it returns an error, the search ends with that.
type Visitor func(f *File, unread error) error

// each visits the entries of a directory that are wanted. age counts the higher versions of the name.
func (f *File) each(want func(e entry, age int) bool, visit Visitor) error {
	d, age := f.directory(), 0
	for i, e := range d.entries {
		if age++; i == 0 || d.entries[i-1].name != e.name {
			age = 0
		}
		if !want(e, age) {
			continue
		}
		child := &File{Name: e.name, Version: e.version, newest: age == 0, parent: f, volume: f.volume}
		var unread error
		if child.header, unread = f.volume.header(e.id); unread != nil {
			child, unread = nil, fmt.Errorf("%s: %w", child.Spec(), unread)
		}
		if err := visit(child, unread); err != nil {
			return err
		}
	}
	if d.damage != nil {
		return visit(nil, fmt.Errorf("%s: %w", f.Spec(), d.damage))
	}
	return nil
}

// Holds reports whether a directory has any version of a name, such as SYSEXE.DIR.
func (f *File) Holds(name string) bool {
	_, found := slices.BinarySearchFunc(f.directory().entries, name, func(e entry, name string) int { return cmp.Compare(e.name, name) })
	return found
}

// List visits all that a directory holds, by name and with the highest version first.
func (f *File) List(visit Visitor) error {
	return f.each(func(entry, int) bool { return true }, visit)
}

// Walk visits everything below a directory, and each directory before what it holds.
//
// A directory may have several names: [SYS0.SYSCOMMON] is [VMS$COMMON], and the root holds itself.
// It is entered only once, and by its own name if that is below f. The other names are visited last.
func (f *File) Walk(visit Visitor) error {
	w := walker{visit: visit, entered: map[ID]bool{}}
	return w.walk(f)
}

type walker struct {
	visit   Visitor
	entered map[ID]bool
	aliases []*File
}

func (w *walker) walk(top *File) error {
	err := w.enter(top)
	for ; len(w.aliases) > 0 && err == nil; w.aliases = w.aliases[1:] {
		err = w.visitAndEnter(w.aliases[0])
	}
	return err
}

func (w *walker) enter(dir *File) error {
	if w.entered[dir.ID()] {
		return nil
	}
	if len(dir.directories()) >= MaxDepth {
		return w.visit(nil, damaged("directories nest deeper than %d", MaxDepth))
	}
	w.entered[dir.ID()] = true
	return dir.List(func(f *File, unread error) error {
		if unread != nil || !f.IsDir() {
			return w.visit(f, unread)
		}
		// Early versions of VMS record no parent.
		if parent := f.volume.id(f.header.Parent); parent.number != 0 && parent != dir.ID() {
			w.aliases = append(w.aliases, f)
			return nil
		}
		return w.visitAndEnter(f)
	})
}

func (w *walker) visitAndEnter(dir *File) error {
	if err := w.visit(dir, nil); err != nil {
		return err
	}
	return w.enter(dir)
}
