package terminal

import (
	"bytes"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/internal/host/spool"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

// The DZ11's registers.
const (
	csr, rbuf, lpr = 0o760100, 0o760102, 0o760102
	tcr, dtr       = 0o760104, 0o760105
	tbuf, msr      = 0o760106, 0o760107
)

const (
	opening  = "\xff\xfb\x01\xff\xfb\x03\xff\xfd\x03" // WILL ECHO, WILL and DO SUPPRESS-GO-AHEAD
	patience = 60 * time.Second
)

// rig is a server whose guest is the test, which works the registers of the
// first board. Ticks pass only when the test says.
type rig struct {
	*Rig
	*Server
	t     *testing.T
	woken chan struct{}
	typed [8][]byte
}

func newRig(t *testing.T, flags ...string) *rig {
	t.Helper()
	var endpoints []Endpoint
	for _, flag := range append([]string{"0"}, flags...) {
		e, err := ParseEndpoint(flag)
		Want(t, "the flag's error", err, nil)
		endpoints = append(endpoints, e)
	}
	return newRigOf(t, endpoints)
}

func newRigOf(t *testing.T, endpoints []Endpoint) *rig {
	t.Helper()
	r := &rig{Rig: New(t), t: t, woken: make(chan struct{}, 1)}
	var err error
	r.Server, err = NewServer(endpoints, func() { spool.Notify(r.woken) })
	Want(t, "the server's error", err, nil)
	r.Connect(dz11.Fit(r.Adaptor, r.Ports()), &r.Bus.Clock)
	t.Cleanup(r.Close)
	r.SetWord(csr, 0o40)
	return r
}

// openLines does what getty's open does, on the first n lines.
func (r *rig) openLines(n int) {
	for line := range n {
		r.SetWord(lpr, 0o36<<8|0o30|uint16(line))
	}
	r.SetByte(dtr, r.Byte(dtr)|byte(1<<n-1))
	r.ticks(pollTicks)
}

func (r *rig) ticks(n int) {
	for range n {
		r.Wait(10 * sbi.Millisecond)
		r.Input(devices.Tick)
		r.run()
	}
}

func (r *rig) run() {
	for more := true; more; more = r.Input(devices.Idle) {
		for c := r.Word(rbuf); c&0x8000 != 0; c = r.Word(rbuf) {
			r.typed[c>>8&7] = append(r.typed[c>>8&7], byte(c))
		}
	}
}

// until runs the guest, and sleeps as the machine does, so a lost wake-up fails the test.
func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	limit := time.After(patience)
	for r.run(); !done(); r.run() {
		select {
		case <-r.woken:
		case <-limit:
			r.t.Fatalf("gave up waiting for %s: %v", what, r.Lines())
		}
	}
}

// print returns how much of p the line would take.
func (r *rig) print(line int, p []byte) (n int) {
	r.SetByte(tcr, 1<<line)
	for ; n < len(p) && r.Word(csr)&0x8000 != 0; n++ {
		r.SetByte(tbuf, p[n])
	}
	r.SetByte(tcr, 0)
	r.Input(devices.Poll)
	return n
}

func (r *rig) wantCarrier(lines byte) {
	r.t.Helper()
	r.until("carrier", func() bool { return r.Byte(msr) == lines })
}

func (r *rig) wantTyped(line int, want string) {
	r.t.Helper()
	r.until("input", func() bool { return len(r.typed[line]) >= len(want) })
	Want(r.t, "the input is right", string(r.typed[line]) == want, true)
	r.typed[line] = nil
}

type caller struct {
	net.Conn
	r *rig

	mu     sync.Mutex
	seen   []byte
	closed bool
}

func (c *caller) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer spool.Notify(c.r.woken)
	c.seen = append(c.seen, p...)
	return len(p), nil
}

func (r *rig) connect(endpoint int) net.Conn {
	conn, err := net.Dial("tcp", r.Endpoints()[endpoint].Addr)
	Want(r.t, "the error from dialling", err, nil)
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *rig) listenTo(conn net.Conn) *caller {
	c := &caller{Conn: conn, r: r}
	go func() {
		_, _ = io.Copy(c, conn)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.closed = true
		spool.Notify(r.woken)
	}()
	return c
}

