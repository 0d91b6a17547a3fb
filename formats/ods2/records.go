package ods2

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
)

// Most of VMS's text is stored as counted records with no newlines in them. The file's attributes say what a
// printer does between one record and the next, which is called carriage control.

type organisation uint8

const (
	sequential organisation = iota
	relative
	indexed
)

type recordFormat uint8

const (
	undefined recordFormat = iota
	fixed
	variable
	controlled // variable, after a few bytes of control
	stream     // lines end with CR LF
	streamLF
	streamCR
)

// The bits of a layout's Attributes.
const (
	fortranControl = 1 << iota // a record's first character gives the control
	impliedControl             // a record is a line
	printControl               // the control bytes give it
	noSpan                     // no record crosses from one block to the next

	anyControl = fortranControl | impliedControl | printControl
)

// endOfBlock is in place of a record's length when the next record is in the next block.
const endOfBlock = 0xFFFF

func (l layout) organisation() organisation { return organisation(l.Type >> 4) }
func (l layout) format() recordFormat       { return recordFormat(l.Type & 0xF) }
func (l layout) fixedSize() int             { return int(cmp.Or(l.MaxRecord, l.RecordSize)) }

// Format names the way that the file is divided into records, much as SET FILE/ATTRIBUTES does.
func (f *File) Format() string {
	names := [...]string{"udf", "fix", "var", "vfc", "stm", "stmlf", "stmcr"}
	switch l := f.header.Layout; {
	case f.IsDir():
		return "directory"
	case l.organisation() == relative:
		return "relative"
	case l.organisation() == indexed:
		return "indexed"
	case l.organisation() != sequential || int(l.format()) >= len(names):
		return "unknown"
	case l.format() == fixed:
		return fmt.Sprintf("fix:%d", l.fixedSize())
	default:
		return names[l.format()]
	}
}

// Copy writes the file as a user of UNIX would expect it. Text becomes lines that end with
// a newline. Anything else, such as a program, an object file or an indexed file, is written as it is stored.
func (f *File) Copy(w io.Writer) error {
	if f.IsDir() {
		return ErrIsDir
	}
	data, err := f.Raw()
	if err != nil {
		return err
	}
	l, out := f.header.Layout, bufio.NewWriter(w)
	switch {
	case !l.holdsText(data):
		_, err = out.ReadFrom(data)
	case l.format() == stream:
		err = copyStream(out, data, "\r\n")
	case l.format() == streamCR:
		err = copyStream(out, data, "\r")
	default:
		p := printer{out: out}
		err = l.eachRecord(data, func(record []byte) error { return p.print(l, record) })
		p.finish()
	}
	return cmp.Or(err, out.Flush())
}

// holdsText reports whether the file is text that needs converting.
func (l layout) holdsText(data *io.SectionReader) bool {
	if l.organisation() != sequential {
		return false
	}
	hasControl := l.Attributes&anyControl != 0
	switch l.format() {
	case stream, streamCR:
		return true
	case variable, controlled: // RUNOFF's output has its own control, and an object file has none
		return hasControl || l.looksLikeText(data)
	case fixed: // a program that has been through a network often has control
		return hasControl && l.fixedSize() > 0 && l.looksLikeText(data)
	}
	return false
}

// looksLikeText looks at the first few records.
func (l layout) looksLikeText(data *io.SectionReader) bool {
	const sample = 4096
	seen, text := 0, true
	err := l.eachRecord(io.NewSectionReader(data, 0, data.Size()), func(record []byte) error {
		_, line := l.split(record)
		for _, c := range line {
			text = text && (c >= ' ' || c >= '\a' && c <= '\r' || c == '\x1b')
		}
		if seen += 2 + len(record); seen > sample || !text {
			return io.EOF
		}
		return nil
	})
	return text && (err == nil || errors.Is(err, io.EOF))
}

