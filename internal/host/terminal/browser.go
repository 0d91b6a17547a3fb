package terminal

import (
	"io"
	"net"
	"regexp"
	"time"
)

// A web page can make a browser connect to a loopback port and send it text of
// the page's choosing, but only inside HTTP, TLS or STUN. So a caller's first
// bytes reach the guest only once they are known to be none of those.

const (
	method = "^[-!#$%&'*+.^_`|~0-9A-Za-z]+"

	// maxRequestLine is the most that we read of what may be an HTTP request line before refusing it.
	maxRequestLine = 8 << 10
	// requestPause is how long we wait for the rest of what may be a request.
	requestPause = 250 * time.Millisecond
)

var (
	request      = regexp.MustCompile(method + ` \S+ HTTP/\d`)
	startRequest = regexp.MustCompile(`^[A-Z]+ ?$|` + method + ` /\S*( (H(T(T(P/?)?)?)?)?)?$`)
)

func fromBrowser(p []byte) bool {
	tls := len(p) > 5 && p[0] == 0x16 && p[1] == 3 && p[2] <= 4 && p[5] == 1
	stun := len(p) >= 8 && string(p[4:8]) == "\x21\x12\xA4\x42"
	return tls || stun || request.Match(p) || len(p) > maxRequestLine && startRequest.Match(p)
}

// rejectBrowser reads more after a caller's first bytes for as long as they could be the start of
// an HTTP request. It returns all that it has read, or false if the caller is a browser.
func rejectBrowser(conn net.Conn, first []byte) ([]byte, bool) {
	defer setReadLimit(conn, 0)
	for !fromBrowser(first) {
		if !startRequest.Match(first) {
			return first, true
		}
		setReadLimit(conn, requestPause)
		more, err := readSome(conn)
		if err != nil {
			return first, true
		}
		first = append(first, more...)
	}
	return nil, false
}

func readSome(r io.Reader) ([]byte, error) {
	p := make([]byte, readSize)
	n, err := r.Read(p)
	return p[:n], err
}

// setReadLimit makes reads give up after d, or never if it is zero.
func setReadLimit(conn net.Conn, d time.Duration) {
	var deadline time.Time
	if d != 0 {
		deadline = time.Now().Add(d)
	}
	_ = conn.SetReadDeadline(deadline) // fails only when closed, and then so does the read
}