func (r *rig) dial() *caller { return r.listenTo(r.connect(0)) }

// dialFromAfar calls over a pipe, which is not from this host's loopback.
func (r *rig) dialFromAfar() *caller {
	near, far := net.Pipe()
	r.t.Cleanup(func() { _ = far.Close() })
	r.serve(near, r.endpoints[0], r.ring)
	return r.listenTo(far)
}

func (c *caller) send(text string) { go func() { _, _ = io.WriteString(c.Conn, text) }() }

func (c *caller) wait(want string, closed bool) {
	c.r.t.Helper()
	var got string
	c.r.until("output", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		got = string(c.seen)
		return c.closed || !closed && len(got) >= len(want)
	})
	if got != want {
		c.r.t.Fatalf("the caller saw %.200q, want %.200q", got, want)
	}
}

func (c *caller) sees(want string)       { c.r.t.Helper(); c.wait(want, false) }
func (c *caller) isLeftWith(want string) { c.r.t.Helper(); c.wait(want, true) }

// visit makes a call that types on a line and hangs up, and returns as carrier falls.
func (r *rig) visit(line int) {
	r.t.Helper()
	c := r.dial()
	c.send("x")
	r.wantTyped(line, "x")
	_ = c.Close()
	r.until("the end of input", func() bool { return r.lines[line].ended })
	for n := 0; r.lines[line].carrier; n++ {
		Want(r.t, "carrier stuck", n > 1000, false)
		r.ticks(1)
	}
}

func TestCallerSeesTheLastPromptWithoutParity(t *testing.T) {
	r := newRig(t)
	r.openLines(8)
	r.print(0, []byte("banner\r\n\x00lo\xe7in: "))
	c := r.dial()
	c.sees(opening + "login: ")
	r.wantCarrier(1)
	c.send("\xff\xfd\x01root\r\x00")
	r.wantTyped(0, "root\r")
	r.print(0, []byte("\xef\xff"))
	c.sees(opening + "login: o\x7f")
}

func TestNinthCallerIsToldTheLinesAreBusy(t *testing.T) {
	r := newRig(t)
	r.openLines(8)
	for line := range 8 {
		r.dial()
		r.wantCarrier(1<<(line+1) - 1)
	}
	ninth := r.dial()
	ninth.send("root\r")
	ninth.isLeftWith(opening + "vax11: all lines are busy\r\n")
}

func TestCallerWaitsWhileTheSystemBoots(t *testing.T) {
	r := newRig(t)
	first := r.dial()
	first.sees(opening + messageLine(messageWait))
	second := r.dial()
	second.sees(opening + messageLine(messageWait))
	r.SetByte(dtr, 1<<2)
	r.wantCarrier(1 << 2)
	r.ticks(pollTicks)
	second.isLeftWith(opening + messageLine(messageWait) + messageLine(messageBusy))
}

func TestDroppingDTRHangsUpAfterOutputDrains(t *testing.T) {
	r := newRig(t)
	r.openLines(1)
	c := r.dial()
	r.wantCarrier(1)
	r.SetByte(tcr, 1)
	r.SetByte(tbuf, '!')
	r.SetByte(dtr, 0)
	Want(t, "carrier", r.Byte(msr), 0)
	c.isLeftWith(opening + "!")
}

func TestLineIsNotReusedUntilTheGuestHasSeenTheHangUp(t *testing.T) {
	r := newRig(t)
	r.openLines(1)
	start := r.Bus.Clock.Now()
	r.visit(0)
	if r.Bus.Clock.Now()-start <= 2*sbi.Second {
		t.Fatal("carrier was up for less than a guest's poll")
	}
	r.print(0, []byte("secret# "))
	next := r.dialFromAfar()
	next.sees(opening + messageLine(messageWait))
	for range 10 * pollTicks {
		r.Input(devices.Pulse) // a halted guest notices nothing
	}
	r.ticks(200)
	Want(t, "carrier within two seconds", r.Byte(msr), 0)

	r.SetByte(dtr, 0)
	r.run()
	Want(t, "carrier while DTR is down", r.Byte(msr), 0)
	r.SetByte(dtr, 1)
	for range settleTicks { // in which the guest finds no carrier
		r.Byte(msr)
		r.ticks(1)
	}
	r.wantCarrier(1)
	r.print(0, []byte("login: "))
	next.sees(opening + messageLine(messageWait) + "login: ")
}

