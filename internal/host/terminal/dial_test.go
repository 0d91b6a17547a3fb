package terminal

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/try"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
)

// farEnd is what a line dials.
type farEnd struct {
	net.Listener
	calls chan net.Conn
}

func newFarEnd(t *testing.T, addr string) farEnd {
	f := farEnd{try.Get(net.Listen("tcp", addr)), make(chan net.Conn, 16)}
	t.Cleanup(func() { _ = f.Close() })
	go func() {
		for conn, err := f.Accept(); err == nil; conn, err = f.Accept() {
			f.calls <- conn
		}
	}()
	return f
}

// answer waits for line 0 to have a call.
func (f farEnd) answer(r *rig) *caller {
	r.wantCarrier(1)
	conn := <-f.calls
	r.t.Cleanup(func() { _ = conn.Close() })
	return r.listenTo(conn)
}

func newDiallingRig(t *testing.T, flag string) *rig {
	return newRigOf(t, []Endpoint{{Off: true}, try.Get(ParseDial(flag))})
}

func TestDTRMakesAndEndsCalls(t *testing.T) {
	far := newFarEnd(t, "127.0.0.1:0")
	r := newDiallingRig(t, "0="+far.Addr().String())
	r.ticks(2 * pollTicks)
	Want(t, "the line", strings.HasSuffix(r.Lines()[0], "on hook; dials "+far.Addr().String()), true)
	r.SetByte(dtr, 1)
	Want(t, "what is taken before the call is answered", r.print(0, []byte("early")), 0)
	r.openLines(1)
	c := far.answer(r)
	data := "GET / HTTP/1.0\r\n\r\x00\xff\xfb\x01" + string(devicetest.Noise(1, 2000))
	c.send(data)
	r.wantTyped(0, data)
	r.print(0, []byte(data))
	r.SetByte(dtr, 0)
	Want(t, "carrier after DTR has dropped", r.Byte(msr), 0)
	c.isLeftWith(data)

	r.SetByte(dtr, 1)
	c = far.answer(r)
	r.ticks(2 * pollTicks) // the guest has had time to see the call
	c.send("bye")
	r.wantTyped(0, "bye")
	_ = c.Close()
	r.until("the end of input", func() bool { return r.lines[0].ended })
	r.ticks(lingerTicks + 1)
	Want(t, "carrier after the far end has hung up", r.Byte(msr), 0)
	r.ticks(2 * pollTicks)
	c = far.answer(r)
	r.print(0, []byte("again"))
	c.sees("again")
}

func TestALineKeepsCalling(t *testing.T) {
	far := newFarEnd(t, "127.0.0.1:0")
	addr := far.Addr().String()
	_ = far.Close()
	r := newDiallingRig(t, "0="+addr)
	var reports []error
	r.OnError = func(err error) { reports = append(reports, err) }
	r.openLines(1)
	r.until("a report", func() bool { return len(reports) > 0 })
	Want(t, "what is taken and lost with no call", r.print(0, []byte("lost")), 4)
	c := newFarEnd(t, addr).answer(r)
	r.print(0, []byte("kept"))
	c.sees("kept")
	Want(t, "the reports", len(reports), 1)
	Want(t, "the report names the line", strings.HasPrefix(reports[0].Error(), "line 0 cannot call "+addr), true)
}

func TestALineDialsByTelnet(t *testing.T) {
	far := newFarEnd(t, "127.0.0.1:0")
	r := newDiallingRig(t, "0="+far.Addr().String()+",telnet")
	r.openLines(1)
	c := far.answer(r)
	// Open SIMH opens with WILL LINEMODE, SUPPRESS-GO-AHEAD, ECHO and BINARY, and DO BINARY.
	c.send("\xff\xfb\x22\xff\xfb\x03\xff\xfb\x01\xff\xfb\x00\xff\xfd\x00" + "\r\x00\xff\xff\r\n")
	r.wantTyped(0, "\r\x00\xff\r\n")
	r.print(0, []byte("\ra\xff"))
	c.sees("\xff\xfb\x00\xff\xfd\x00" + "\xff\xfe\x22\xff\xfd\x03\xff\xfd\x01" + "\ra\xff\xff")
}

func TestParseDial(t *testing.T) {
	for text, want := range map[string]string{
		"8=2400": "8=127.0.0.1:2400", " 31 = vax:23 , Telnet": "31=vax:23,telnet", "0=[::1]:9,raw": "0=[::1]:9",
		"vax:23": "a line's number", "32=9": "from 0 to 31", "1=vax": "HOST:PORT", "1=vax:0": "port 0", "1=9,fast": "unknown option",
	} {
		e, err := ParseDial(text)
		if got := fmt.Sprint(err); err == nil && e.DialFlag() != want || err != nil && !strings.Contains(got, want) {
			t.Errorf("%q gives %s and %v, want %s", text, e.DialFlag(), err, want)
		}
	}
}
