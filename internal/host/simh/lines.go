package simh

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/vax11/vax11/internal/host/terminal"
)

// lines are the settings of the DZ11s.
type lines struct {
	count    int
	eightBit bool
	// listeners are values of --dz and dials of --dial, by line. anyLine is the port that lines share.
	listeners, dials map[int]string
}

const anyLine = -1

func (r *reader) setLines(_ *device, _ *unit, o option) error {
	switch abbreviated(o.name, "7b 7p 8b lines log") {
	case "7b", "7p", "8b":
		r.lines.eightBit = o.name == "8b"
	case "lines":
		n, err := number(o.value, 10, 8)
		if err != nil || n == 0 || n > terminal.MaxLines {
			return fmt.Errorf("there may be from 1 to %d lines", terminal.MaxLines)
		} else if r.lines.count = int(n); r.running {
			return errTooLate
		}
	case "log":
		r.notef("terminal lines are not logged")
	default:
		return errUnknownOption
	}
	return nil
}

// attachLines reads a list such as 2323,speed=*8 or line=3,connect=localhost:2400;notelnet.
// An item after LINE= is about that line.
func (r *reader) attachLines(_ *device, _ *unit, _ switches, text string) error {
	if r.running {
		return errTooLate
	} else if r.lines.listeners == nil {
		r.lines.listeners, r.lines.dials = map[int]string{}, map[int]string{}
	}
	line := anyLine
	for _, item := range fields(text) {
		item, qualifiers, _ := strings.Cut(strings.ToLower(item), ";")
		raw := strings.Contains(qualifiers, "notelnet")
		name, value, _ := strings.Cut(item, "=")
		var err error
		switch abbreviated(name, "line log nolog buffered nobuffered unbuffered modem nomodem speed telnet notelnet connect") {
		case "line":
			if line, err = strconv.Atoi(value); err != nil || line < 0 || line >= cmp.Or(r.lines.count, terminal.MaxLines) {
				return fmt.Errorf("there is no line %q", value)
			}
		case "log":
			r.notef("terminal lines are not logged")
		case "connect":
			err = r.dial(line, value, raw)
		case "":
			err = r.listen(line, item, raw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// splitAddress reads [HOST:]PORT, and returns the host if that is not this one's loopback.
func splitAddress(text string) (outside string, port uint32, err error) {
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		host, digits = "", text
	}
	if port, err = number(digits, 10, 16); err != nil {
		return "", 0, fmt.Errorf("%q is not a TCP port, and a line can be attached to nothing else", text)
	}
	if address, _ := netip.ParseAddr(host); address.IsLoopback() || host == "localhost" {
		host = ""
	}
	return host, port, nil
}

// listen keeps to loopback, where SIMH would listen on every interface.
func (r *reader) listen(line int, address string, raw bool) error {
	outside, port, err := splitAddress(address)
	if outside != "" && !r.Given("dz") {
		r.notef("the lines listen only on loopback; --dz %s lets other hosts call", address)
	}
	value := fmt.Sprint(port)
	if line != anyLine {
		value += fmt.Sprintf(",line=%d", line)
	}
	if raw {
		value += ",raw"
	}
	r.lines.listeners[line] = value
	return err
}

func (r *reader) dial(line int, address string, raw bool) error {
	outside, port, err := splitAddress(address)
	switch {
	case r.Given("dial"):
		return nil
	case line == anyLine:
		return errors.New("LINE= must come before CONNECT=")
	case outside != "":
		return fmt.Errorf("a SIMH file may connect a line only to loopback; --dial %d=%s calls that host", line, address)
	case err == nil && !r.Force: // the guest could give orders to any server that trusts this host
		return fmt.Errorf("a SIMH file may call this host's servers only with --force; --dial %d=%d makes the call too", line, port)
	}
	r.lines.dials[line] = fmt.Sprintf("%d=%d,%s", line, port, map[bool]string{false: "telnet", true: "raw"}[raw])
	r.notef("line %d calls port %d of this host", line, port)
	return err
}

func (r *reader) finishLines() {
	l, flags := r.lines, r.file.Flags
	for line := anyLine; line < terminal.MaxLines; line++ {
		if dial, ok := l.dials[line]; ok {
			flags["dial"] = append(flags["dial"], dial)
		} else if listener, ok := l.listeners[line]; ok {
			flags["dz"] = append(flags["dz"], listener+map[bool]string{true: ",8bit"}[l.eightBit])
		}
	}
	if flags["dz"] == nil {
		flags["dz"] = []string{"off"}
	}
	flags["dz"][0] += fmt.Sprintf(",lines=%d", cmp.Or(l.count, terminal.MaxLines))
}
