package console

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"
)

var errNotFound = errors.New("FILE NOT FOUND")

// floppyCommands returns a command file from the floppy, or nil if it has none of that name.
func (c *Console) floppyCommands(name string) *source {
	text, err := c.readFloppy(name)
	if errors.Is(err, errNotFound) {
		return nil
	}
	s := must(newSource(name, must(text, err)))
	s.confined = true
	return s
}

// readFile looks for a command's file on the floppy, then on the host.
func (c *Console) readFile(r *request, limit int) ([]byte, error) {
	name := r.args[0].text
	data, err := c.readFloppy(name)
	if errors.Is(err, errNotFound) && !r.source.confined {
		return c.readHost(name, limit)
	}
	return data, err
}

func (c *Console) readFloppy(name string) ([]byte, error) {
	if c.floppy != nil && utf8.ValidString(name) && !strings.ContainsAny(name, `/\`) {
		if info, err := fs.Stat(c.floppy, name); err == nil && !info.IsDir() {
			return fs.ReadFile(c.floppy, name)
		}
	}
	return nil, fmt.Errorf("%w: %s", errNotFound, name)
}

func (c *Console) readHost(name string, limit int) ([]byte, error) {
	f, err := c.host.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s", errNotFound, name)
	} else if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
	}
	return data, err
}

func (c *Console) floppyFiles() ([]fs.DirEntry, error) {
	if c.floppy == nil {
		return nil, errors.New("there is no floppy; ATTACH FLOPPY loads one")
	}
	return fs.ReadDir(c.floppy, ".")
}

func (c *Console) directory(*request) {
	entries, err := c.floppyFiles()
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			c.sayf("\t%-10s %4d", entry.Name(), (info.Size()+511)/512)
		}
	}
	check(err)
}

// checkCreated refuses a command that could not create its file.
func (r *request) checkCreated(err error) {
	if errors.Is(err, fs.ErrExist) {
		panic(refusef("%s already exists (%s/FORCE replaces it)", r.args[0].text, upper(r.name)))
	}
	check(err)
}

func (c *Console) attach(r *request) {
	c.debug.Symbols.FilesChanged()
	check(c.host.Attach(upper(r.args[0].text), r.args[1].text))
}

func (c *Console) detach(r *request) { check(c.host.Detach(upper(r.args[0].text))) }
