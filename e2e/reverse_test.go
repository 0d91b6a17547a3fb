package e2e

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

// outside is the far end of a line, the Ethernet and the printer. It counts all that the guest sends.
type outside struct {
	keys          []byte
	frames        [][]byte
	screen        strings.Builder
	sent, printed int
}

func (o *outside) Print(byte)              { o.printed++ }
func (*outside) Condition() lp11.Condition { return lp11.Ready }
func (*outside) String() string            { return "paper" }

// Send answers each frame with a copy of it for everyone, which the guest takes by DMA.
func (o *outside) Send(frame []byte) {
	o.sent++
	o.frames = append(o.frames, append([]byte("\xff\xff\xff\xff\xff\xff"), frame[6:]...))
}

func (o *outside) Receive() (frame []byte) {
	if len(o.frames) > 0 {
		frame, o.frames = o.frames[0], o.frames[1:]
	}
	return frame
}

type outsideLine struct{ *outside }

func (outsideLine) Carrier() bool            { return true }
func (outsideLine) Ready() bool              { return true }
func (outsideLine) SetControl(_, _ bool)     {}
func (l outsideLine) Transmit(c serial.Char) { l.screen.WriteByte(byte(c) & 0x7F) }

func (l outsideLine) Receive() (c serial.Char, ok bool) {
	if ok = len(l.keys) > 0; ok {
		c, l.keys = serial.Char(l.keys[0]), l.keys[1:]
	}
	return c, ok
}

// countedDisk counts every use of a disk.
type countedDisk struct {
	*disk.Memory
	uses int
}

func (d *countedDisk) WriteAt(p []byte, at int64) (int, error) {
	d.uses++
	return d.Memory.WriteAt(p, at)
}

// recordedSystem is 4.3BSD with every kind of device, and notes of what it was like at some moments.
type recordedSystem struct {
	*machine.Machine
	t       *testing.T
	system  *guest.System
	agent   *agent.Agent
	random  *rand.Rand
	console strings.Builder
	outside outside
	disk    countedDisk
	tape    devicetest.Tape

	hostTime time.Duration
	noting   bool
	moments  []recordedMoment
}

type recordedMoment struct {
	at    cpu.Position
	state string
}

func newRecordedSystem(t *testing.T, engine string) *recordedSystem {
	seed := uint64(11780)
	if guesttest.Soaking() {
		seed = rand.Uint64()
		t.Log("seed", seed)
	}
	s := &recordedSystem{t: t, random: rand.New(rand.NewPCG(seed, 0))}
	image := try.Get(os.Open(guesttest.BSDDisk(t)))
	s.disk.Memory = disk.Over(image, try.Get(image.Stat()).Size())
	s.Machine = try.Get(machine.New(machine.Config{
		Drives: []machine.Drive{{Type: "rp06", Disk: &s.disk}, {Type: "te16", Tape: &s.tape}},
		Lines:  []dz11.Port{outsideLine{&s.outside}}, Printer: &s.outside,
		Ethernet: machine.Ethernet{MAC: deuna.MAC{8, 0, 0x2B, 1, 2, 3}, Port: &s.outside},
		Terminal: &s.console, Engine: machine.Engine(engine), Clock: machine.HostClock,
		// Like a real host's, this clock never gives the same answer twice.
		Elapsed: func() time.Duration {
			s.hostTime += time.Duration(s.random.IntN(1000)) * time.Microsecond
			return s.hostTime
		},
	}))
	t.Cleanup(func() { try.Do(cmp.Or(s.Close(), image.Close())) })
	s.system = guest.Attach(s.Machine)
	s.agent = agent.Attach(s.Machine, s.system, agent.Host{After: time.After})
	return s
}

// state describes every register, and all of memory.
func (s *recordedSystem) state() string {
	c := s.CPU.Snapshot()
	return fmt.Sprintf("%X %X %X %X %X %v %v, %d instructions, memory %X", c.R, uint32(c.PSL), c.Stacks, c.SCBB, c.ASTLVL, c.Registers, c.Mapping,
		c.Counts.Instructions, crc32.ChecksumIEEE(s.RAM.Bytes()))
}

// traffic describes all that has left the machine.
func (s *recordedSystem) traffic() string {
	return fmt.Sprint(s.Now(), s.disk.uses, s.tape.Position(), s.console.Len(), s.outside.screen.Len(), s.outside.sent, s.outside.printed)
}

// runUntil runs slices of random lengths, and notes a moment after about one in every so many.
func (s *recordedSystem) runUntil(every int, done func() bool) {
	s.t.Helper()
	for limit := time.Now().Add(40 * time.Second); !done(); {
		s.Poll()
		switch stop := s.Run(sbi.Cycle(1 + s.random.IntN(200_000))); {
		case time.Now().After(limit):
			s.t.Fatalf("it has not finished:\n%s\n%s", &s.console, &s.outside.screen)
		case stop.Resting() && stop.Next != sbi.Never:
			s.SkipTo(stop.Next)
		case stop.Resting():
			s.hostTime += min(stop.Sleep, time.Second)
		case s.noting && s.random.IntN(every) == 0:
			s.noteMoment()
		}
	}
}