const lineZeroHeld = "vax11: all lines are busy, or may still hold a shell (0): the operator frees one with CLEAR LINE 0 at the console\r\n"

func TestLineThatMayHoldAShellWaitsForTheOperator(t *testing.T) {
	r := newRig(t)
	r.openLines(2)
	r.visit(0)
	r.print(0, []byte("# "))
	r.ticks(pollTicks)
	r.dial()
	r.wantCarrier(2)
	r.dialFromAfar().isLeftWith(opening + lineZeroHeld)
	r.dial().isLeftWith(opening + lineZeroHeld)

	resumed := newRig(t)
	Transfer(t, r.boards[0].Snapshot(), resumed.boards[0].Restore)
	Transfer(t, r.Snapshot(), resumed.Restore)
	Want(t, "carrier after a snapshot", resumed.Byte(msr), 0)
	resumed.ticks(pollTicks)
	resumed.dial()
	resumed.wantCarrier(2)
	resumed.dial().isLeftWith(opening + lineZeroHeld)

	for _, line := range []int{-1, 1, 8} {
		Want(t, "a line in use, or no line, is cleared", r.Clear(line) == nil, false)
	}
	Want(t, "the error from clearing", r.Clear(0), nil)
	r.dial().sees(opening + "# ")
}

func TestDroppingDTRFreesALineOnlyWithProofOfALogout(t *testing.T) {
	for _, c := range []struct {
		name, printed string
		polls, free   bool
	}{
		{name: "a shell that is waiting"},
		{name: "a shell's prompt", printed: "# "},
		{name: "a shell's prompt, on a board with other lines that honour carrier", printed: "# ", polls: true},
		{name: "a getty that ignores carrier", printed: "\r\nlogin: ", free: true},
		{name: "a getty that waits for carrier", polls: true, free: true},
	} {
		r := newRig(t)
		r.openLines(1)
		r.visit(0)
		r.SetByte(dtr, 0)
		r.ticks(5)
		r.Byte(msr) // as a driver does on its way to setting DTR
		r.SetByte(dtr, 1)
		r.print(0, []byte(c.printed))
		for range 3 {
			if r.ticks(100); c.polls {
				r.Byte(msr)
			}
		}
		Want(t, "free after "+c.name, r.lines[0].status() == "free", c.free)
	}
}

func TestDedicatedLineAnswersAnyoneThoughItHoldsAShell(t *testing.T) {
	r := newRig(t, "0,line=0")
	r.openLines(1)
	r.lines[0].Used = true
	r.print(0, []byte("# "))
	near, far := net.Pipe()
	t.Cleanup(func() { _ = far.Close() })
	r.serve(near, r.endpoints[1], r.ring)
	r.listenTo(far).sees(opening + "# ")
}

func TestBusResetDoesNotFreeALine(t *testing.T) {
	r := newRig(t)
	r.openLines(1)
	r.visit(0)
	r.boards[0].Reset()
	r.SetWord(csr, 0o40)
	r.openLines(1)
	r.dial().isLeftWith(opening + lineZeroHeld)
}

func TestPipedTextGivesUpOnALineThatNeverOpens(t *testing.T) {
	r := newRig(t, "0,line=0")
	r.Guest = func() typist.Guest { return typist.Guest{Ticking: true} }
	c := r.listenTo(r.connect(1))
	c.send(typist.Offer + "root\r")
	r.until("the text", func() bool { return len(r.lines[0].text) > 0 })
	r.ticks(closedTicks + 1)
	c.isLeftWith(opening + "\xff\xfd\xc8") // DO, and no receipt
}

func TestLoneReturnIsFollowedByNul(t *testing.T) {
	r := newRig(t)
	r.openLines(1)
	c := r.dial()
	r.wantCarrier(1)
	r.print(0, []byte("a\rb\r\n"))
	c.sees(opening + "a\r\x00b\r\n")
}

