package e2e

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

func gdbPacket(text string) string {
	var sum byte
	for _, b := range []byte(text) {
		sum += b
	}
	return fmt.Sprintf("$%s#%02x", text, sum)
}

func TestGDBsPort(t *testing.T) {
	t.Parallel()
	h := demoHome(t)
	h.Run("elf", "demo.out", "demo.elf")
	symbols := try.Get(try.Get(elf.NewFile(strings.NewReader(h.Read("demo.elf")))).Symbols())
	primes := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "primes" })].Value + 2

	m := h.Start("boot", "demo.dsk", "--dz", "off", "--gdb", "0")
	address := m.Expect(`target remote (127\.0\.0\.1:\d+)`).Groups[1]
	m.Expect("demo> ")
	dial := func(first string) net.Conn {
		conn := try.Get(net.Dial("tcp", address))
		t.Cleanup(func() { _ = conn.Close() })
		try.Get(io.WriteString(conn, first))
		return conn
	}
	turnedAway := func(who, first string) {
		conn := dial(first)
		_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
		got, err := io.ReadAll(conn)
		if len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s got %q, %v", who, got, err)
		}
	}
	turnedAway("a web page", "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n"+gdbPacket("g"))
	turnedAway("one with a packet for its method", gdbPacket("g")+" / HTTP/1.1\r\n\r\n")
	turnedAway("TLS", "\x16\x03\x01\x00\x10\x01"+gdbPacket("g"))
	dial("") // one that says nothing keeps nobody out

	conn := dial("+")
	gdb := guesttest.NewTerminal(t, conn, conn)
	ask := func(packet, reply string) {
		t.Helper()
		gdb.Send(gdbPacket(packet))
		gdb.Expect(reply)
	}
	ask(fmt.Sprintf("Z0,%x,1", primes), `\$OK#`)
	turnedAway("a second debugger", gdbPacket("g"))
	ask("c", `\+`)
	m.Send("primes 100\r")
	gdb.Expect(`\$T05#`)
	ask("pf", hex.EncodeToString([]byte{byte(primes), byte(primes >> 8), byte(primes >> 16), byte(primes >> 24)}))
	ask("qRcmd,"+hex.EncodeToString([]byte("SAVE x.vax")), hex.EncodeToString([]byte("host's files")))
	ask("c", `\+`)
	m.Expect("25 primes")
	gdb.Send("\x03")
	gdb.Expect(`\$T02#`)
	ask("bc", `\$T05#`)
	try.Get(conn.Write(append([]byte("$"), bytes.Repeat([]byte("x"), 1<<20)...)))
	gdb.Expect(`\$E16#`)

	// A debugger that vanishes in the past leaves the machine running in the present.
	_ = conn.Close()
	m.Send("primes 1000\r")
	m.Expect("168 primes")
	if strings.Contains(m.Transcript(), ">>>") {
		t.Errorf("the console has taken the terminal:\n%s", m.Transcript())
	}
}

func TestGDBsPortIsOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	wantOutcome(t, guesttest.NewHome(t).Try("boot", "--halted", "--gdb", "0.0.0.0:0"), 1, "", "only on loopback")
}

func TestGDBWithRunAndStart(t *testing.T) {
	t.Parallel()
	h, disk := guesttest.NewHome(t), guesttest.BSDDisk(t)
	attach := func(address string) *guesttest.Terminal {
		conn := try.Get(net.Dial("tcp", address))
		t.Cleanup(func() { _ = conn.Close() })
		gdb := guesttest.NewTerminal(t, conn, conn)
		for _, packet := range []string{"s", "bs"} { // one at a time, since a packet cuts short the one before
			gdb.Send("+" + gdbPacket(packet))
			gdb.Expect(`\$T05`)
		}
		return gdb
	}
	const announced = `target remote (127\.0\.0\.1:\d+)`

	// A job waits for a system that GDB has stopped while it boots.
	job := h.StartPiped("run", disk, "--gdb", "0", "--mode", "timed", "--", "sh", "-c", "read x; echo got $x")
	gdb := attach(job.Expect(announced).Groups[1])
	gdb.Send(gdbPacket("qRcmd," + hex.EncodeToString([]byte("REPLAY/ALL"))))
	gdb.Expect(`\$OK`)
	gdb.Send(gdbPacket("qRcmd," + hex.EncodeToString([]byte("SET MODE FAST"))))
	gdb.Expect(`\$OK`)
	gdb.Send(gdbPacket("D"))
	job.Send("it\n")
	job.Expect("got it")

	started := h.Try("start", disk, "--name", "m", "--dz", "off", "--scratch", "--gdb", "0")
	defer h.Try("stop", "m")
	address := regexp.MustCompile(announced).FindStringSubmatch(started.Stderr)
	if address == nil {
		t.Fatalf("start has not said where GDB connects: %+v", started)
	}
	gdb = attach(address[1])
	wantOutcome(t, h.Try("exec", "m", "--timeout", "200ms", "--", "true"), 124, "", "timed out")
	gdb.Send(gdbPacket("P0=00000000"))
	gdb.Expect(`\$E1e`) // it is still in the past
	gdb.Send(gdbPacket("c"))
	wantOutcome(t, h.Try("exec", "m", "--", "echo", "on"), 0, "on\n", "^$")

	// The port in a machine's file is for the machine that lasts.
	h.Write("m.toml", fmt.Sprintf("disk = [%q]\ngdb = %q\n", disk, address[1]))
	wantOutcome(t, h.Try("run", "m.toml", "--", "echo", "beside"), 0, "beside\n", "^$")
}
