package gdb

import (
	"bytes"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/vax11/vax11/formats/aout"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/demo"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

var record = flag.Bool("record", false, "keep the dialogue with the GDB that VAX11_GDB names")

const dialogueFile = "testdata/dialogue.txt"

// rig is a stub on the demo system, which has been told to count primes. Time passes
// only while a command waits, so the same packets always get the same replies.
type rig struct {
	*Stub
	machine *machine.Machine
	program *aout.File
}

var (
	demoDisk    = sync.OnceValue(func() []byte { return try.Get(demo.Disk()) })
	demoProgram = sync.OnceValue(func() []byte { return try.Get(demo.Program()) })
)

func newRig(t testing.TB) *rig {
	m := try.Get(machine.New(machine.Config{
		Memory: 1 << 20, Drives: []machine.Drive{{Type: "rp06", Disk: disk.InMemory(bytes.Clone(demoDisk()))}},
	}))
	t.Cleanup(func() { _ = m.Close() })
	if err := guest.Attach(m).Boot(guest.Options{}); err != nil {
		t.Fatal(err)
	}
	m.RunFor(sbi.Second)
	m.Console.Type("primes 1000\r")
	return &rig{NewStub(m), m, try.Get(aout.Parse(demoProgram()))}
}

// exchange gives the stub some bytes, and up to a second to answer them.
func (r *rig) exchange(data string) string {
	r.Receive([]byte(data))
	for end := r.machine.Now() + sbi.Second; r.advance != nil && r.machine.Now() < end; {
		if !r.Poll() && r.advance != nil {
			r.machine.RunFor(100 * sbi.Microsecond)
		}
	}
	return string(r.Output())
}

func frame(text string) string { return fmt.Sprintf("$%s#%02x", text, checksum([]byte(text))) }

// ask sends a packet, and returns the text of the last reply.
func (r *rig) ask(format string, args ...any) string {
	reply := r.exchange(frame(fmt.Sprintf(format, args...)))
	text, _, _ := strings.Cut(reply[strings.LastIndexByte(reply, '$')+1:], "#")
	return text
}

func (r *rig) symbol(name string) uint32 {
	s, _ := r.program.Symbols.Lookup(name)
	return s.Value
}

// What GDB must print for testdata/session.gdb. The values follow from the demo's source.
var printed = []string{
	`Breakpoint 1, \w+ in isprime \(2\)`, `in isprime \(3\)`, `#1 +\w+ in primes`, `r4 +0x3\s`, `\w+ in primes`,
	`Old value = (\d+)`, `incl`, `Breakpoint 3, \w+ in primes`, `Breakpoint 3, \w+ in primes`, `No more reverse-execution history`,
	`Breakpoint 4, \w+ in printf`, `168\s+1000`, `VER: PCS`, `SIGINT`, `= 4242`, `34120000`,
}

func TestRealGDB(t *testing.T) {
	gdb := os.Getenv("VAX11_GDB")
	if gdb == "" {
		t.Skip("VAX11_GDB does not name a GDB for the VAX")
	}
	r, listener := newRig(t), try.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close() //nolint:errcheck // only listened on
	program := filepath.Join(t.TempDir(), "demo.elf")
	if err := os.WriteFile(program, r.program.ELF(), 0o666); err != nil {
		t.Fatal(err)
	}
	dialogue := make(chan []byte)
	go func() {
		var log []byte
		conn, err := listener.Accept()
		for buffer, n := make([]byte, MaxPacket), 0; err == nil; {
			if n, err = conn.Read(buffer); n > 0 {
				reply := r.exchange(string(buffer[:n]))
				log = fmt.Appendf(log, "%q %q\n", buffer[:n], reply)
				_, err = conn.Write([]byte(reply))
			}
		}
		dialogue <- log
	}()
	out, err := exec.Command(gdb, "-nx", "-batch", "-ex", "target remote "+listener.Addr().String(), "-x", "testdata/session.gdb", program).CombinedOutput()
	if err != nil || !regexp.MustCompile("(?s)"+strings.Join(printed, ".*")).Match(out) {
		t.Fatalf("%v:\n%s", err, out)
	}
	t.Logf("%s", out)
	if log := <-dialogue; *record {
		if err := os.WriteFile(dialogueFile, log, 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// recorded returns what GDB 7.3.1 sent in TestRealGDB, and the replies that satisfied it.
// After a change to the demo, set VAX11_GDB and run that test with -record.
func recorded() (pairs [][2]string) {
	for line := range bytes.Lines(try.Get(os.ReadFile(dialogueFile))) {
		sent := try.Get(strconv.QuotedPrefix(string(line)))
		pairs = append(pairs, [2]string{try.Get(strconv.Unquote(sent)), try.Get(strconv.Unquote(strings.TrimSpace(string(line[len(sent):]))))})
	}
	return pairs
}

func TestRecordedDialogue(t *testing.T) {
	r := newRig(t)
	for i, pair := range recorded() {
		if got := r.exchange(pair[0]); got != pair[1] {
			t.Fatalf("%s:%d: %q got %q, want %q", dialogueFile, i+1, pair[0], got, pair[1])
		}
	}
	if !r.debug.Running() || r.debug.Recording() || len(r.debug.Points()) > 0 {
		t.Error("detaching has not left the machine as it was")
	}
}

func TestBadPackets(t *testing.T) {
	r := newRig(t)
	for _, packet := range []string{
		"m", "m0", "m0,0", "m0,x", "m100000000,4", "M0,2:00", "M0,1:zz", "G00", "p11", "p-1", "P11=00000000", "P1=00", "P10=ffffffff",
		"Z0", "Z0,0", "Z2,0,0", "Z2,0,ffffffff", "Z2,ffffffff,2", "cx", "qRcmd,6",
	} {
		if got := r.ask("%s", packet); got != badPacket {
			t.Errorf("%s got %q", packet, got)
		}
	}
	for _, c := range [][2]string{
		{frame("mc0000000,4"), "+" + frame(badAddress)}, {frame("Mc0000000,1:00"), "+" + frame(badAddress)},
		{frame("vNothing"), "+" + frame("")}, {"-", frame("")}, {"$g#00", "-"}, {"$g#zz", "-"}, {"$g" + frame("qAttached"), "+" + frame("1")},
		{"$" + strings.Repeat("m", 1<<20), frame(badPacket)}, {frame("qAttached"), "+" + frame("1")},
		{frame("QStartNoAckMode"), "+" + frame(ok)}, {"$g#00", frame(badPacket)},
	} {
		if got := r.exchange(c[0]); got != c[1] {
			t.Errorf("%.40q got %q, want %q", c[0], got, c[1])
		}
	}
	if got := r.ask("m80000000,ffffffff"); len(got) != MaxPacket || cap(r.text) > 2*MaxPacket {
		t.Errorf("a reply of %d bytes, and %d kept of a packet", len(got), cap(r.text))
	}
}

func TestThePastIsReadOnly(t *testing.T) {
	r := newRig(t)
	r.ask("s")
	r.ask("bs")
	for _, packet := range []string{"P0=00000000", "M80000000,1:00", "c80000000"} {
		if got := r.ask("%s", packet); got != readOnly {
			t.Errorf("%s got %q", packet, got)
		}
	}
}

// A search takes many turns of the machine's loop, and the other debugger may act between them.
func TestSearchGivesWayToTheOtherDebugger(t *testing.T) {
	begin := func() (r *rig, present string) {
		r = newRig(t)
		r.ask("Z0,%x,1", r.symbol("isprime")+2)
		r.ask("c")
		r.ask("z0,%x,1", r.symbol("isprime")+2)
		r.ask("Z0,1,1") // never reached
		return r, r.ask("g")
	}
	check := func(what string, r *rig, present string) {
		t.Helper()
		if got := r.readRegisters(0, numRegisters); got != present || r.debug.InPast() {
			t.Errorf("after %s the registers are %s, want %s", what, got, present)
		}
	}
	for _, command := range []string{"RECORD OFF", "REPLAY/ALL"} {
		r, present := begin()
		r.Receive([]byte(frame("bc")))
		r.Poll()
		r.console.Line(command)
		if got := r.exchange(""); !strings.HasSuffix(got, frame(stoppedBy(sigStop))) {
			t.Errorf("after %s, GDB got %q", command, got)
		}
		check(command, r, present)
	}

	r, present := begin()
	r.console.Line("REVERSE CONTINUE")
	r.ask("D")
	for r.console.Busy() {
		r.console.Poll()
	}
	check("GDB has left", r, present)
}

func TestStepsPassOverInterrupts(t *testing.T) {
	r := newRig(t)
	isprime := r.symbol("isprime") + 2
	r.ask("Z0,%x,1", isprime)
	r.ask("c")
	r.ask("z0,%x,1", isprime)
	ticks := func() string { return r.ask("m%x,4", r.symbol("ticks")) }
	before := ticks()
	var path []string
	for range 40 {
		r.machine.RunFor(20 * sbi.Millisecond) // the user thinks
		path = append(path, r.ask("g"))
		r.ask("s")
		if name, _ := r.debug.Symbols.Name(r.cpu.Reg(15)); name != "_isprime" && name != "_primes" {
			t.Fatalf("a step has gone into %s", name)
		}
	}
	if ticks() == before {
		t.Fatal("there was no interrupt")
	}
	for i := len(path) - 1; i >= 0; i-- {
		if r.ask("bs"); r.ask("g") != path[i] {
			t.Fatalf("going back to step %d gives %s, want %s", i, r.ask("g"), path[i])
		}
	}
}

func TestReadWatchpointPassesOverWrites(t *testing.T) {
	r := newRig(t)
	r.ask("Z0,%x,1", r.symbol("isprime")+2)
	r.ask("c")
	r.ask("z0,%x,1", r.symbol("isprime")+2)
	argument := r.cpu.Reg(12) + 4
	r.ask("Z3,%x,4", argument)
	r.ask("Z2,%x,4", argument) // another kind of point there makes no difference
	r.ask("z2,%x,4", argument)
	for range 3 { // each call writes it, and then reads it
		if got, want := r.ask("c"), fmt.Sprintf("T05rwatch:%x;", argument); got != want || r.debug.Symbols.Label(r.cpu.Reg(15)) != "_isprime+6" {
			t.Fatalf("got %q at %s", got, r.debug.Symbols.Label(r.cpu.Reg(15)))
		}
	}
}

// Each run boots a machine, and Go would spend a minute of such runs shortening each
// input that finds new code. So fuzz this with -fuzzminimizetime 0.
func FuzzPackets(f *testing.F) {
	for _, seed := range []string{"g\nm80000000,8\nZ2,80000000,4\ns\nbs\nbc\nD", "Pf=00000000\nc\nqRcmd,73686f77", "M80000400,1:00\nS05\nk", "$g#6", "s\n>reverse step\n>print *(int *)$sp\n>break 200 do show\nc"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		r := newRig(t)
		for _, line := range strings.SplitN(input, "\n", 16) {
			if command, found := strings.CutPrefix(line, ">"); found { // the fuzzer is slow to find hexadecimal
				line = fmt.Sprintf("qRcmd,%x", command)
			}
			if r.Receive([]byte(line + frame(line))); !r.Poll() {
				r.machine.RunFor(sbi.Millisecond)
			}
			if r.Output(); len(r.text) > MaxPacket+2 {
				t.Fatalf("%d bytes of a packet are kept", len(r.text))
			}
		}
		r.Detach()
	})
}