func TestRawSenderLearnsOfAnEarlyHangUp(t *testing.T) {
	r := newRig(t, "0,raw,line=0")
	r.openLines(1)
	r.SetWord(csr, 0) // the guest takes no input
	conn := r.connect(1)
	_, _ = io.WriteString(conn, "file")
	r.until("the input", func() bool { return r.lines[0].input.Len() > 0 })
	r.SetByte(dtr, 0)
	_, err := io.ReadAll(conn)
	Want(t, "the call ended cleanly", err == nil, false)
}

func TestWebPageCannotType(t *testing.T) {
	r := newRig(t, "0,raw,line=7")
	r.openLines(8)
	for _, request := range []string{
		"POST / HTTP/1.1\r\nHost: localhost\r\n\r\nroot\rrm -r /\r",
		"GET /" + strings.Repeat("a", 30000) + " HTTP/1.1\r\n\r\n",
		"frob /;reboot; HTTP/1.1\r\n\r\n",
		"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\rroot\r",
		"\x00\x03\x00\x08\x21\x12\xa4\x42\rroot\r",
	} {
		c := r.dial()
		c.send(request)
		c.isLeftWith(opening)

		// A browser may open its connection long before it uses it.
		c = r.listenTo(r.connect(1))
		r.until("the raw line", func() bool { return r.lines[7].call != nil && r.lines[7].hasActiveCaller() })
		c.send(request)
		c.isLeftWith("")
		r.until("the end of the call", func() bool { return r.lines[7].call == nil })
	}
	Want(t, "bytes typed", len(bytes.Join(r.typed[:], nil)), 0)
	for line, keys := range []string{"G", "ls /tmp", "GET it\r"} {
		r.dial().send(keys)
		r.wantTyped(line, keys)
	}
}

func TestRawLineIsEightBitClean(t *testing.T) {
	r, data := newRig(t, "0,raw,line=3"), devicetest.Noise(1, 1<<20)
	conn := r.connect(1)
	c := r.listenTo(conn)
	c.send(string(data))
	r.wantCarrier(1 << 3)
	r.openLines(4)
	r.wantTyped(3, string(data))
	// Input ends after the ticks of openLines, or they could count as the silence that ends a call.
	_, _ = io.WriteString(conn, "x")
	_ = conn.(*net.TCPConn).CloseWrite()
	r.wantTyped(3, "x")
	r.until("the end of input", func() bool { return r.lines[3].ended })
	sent := 0
	r.until("room", func() bool {
		for n := 1; n > 0; sent += n {
			n = r.print(3, data[sent:])
		}
		return sent == len(data)
	})
	c.sees(string(data))
}

func TestOutputWaitsForTheNextCallerOnADedicatedLine(t *testing.T) {
	r := newRig(t, "0,raw,line=0")
	r.openLines(1)
	first := r.connect(1)
	_, _ = io.WriteString(first, "x")
	_ = first.Close()
	r.until("the end of input", func() bool { return r.lines[0].ended })
	next := r.listenTo(r.connect(1))
	r.until("the second call", func() bool { return len(r.waiting) == 1 })
	Want(t, "characters taken while the line rests", r.print(0, []byte("file")), 0)
	r.ticks(2 * pollTicks)
	r.print(0, []byte("file"))
	next.sees("file")
}

func TestKeysAreMappedExceptOnRawLines(t *testing.T) {
	r := newRig(t, "0,raw,line=1")
	r.MapKey = func(b byte) byte { return b + 1 }
	r.openLines(2)
	r.dial().send("a\xff\xf3")
	r.wantTyped(0, "b\x00")
	r.listenTo(r.connect(1)).send("a")
	r.wantTyped(1, "a")
}

func TestEightBitTelnetDoublesFF(t *testing.T) {
	r := newRig(t, "0,8bit,line=0")
	r.openLines(1)
	c := r.listenTo(r.connect(1))
	r.wantCarrier(1)
	r.print(0, []byte("\xe9\xff"))
	c.sees("\xff\xfb\x01\xff\xfb\x03\xff\xfb\x00\xff\xfd\x03\xff\xfd\x00" + "\xe9\xff\xff")
}

