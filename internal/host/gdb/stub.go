// Package gdb serves GDB's remote protocol. A Stub is one debugger's session, and is a
// client of package debug beside the console. A Server gives it a socket.
package gdb

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/machine"
)

// The replies that say little. An error has the number of EINVAL, EFAULT, ENOSPC or EROFS.
const (
	ok          = "OK"
	unsupported = ""
	badPacket   = "E16"
	badAddress  = "E0e"
	noRoom      = "E1c"
	readOnly    = "E1e"
	// later is no reply: one will be sent when the processor stops.
	later = "\x00"
)

// GDB's registers are R0 to PC, and then the PSL.
const pslNumber, numRegisters = 16, 17

// Stub answers one debugger. It belongs to the goroutine that runs the machine, and no method of it blocks.
type Stub struct {
	wire
	cpu     *cpu.CPU
	console *console.Console
	debug   *debug.Debugger

	attached, gone bool
	resumes        bool // the processor is to run when the debugger goes
	records        bool // the recording is this debugger's, and ends with it
	atMask         bool // the debugger is shown the entry mask that comes before the PC
	process        debug.Selector
	readsOnly      map[uint32]bool // the watchpoints that pass over writes

	motion
}

// NewStub returns a stub that halts the machine when its first packet comes.
func NewStub(m *machine.Machine) *Stub {
	return &Stub{cpu: m.CPU, console: m.Console, debug: m.Console.Debugger(), readsOnly: map[uint32]bool{}}
}

// Receive takes bytes from the debugger.
func (s *Stub) Receive(data []byte) {
	s.receive(data, func(packet string) {
		if s.gone {
			return
		}
		s.attach()
		s.halt() // no debugger sends a packet while it waits for a stop
		if reply := s.answer(packet); reply != later {
			s.send(reply)
		}
	}, s.interrupt)
}

// Output returns what is to be sent to the debugger, and forgets it.
func (s *Stub) Output() []byte {
	out := s.out
	s.out = nil
	return out
}

// Attached reports whether a debugger has the machine.
func (s *Stub) Attached() bool { return s.attached }

func (s *Stub) attach() {
	if s.attached {
		return
	}
	s.attached, s.resumes = true, s.debug.Running()
	s.console.Share(func(hits []debug.Hit) { s.hits = hits })
	s.debug.Halt()
	if s.records = !s.debug.Recording(); s.records {
		s.debug.Record(debug.DefaultRecordLimit)
	}
}

// Detach removes the debugger's breakpoints, and lets the machine run on in the present.
func (s *Stub) Detach() {
	if s.gone = true; !s.attached {
		return
	}
	s.halt()
	s.attached = false
	s.debug.RemovePoints(func(p debug.Point) bool { return p.Owner == debug.Remote })
	if s.debug.ToPresent(); s.records {
		s.debug.StopRecording()
	}
	if s.resumes && !s.debug.Ended() {
		s.console.RunOn()
	}
	s.console.Share(nil)
}

func (s *Stub) answer(packet string) string {
	if packet == "" {
		return unsupported
	}
	switch rest := packet[1:]; packet[0] {
	case '?':
		return stoppedBy(sigTrap)
	case 'g':
		return s.readRegisters(0, numRegisters)
	case 'G':
		if len(rest) != 8*numRegisters {
			return badPacket
		}
		return s.writeRegisters(0, rest)
	case 'p':
		if n, good := numbers(rest, 1); good && n[0] < numRegisters {
			return s.readRegisters(n[0], 1)
		}
		return badPacket
	case 'P':
		number, value, _ := strings.Cut(rest, "=")
		if n, good := numbers(number, 1); good && n[0] < numRegisters && len(value) == 8 {
			return s.writeRegisters(n[0], value)
		}
		return badPacket
	case 'm':
		return s.readMemory(rest)
	case 'M':
		return s.writeMemory(rest)
	case 'Z', 'z':
		return s.point(rest, packet[0] == 'Z')
	case 'c', 's':
		return s.resume(packet[0] == 's', rest)
	case 'C', 'S': // a processor takes no signal
		_, address, _ := strings.Cut(rest, ";")
		return s.resume(packet[0] == 'S', address)
	case 'b':
		return s.reverse(rest)
	case 'H', 'T': // there is one thread
		return ok
	case 'D':
		s.Detach()
		return ok
	case 'k': // ending the machine would lose what the guest has not written
		s.Detach()
		return later
	}
	return s.query(packet)
}

func (s *Stub) query(packet string) string {
	name, rest := packet, ""
	if i := strings.IndexAny(packet, ":,;"); i >= 0 {
		name, rest = packet[:i], packet[i+1:]
	}
	switch name {
	case "qSupported":
		return fmt.Sprintf("PacketSize=%x;QStartNoAckMode+;ReverseStep+;ReverseContinue+", MaxPacket)
	case "QStartNoAckMode":
		s.noAcks = true
		return ok
	case "qAttached": // so that leaving GDB detaches
		return "1"
	case "qRcmd":
		if line, err := hex.DecodeString(rest); err == nil {
			return s.monitor(string(line))
		}
		return badPacket
	}
	return unsupported
}

// numbers reads a list of count hexadecimal longwords.
func numbers(text string, count int) (list []uint32, good bool) {
	for _, field := range strings.SplitN(text, ",", count) {
		n, err := strconv.ParseUint(field, 16, 32)
		if err != nil {
			return nil, false
		}
		list = append(list, uint32(n))
	}
	return list, len(list) == count
}

