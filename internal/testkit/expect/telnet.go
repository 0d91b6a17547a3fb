package expect

import "io"

// Telnet returns what a telnet server says, less its three-byte negotiations,
// which go unanswered.
func Telnet(r io.Reader) io.Reader { return &telnet{r: r} }

const iac = 0xFF

type telnet struct {
	r    io.Reader
	seen int // bytes of a command so far
}

func (t *telnet) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	text := p[:0]
	for _, b := range p[:n] {
		switch {
		case t.seen == 0 && b != iac, t.seen == 1 && b == iac:
			text, t.seen = append(text, b), 0
		default:
			t.seen = (t.seen + 1) % 3
		}
	}
	return len(text), err
}
