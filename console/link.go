package console

import (
	"bytes"
	"errors"
	"strings"

	"github.com/vax11/vax11/devices/rx01"
)

// LINK keeps its lines in the last ten sectors of track 0, which RT-11 leaves alone.
const (
	linkSize   = 10 * rx01.SectorSize
	linkOffset = rx01.Sectors*rx01.SectorSize - linkSize
	linkHeader = "! LINK\n"
)

func (c *Console) link(r *request) error {
	if !r.source.typed {
		// What follows in the file is what an operator would have typed.
		s := r.source
		lines := s.lines[s.next:]
		for i, line := range lines {
			if line = strings.TrimSpace(line); line == "\x03" || strings.EqualFold(line, "^C") {
				if len(linkText(lines[:i])) > linkSize {
					return errLinkFull
				}
				c.linked, c.linkTrusted, s.next = lines[:i], !s.confined, s.next+i+1
				c.endLink()
				return nil
			}
		}
		return incomplete(r.line, "a line that says ^C must end what is recorded")
	}
	c.linking, c.linked, c.linkTrusted = true, nil, true
	return nil
}

var errLinkFull = errors.New("LINK's ten sectors are full")

func linkText(lines []string) []byte { return []byte(linkHeader + strings.Join(lines, "\n")) }

// record keeps a line if it is a command, and is not run until PERFORM.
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

func (c *Console) perform(r *request) error {
	lines := c.linked
	confined := len(lines) == 0 || !c.linkTrusted || r.source.confined
	if len(lines) == 0 && c.floppy != nil {
		sectors := make([]byte, linkSize)
		if _, err := c.floppy.ReadAt(sectors, linkOffset); err != nil {
			return err
		}
		if text, ok := bytes.CutPrefix(sectors, []byte(linkHeader)); ok {
			lines = strings.Split(strings.TrimRight(string(text), "\x00"), "\n")
		}
	}
	if len(lines) == 0 {
		return errors.New("LINK has recorded nothing to PERFORM")
	}
	return c.call(&source{name: "LINK", lines: lines, echo: true, confined: confined})
}
