package typist

import "io"

// Keys converts text to keystrokes: the end of each line, LF or CR LF, becomes Return.
func Keys(text io.Reader) io.Reader { return &keys{text: text} }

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