// copyStream replaces each line's end by a newline.
func copyStream(out *bufio.Writer, data io.Reader, end string) error {
	for in := bufio.NewReader(data); ; {
		next, err := in.Peek(len(end))
		if len(next) == 0 {
			return ignoreEOF(err)
		}
		c, n := next[0], 1
		if string(next) == end {
			c, n = '\n', len(end)
		}
		_, _ = in.Discard(n) // they have been peeked
		if err := out.WriteByte(c); err != nil {
			return err
		}
	}
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// eachRecord reads a file of fixed or counted records. Each begins at an even offset.
func (l layout) eachRecord(data *io.SectionReader, do func(record []byte) error) error {
	in := bufio.NewReaderSize(data, 1<<16)
	var offset int64
	skip := func(n int) {
		_, _ = in.Discard(n) // the last record may lack its padding
		offset += int64(n)
	}
	for offset < data.Size() {
		size, left := l.fixedSize(), blockSize-int(offset%blockSize)
		if l.format() != fixed {
			count, err := in.Peek(2)
			if err != nil {
				return ignoreEOF(err)
			}
			if size = int(le.Uint16(count)); size == endOfBlock {
				skip(left)
				continue
			}
			skip(2)
		} else if l.Attributes&noSpan != 0 && size > left && size <= blockSize {
			skip(left)
			continue
		}
		record, err := in.Peek(size)
		if errors.Is(err, io.EOF) && l.format() != fixed {
			return damaged("the last record is cut short")
		}
		if err := cmp.Or(ignoreEOF(err), do(record)); err != nil {
			return err
		}
		skip(size + size%2)
	}
	return nil
}

// split separates a record's control bytes from the rest.
func (l layout) split(record []byte) (control, line []byte) {
	if l.format() != controlled {
		return nil, record
	}
	n := min(len(record), int(cmp.Or(l.ControlSize, 2)))
	return record[:n], record[n:]
}

// printer turns carriage control into newlines. VMS goes down a line before it
// prints and returns the carriage afterwards, where UNIX does both afterwards.
type printer struct {
	out      *bufio.Writer
	begun    bool // there has been a line
	midLine  bool // that line lacks its newline
	returned bool // more on that line would be printed over it
}

// The bytes of print control. Those below controlCharacter count new lines.
const (
	controlCharacter = 0x80 // plus the character
	carriageReturn   = controlCharacter + '\r'
	formFeed         = controlCharacter + '\f'
	lineFeed         = controlCharacter + '\n'
)

// fortranCodes are the print control that Fortran's first characters stand for. Any other begins a line.
var fortranCodes = map[byte][2]byte{0: {}, '0': {2, carriageReturn}, '1': {formFeed, carriageReturn}, '+': {0, carriageReturn}, '$': {1, 0}}

func (p *printer) print(l layout, record []byte) error {
	control, line := l.split(record)
	codes := [2]byte{1, carriageReturn} // before the line, and after it
	switch {
	case l.Attributes&printControl != 0 && len(control) >= 2:
		codes = [2]byte(control)
	case l.Attributes&fortranControl != 0 && len(line) > 0:
		if special, ok := fortranCodes[line[0]]; ok {
			codes = special
		}
		line = line[1:]
	case l.Attributes&anyControl == 0:
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	}
	p.control(codes[0])
	err := p.text(line)
	p.control(codes[1])
	return err
}

// text returns the first error of any write so far.
func (p *printer) text(line []byte) error {
	if len(line) > 0 {
		if p.returned && p.midLine {
			_ = p.out.WriteByte('\r')
		}
		p.begun, p.midLine, p.returned = true, true, false
	}
	_, err := p.out.Write(line)
	return err
}

func (p *printer) control(code byte) {
	switch {
	case code == carriageReturn:
		p.returned = true
	case code == lineFeed:
		p.control(1)
	case code == formFeed:
		p.control(1)
		_ = p.text([]byte{'\f'})
	case code < controlCharacter:
		for range code {
			if p.begun {
				_ = p.out.WriteByte('\n')
			}
			p.begun, p.midLine, p.returned = true, false, false
		}
	case code < controlCharacter+' ':
		_ = p.text([]byte{code - controlCharacter})
	}
}

// finish ends the last line.
func (p *printer) finish() {
	if p.midLine || p.returned {
		p.control(1)
	}
}