func TestClientThatNeverReadsStallsOnlyItsLineAndLosesNothing(t *testing.T) {
	r := newRig(t)
	r.openLines(2)
	stalled := r.connect(0)
	r.wantCarrier(1)
	sent, block := 0, bytes.Repeat([]byte("a"), 4096)
	for refusals := 0; refusals < 20; {
		n := r.print(0, block)
		if sent += n; n == 0 {
			refusals++
			time.Sleep(time.Millisecond)
		}
		Want(t, "megabytes queued", sent>>21, 0)
	}
	other := r.dial()
	r.wantCarrier(3)
	r.print(1, []byte("ok"))
	other.sees(opening + "ok")
	r.listenTo(stalled).sees(opening + strings.Repeat("a", sent))
	r.until("room", func() bool { return r.print(0, block) > 0 })
}

func TestFloodWaitsInTheNetwork(t *testing.T) {
	r := newRig(t)
	r.openLines(1)
	r.SetWord(csr, 0) // the guest takes no input
	conn, sent := r.connect(0), 0
	r.wantCarrier(1)
	for block, err := make([]byte, 64<<10), error(nil); err == nil; r.Input(devices.Poll) {
		_ = conn.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		_, err = conn.Write(block)
		sent += len(block)
		Want(t, "the flood is taken without limit", sent > 64<<20, false)
	}
	if n := r.lines[0].input.Len(); n > 4*readSize {
		t.Fatalf("%d characters queued", n)
	}
}

func TestTenThousandReconnectionsCostNothing(t *testing.T) {
	r := newRig(t)
	r.openLines(2)
	user := r.dial()
	r.wantCarrier(1)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for i := range 10_000 {
		conn, err := net.Dial("tcp", r.Endpoints()[0].Addr)
		Want(t, "the error from dialling", err, nil)
		_ = conn.(*net.TCPConn).SetLinger(0) // leaves no port in TIME_WAIT
		_ = conn.Close()
		if r.run(); i%1000 == 0 {
			user.send("k")
			r.wantTyped(0, "k")
		}
	}
	r.dial().send("next")
	r.wantTyped(1, "next")
	runtime.GC()
	runtime.ReadMemStats(&after)
	if grown := int64(after.HeapAlloc) - int64(before.HeapAlloc); grown > 4<<20 {
		t.Fatalf("the heap grew by %d bytes", grown)
	}
}

func TestCallersWhoTypeAndLeaveKeepNobodyOut(t *testing.T) {
	r := newRig(t)
	r.openLines(1)
	r.visit(0)
	for i := range maxWaiting {
		conn := r.connect(0)
		_, _ = io.WriteString(conn, "junk")
		_ = conn.(*net.TCPConn).CloseWrite()
		r.until("the call", func() bool { return len(r.waiting) > i && r.waiting[i].inputClosed.Load() })
	}
	user := r.dial()
	user.sees(opening + messageLine(messageWait))
	r.ticks(pollTicks / 2)
	Want(t, "the error from clearing", r.Clear(0), nil)
	user.send("me")
	r.wantTyped(0, "me")
}

func TestListening(t *testing.T) {
	start := func(endpoints ...Endpoint) (*Server, error) {
		s, err := NewServer(endpoints, func() {})
		if err == nil {
			bus := New(t)
			s.Connect(dz11.Fit(bus.Adaptor, s.Ports()), &bus.Bus.Clock)
			t.Cleanup(s.Close)
		}
		return s, err
	}
	first, err := start()
	Want(t, "the error", err, nil)
	second, err := start()
	Want(t, "the error with the default port taken", err, nil)
	addr := first.Endpoints()[0].Addr
	if other := second.Endpoints()[0].Addr; other == addr || !strings.HasPrefix(other, "127.0.0.1:2") {
		t.Errorf("two machines listen on %s and %s", addr, other)
	}
	if _, err := start(Endpoint{Addr: addr}); err == nil || !strings.Contains(err.Error(), addr) {
		t.Errorf("a named port in use gives %v", err)
	}
	if _, err := start(Endpoint{Dedicated: true}, Endpoint{Dedicated: true}); err == nil {
		t.Error("two endpoints have line 0")
	}
	off, err := start(Endpoint{Off: true, Lines: 25})
	Want(t, "the error", err, nil)
	Want(t, "endpoints and lines when off", [2]int{len(off.Endpoints()), len(off.Lines())}, [2]int{0, 32})
}
