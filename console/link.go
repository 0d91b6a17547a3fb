package console

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/vax11/vax11/devices/rx01"
)

// LINK keeps its lines in the last ten sectors of track 0, which RT-11 leaves alone.
const (
	linkSize   = 10 * rx01.SectorSize
	linkOffset = rx01.Sectors*rx01.SectorSize - linkSize
	linkHeader = "! LINK\n"
)

func (c *Console) link(r *request) {
	s := r.source
	if s.typed {
		c.linking, c.linked, c.linkTrusted = true, nil, true
		return
	}
	// In a file, the lines up to a control-C are what an operator would have typed.
	lines := s.lines[s.next:]
	end := slices.IndexFunc(lines, func(line string) bool {
		line = strings.TrimSpace(line)
		return line == "\x03" || strings.EqualFold(line, "^C")
	})
	if end < 0 {
		panic(incomplete(r.line, "a line that says ^C must end what is recorded"))
	}
	if len(linkText(lines[:end])) > linkSize {
		check(errLinkFull)
	}
	c.linked, c.linkTrusted, s.next = lines[:end], !s.confined, s.next+end+1
	c.endLink()
}

var errLinkFull = errors.New("LINK's ten sectors are full")

func linkText(lines []string) []byte { return []byte(linkHeader + strings.Join(lines, "\n")) }

// record keeps a line for PERFORM, if it is a valid command.
func (c *Console) record(line string) {
	r, err := parse(line)
	if lines := append(c.linked, strings.TrimSpace(line)); err == nil && len(linkText(lines)) > linkSize {
		err = errLinkFull
	} else if err == nil && r != nil {
		c.linked = lines
	}
	if err != nil {
		c.sayf("?%v", err)
	}
}

func (c *Console) endLink() {
	c.linking = false
	if len(c.linked) == 0 {
		return
	}
	if c.floppy == nil || c.floppy.ReadOnly() {
		c.sayf("\t(NO WRITABLE FLOPPY: THE LINES LAST FOR THIS RUN ONLY)")
		return
	}
	sectors := make([]byte, linkSize)
	copy(sectors, linkText(c.linked))
	if _, err := c.floppy.WriteAt(sectors, linkOffset); err != nil {
		c.sayf("?%v", err)
	}
}

func (c *Console) perform(r *request) {
	lines := c.linked
	confined := len(lines) == 0 || !c.linkTrusted || r.source.confined
	if len(lines) == 0 && c.floppy != nil {
		sectors := make([]byte, linkSize)
		must(c.floppy.ReadAt(sectors, linkOffset))
		if text, ok := bytes.CutPrefix(sectors, []byte(linkHeader)); ok {
			lines = strings.Split(strings.TrimRight(string(text), "\x00"), "\n")
		}
	}
	if len(lines) == 0 {
		panic(refusef("LINK has recorded nothing to PERFORM"))
	}
	c.call(&source{name: "LINK", lines: lines, echo: true, confined: confined})
}