// noteMoment notes the state between two instructions, at which nothing else is going to happen.
func (s *recordedSystem) noteMoment() {
	step := func() bool { return s.CPU.Run(s.Now()+1) == cpu.Elapsed && !s.CPU.Snapshot().AtEvent }
	if s.CPU.PSL().IPL() > 0 { // the host's own processes cannot be stepped
		step = func() bool { return s.CPU.PSL().IPL() > 0 && s.CPU.Step() == cpu.Elapsed }
	}
	for range 1 + s.random.IntN(5) {
		if !step() {
			return
		}
	}
	if m := (recordedMoment{s.CPU.Recording().Position(), s.state()}); step() {
		s.moments = append(s.moments, m)
	}
}

// expect runs until a terminal shows a pattern, and returns what it has shown since it was last asked.
func (s *recordedSystem) expect(screen *strings.Builder, every int, pattern string) string {
	s.t.Helper()
	wanted, seen := regexp.MustCompile(pattern), 0
	s.runUntil(every, func() bool {
		grown := screen.Len() > seen
		seen = screen.Len()
		return grown && wanted.MatchString(screen.String())
	})
	defer screen.Reset()
	return screen.String()
}

// revisit goes to each moment in a random order, and then back to the present.
func (s *recordedSystem) revisit(least int) {
	s.t.Helper()
	if len(s.moments) < least {
		s.t.Fatalf("only %d moments were noted", len(s.moments))
	}
	s.Console.Pause()
	debugger, recording := s.Console.Debugger(), s.CPU.Recording()
	present, traffic := s.state(), s.traffic()
	s.random.Shuffle(len(s.moments), func(i, j int) { s.moments[i], s.moments[j] = s.moments[j], s.moments[i] })
	for _, m := range s.moments {
		if m.at > recording.Position() {
			debugger.ToPresent()
		}
		if err := debugger.ReverseStep(uint64(recording.Position() - m.at)).Finish().Err; err != nil || s.state() != m.state {
			s.t.Fatalf("at %d: %v\ngot  %s\nwant %s", m.at, err, s.state(), m.state)
		}
		s.RunFor(sbi.Second)
	}

	// Every instruction of the recording is replayed once, which checks the end of each segment.
	debugger.ReverseStep(1 << 62).Finish()
	try.Do(debugger.AddPoint(debug.Point{Address: 0xBFFFFFF0}))
	debugger.ToPresent()
	if search := debugger.ReverseContinue().Finish(); search.Err != nil || !search.AtStart {
		s.t.Fatalf("the search ended with %v", search.Err)
	}
	debugger.ToPresent()
	if s.state() != present || s.traffic() != traffic {
		s.t.Fatalf("the present was\n%s, %s\nand is now\n%s, %s", present, traffic, s.state(), s.traffic())
	}
	s.noting = false
	s.Console.Resume()
}

func TestEveryMomentOfABusySystemComesBack(t *testing.T) {
	guesttest.EachEngine(t, func(t *testing.T, engine string) {
		s := newRecordedSystem(t, engine)
		try.Do(s.system.Boot(guest.Options{}))
		s.expect(&s.console, 1, "login: ")
		s.expect(&s.outside.screen, 1, "login: ")
		s.Console.Debugger().Record(debug.DefaultRecordLimit)
		s.noting = true

		const every = 3
		s.Console.Type("root\r")
		s.outside.keys = []byte("root\r")
		s.expect(&s.outside.screen, every, "# $")
		s.expect(&s.console, every, "# $")
		s.outside.keys = []byte("ifconfig de0 10.0.0.1; ping 10.0.0.2 56 3 & mknod /dev/lp c 15 0; ls -l /etc >/dev/lp; tar c /etc/g*; tar tv; echo end$status\r")
		s.Console.Type("cd /tmp; echo 'main(){puts(\"hello\");}' >h.c; cc h.c; a.out; grep tcp /etc/services >found; echo end$status\r")
		s.expect(&s.console, every, `hello\s+end0`)
		s.expect(&s.outside.screen, every, "end0")

		s.SetMode(machine.Timed)
		s.Console.Type("cp /vmunix /tmp/copy; echo end$status\r")
		s.expect(&s.console, every, "end0")
		for _, mode := range []machine.Mode{machine.Real, machine.Fast} {
			s.SetMode(mode)
			var out strings.Builder
			done := make(chan error, 1)
			go func() {
				done <- s.agent.Spawn(t.Context(), agent.Console(s.Machine), func(p *agent.Process) error {
					_, err := p.Run(t.Context(), agent.Command{Args: []string{"cat", "/tmp/h.c"}, User: try.Get(p.LookupUser("root")), Stdin: strings.NewReader(""), Stdout: &out, Stderr: io.Discard})
					return err
				})
			}()
			s.runUntil(every, func() bool { return len(done) > 0 })
			if err := <-done; err != nil || !strings.HasPrefix(out.String(), "main") {
				t.Fatal(err, &out)
			}
		}
		if o := &s.outside; o.sent == 0 || o.printed == 0 || s.Usage(machine.Unit{Family: machine.MassbusTapes}).Reads == 0 {
			t.Fatalf("a device was not used: %s", s.traffic())
		}
		s.revisit(100)

		s.Console.Type("cmp /vmunix /tmp/copy && cp /tmp/a.out /again; echo end$status\r")
		s.expect(&s.console, every, "end0")
		try.Do(s.system.Leave(t.Context()))
		try.Do(s.system.Boot(guest.Options{Single: true}))
		s.expect(&s.console, every, "# $")
		s.Console.Type("/again; /etc/fsck -n; echo end$?\r")
		if got := s.expect(&s.console, every, `end\d`); !strings.Contains(got, "hello") || !strings.Contains(got, "end0") || strings.Contains(got, "? no") {
			t.Errorf("after going on:\n%s", got)
		}
	})
}