func (s *Stub) readRegisters(first, count uint32) string {
	var data []byte
	for n := first; n < first+count; n++ {
		v := uint32(s.cpu.PSL())
		if n != pslNumber {
			v = s.cpu.Reg(isa.Reg(n))
		}
		if n == uint32(isa.PC) && s.atMask && s.justCalled(v-maskSize) {
			v -= maskSize
		}
		data = binary.LittleEndian.AppendUint32(data, v)
	}
	return hex.EncodeToString(data)
}

func (s *Stub) writeRegisters(first uint32, text string) string {
	data, err := hex.DecodeString(text)
	last := first + uint32(len(data)/4) - 1
	switch {
	case err != nil, last == pslNumber && isa.PSL(binary.LittleEndian.Uint32(data[len(data)-4:]))&isa.PSLMBZ != 0:
		return badPacket
	case s.debug.InPast():
		return readOnly
	}
	s.debug.Disturb(debug.AfterDeposit)
	for n := first; n <= last; n++ {
		if v := binary.LittleEndian.Uint32(data[4*(n-first):]); n == pslNumber {
			s.cpu.SetPSL(isa.PSL(v))
		} else {
			s.cpu.SetReg(isa.Reg(n), v)
		}
	}
	return ok
}

// readMemory may return fewer bytes than were asked for, and the debugger then asks for the rest.
func (s *Stub) readMemory(text string) string {
	n, good := numbers(text, 2)
	if !good || n[1] == 0 {
		return badPacket
	}
	if data := s.debug.Read(n[0], make([]byte, min(n[1], MaxPacket/2))); len(data) > 0 {
		return hex.EncodeToString(data)
	}
	return badAddress
}

func (s *Stub) writeMemory(text string) string {
	place, digits, _ := strings.Cut(text, ":")
	n, good := numbers(place, 2)
	data, err := hex.DecodeString(digits)
	switch {
	case !good || err != nil || uint32(len(data)) != n[1]:
		return badPacket
	case s.debug.InPast():
		return readOnly
	case !s.debug.Write(n[0], data):
		return badAddress
	}
	return ok
}

// The kinds of point, by their numbers in a Z packet.
const (
	softBreak = iota
	hardBreak
	writeWatch
	readWatch
	accessWatch
)

// point sets or removes one. No breakpoint is written into memory, so the guest cannot see it.
func (s *Stub) point(text string, set bool) string {
	n, good := numbers(text, 3)
	if !good {
		return badPacket
	} else if n[0] > accessWatch {
		return unsupported
	}
	p := debug.Point{Address: n[1], Owner: debug.Remote, Process: s.process, Programs: s.programAt(n[1]), Reads: n[0] >= readWatch}
	if n[0] >= writeWatch {
		if p.Length = n[2]; p.Length == 0 || p.Length > debug.MaxWatched || uint64(p.Address)+uint64(p.Length) > 1<<32 {
			return badPacket
		}
	}
	if p.Reads {
		delete(s.readsOnly, p.Address)
	}
	s.debug.RemovePoints(func(old debug.Point) bool {
		return old.Owner == debug.Remote && old.Address == p.Address && old.Length == p.Length && old.Reads == p.Reads
	})
	if set && s.debug.AddPoint(p) != nil {
		return noRoom
	}
	if set && n[0] == readWatch {
		s.readsOnly[p.Address] = true
	}
	return ok
}

// programAt returns the program that the console was last given, if that has an address in process space.
func (s *Stub) programAt(address uint32) []debug.Program {
	programs := s.debug.Symbols.Programs()
	i := slices.IndexFunc(programs, func(p debug.Program) bool { return address < mmu.P1Base && !p.Transient && p.InText(address) })
	if i < 0 || s.process != "" {
		return nil
	}
	return programs[i : i+1]
}

// maxMonitor is the most that one command may print.
const maxMonitor = 1 << 20

// monitor does a command of the console's, or "process".
func (s *Stub) monitor(line string) string {
	if words := strings.Fields(line); len(words) > 0 && len(words) <= 2 && strings.EqualFold(words[0], "process") {
		if s.process = debug.Selector(strings.Join(words[1:], "")); s.process == "" {
			s.print("Breakpoints and watchpoints stop any process.\n")
		} else {
			s.print(fmt.Sprintf("Breakpoints and watchpoints stop only process %s.\n", s.process))
		}
		return ok
	}
	if strings.TrimSpace(line) == "" {
		line = "HELP"
	}
	text := &cappedText{}
	command, err := s.console.Ask(line, text)
	if err != nil {
		s.print(err.Error() + "\n")
		return ok
	}
	s.cancel = command.Cancel
	s.advance = func() (string, bool) {
		if !command.Done() {
			return "", false
		}
		s.resumes = s.resumes || s.debug.Running() // as it is after BOOT
		s.print(text.String())
		return ok, true
	}
	return later
}

type cappedText struct{ strings.Builder }

func (t *cappedText) Write(p []byte) (int, error) { return t.WriteString(string(p)) }

func (t *cappedText) WriteString(text string) (int, error) {
	if t.Len() < maxMonitor {
		if t.Builder.WriteString(text); t.Len() >= maxMonitor {
			t.Builder.WriteString("(the rest is left out)\n")
		}
	}
	return len(text), nil
}

// print has the debugger show some text. Old ones take only short packets of it.
func (s *Stub) print(text string) {
	for piece := range slices.Chunk([]byte(text), 128) {
		s.send("O" + hex.EncodeToString(piece))
	}
}
