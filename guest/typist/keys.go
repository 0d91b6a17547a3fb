package typist

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Keys converts text to keystrokes: the end of each line, LF or CR LF, becomes Return. A byte order
// mark is dropped, and UTF-16 is decoded. Keys waits for the first byte.
func Keys(text io.Reader) io.Reader {
	r := bufio.NewReader(text)
	// The decoder waits for three bytes, which would hold back a first key that is sent by itself.
	if first, err := r.Peek(1); err == nil && first[0] > del {
		return &keys{text: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
	}
	return &keys{text: r}
}

// ASCII makes a key from a person's terminal safe, and reports false if it is to be dropped. A guest
// strips bit 7, so the last byte of ” would be control-\, and that of » a semicolon. Each such
// character becomes one underscore, which means nothing to a shell.
func ASCII(key byte) (byte, bool) {
	if key > del {
		return '_', utf8.RuneStart(key)
	}
	return key, true
}

// checkASCII returns an error that names the first character of a line that is not ASCII.
func checkASCII(number int, line []byte) error {
	i := bytes.IndexFunc(line, func(r rune) bool { return r > del })
	if i < 0 {
		return nil
	}
	name := fmt.Sprintf("the byte 0x%X", line[i])
	if r, size := utf8.DecodeRune(line[i:]); size > 1 {
		name = fmt.Sprintf("%#U", r)
	}
	return fmt.Errorf("line %d of the piped text was not typed: %s is not ASCII (attach --raw sends bytes, on a raw line)", number, name)
}

type keys struct {
	text        io.Reader
	afterReturn bool
}

func (k *keys) Read(p []byte) (int, error) {
	n, err := k.text.Read(p)
	out := p[:0]
	for _, b := range p[:n] {
		if b != '\n' {
			out = append(out, b)
		} else if !k.afterReturn {
			out = append(out, '\r')
		}
		k.afterReturn = b == '\r'
	}
	return len(out), err
}

// `vax11 attach` sends Offer before piped text, and gets Receipt once the guest has consumed all of
// it. In telnet's terms they are WILL and DONT of Option, a number that IANA has not assigned.
const (
	Option  = 0xC8
	Offer   = "\xff\xfb\xc8"
	Receipt = "\xff\xfe\xc8"
)
