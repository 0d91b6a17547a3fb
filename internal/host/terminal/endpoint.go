package terminal

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/vax11/vax11/devices/dz11"
)

const (
	loopback = "127.0.0.1"
	// DefaultPort is where the lines listen if it is free, and where Attach calls.
	DefaultPort = 2300
	// MaxLines is the number of lines on a full set of boards.
	MaxLines = dz11.MaxUnits * dz11.NumLines

	// portsTried bounds the search for a free port.
	portsTried = 200
)

// Speed says whether lines keep to their baud rates.
type Speed uint8

// The choices of speed.
const (
	SpeedByMode Speed = iota
	SpeedAuthentic
	SpeedFull
)

// Endpoint is a place where lines listen: one --dz flag.
type Endpoint struct {
	// Addr is a host and port, or empty for the first free port from DefaultPort.
	Addr string
	Off  bool
	// Dedicated gives the endpoint Line and no other. The rest of the lines are
	// shared by the endpoints that have none of their own.
	Dedicated bool
	Line      int
	// Raw is plain TCP in place of telnet. EightBit keeps bit 7 of output, and Raw implies it.
	Raw, EightBit bool

	// Dial makes the line call Addr, in place of listening there: one --dial flag. Such a line
	// is Dedicated and Raw, but with Telnet its bytes travel in telnet's binary mode.
	Dial, Telnet bool

	// These two are settings of all the boards.
	Lines int
	Speed Speed
}

// ParseEndpoint reads ADDR[,lines=N][,line=N][,raw][,8bit][,baud|nobaud], where
// ADDR is HOST:PORT, a port on loopback, "off" or nothing.
func ParseEndpoint(text string) (Endpoint, error) {
	var e Endpoint
	for i, field := range strings.Split(text, ",") {
		if err := e.set(strings.TrimSpace(field), i == 0); err != nil {
			return Endpoint{}, fmt.Errorf("--dz %q: %w", text, err)
		}
	}
	return e, nil
}

func (e *Endpoint) set(field string, first bool) (err error) {
	switch key, value, _ := strings.Cut(strings.ToLower(field), "="); {
	case key == "line":
		e.Dedicated = true
		e.Line, err = number("line", value, 0, MaxLines-1)
	case key == "lines":
		e.Lines, err = number("lines", value, 1, MaxLines)
	case value != "":
		return errUnknownOption(field)
	case key == "":
	case key == "raw":
		e.Raw, e.EightBit = true, true
	case key == "8bit":
		e.EightBit = true
	case key == "baud":
		e.Speed = SpeedAuthentic
	case key == "nobaud":
		e.Speed = SpeedFull
	case !first:
		return errUnknownOption(field)
	case key == "off":
		e.Off = true
	default:
		e.Addr, err = ParseAddr(field)
	}
	return err
}

func errUnknownOption(field string) error {
	return fmt.Errorf("unknown option %q: the options are lines=N, line=N, raw, 8bit, baud and nobaud", field)
}

func number(name, text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s must be a number from %d to %d", name, least, most)
	}
	return n, nil
}

// ParseAddr completes an address. No host means loopback, not every interface.
func ParseAddr(text string) (string, error) {
	if _, err := strconv.Atoi(text); err == nil {
		text = ":" + text
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return "", errors.New("an address is HOST:PORT or PORT")
	}
	if _, err := number("the port", port, 0, 1<<16-1); err != nil {
		return "", err
	}
	if host == "" {
		host = loopback
	}
	return net.JoinHostPort(host, port), nil
}

// usesTelnet reports whether the endpoint's connections speak telnet.
func (e Endpoint) usesTelnet() bool { return !e.Raw || e.Telnet }

// forFiles reports whether the endpoint suits file transfer, so that a caller may only want to
// receive.
func (e Endpoint) forFiles() bool { return e.Raw && e.Dedicated }

// String describes the endpoint for the user.
func (e Endpoint) String() string {
	var notes []string
	if e.Dedicated {
		notes = append(notes, fmt.Sprintf("line %d", e.Line))
	}
	if e.Raw {
		notes = append(notes, "raw")
	} else if e.EightBit {
		notes = append(notes, "8-bit")
	}
	if notes == nil {
		return e.Addr
	}
	return fmt.Sprintf("%s (%s)", e.Addr, strings.Join(notes, ", "))
}

// AttachCommand returns the command that calls the endpoint.
func (e Endpoint) AttachCommand() string {
	words := []string{"vax11 attach"}
	if e.Raw {
		words = append(words, "--raw")
	}
	if e.Addr != portAddr(DefaultPort) {
		words = append(words, e.Addr)
	}
	return strings.Join(words, " ")
}

func portAddr(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func (e Endpoint) listen() (net.Listener, error) {
	if e.Addr != "" {
		l, err := net.Listen("tcp", e.Addr)
		if err != nil {
			return nil, fmt.Errorf("the DZ11's lines cannot listen on %s: %w", e.Addr, cause(err))
		}
		return l, nil
	}
	var err error
	for port := DefaultPort; port < DefaultPort+portsTried; port++ {
		var l net.Listener
		if l, err = net.Listen("tcp", portAddr(port)); err == nil {
			return l, nil
		}
	}
	return nil, fmt.Errorf("the DZ11's lines found no free port from %d (name one with --dz): %w", DefaultPort, cause(err))
}

// cause drops the part of a network error that repeats the address.
func cause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
