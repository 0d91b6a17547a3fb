package dz11_test

import (
	"bytes"
	"testing"

	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/serial"
	. "github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

// As the 32V and 4.3BSD drivers have them.
const (
	csr  = 0o760100
	rbuf = csr + 2
	lpr  = csr + 2
	tcr  = csr + 4
	dtr  = csr + 5
	tbuf = csr + 6
	brk  = csr + 7
	msr  = csr + 7

	maint = 0o10
	clr   = 0o20
	mse   = 0o40
	rie   = 0o100
	rdone = 0o200
	sae   = 0o10000
	sa    = 0o20000
	tie   = 0o40000
	trdy  = 0o100000

	b300    = 0o25 << 8
	b9600   = 0o36 << 8
	bits7   = 0o20
	bits8   = 0o30
	penable = 0o100

	valid   = 0o100000
	overrun = 0o40000
	framing = 0o20000
)

type port struct {
	in, out               []serial.Char
	carrier, stalled, dtr bool
}

func (p *port) Carrier() bool          { return p.carrier }
func (p *port) Ready() bool            { return !p.stalled }
func (p *port) Transmit(c serial.Char) { p.out = append(p.out, c) }
func (p *port) SetControl(dtr, _ bool) { p.dtr = dtr }
func (p *port) Receive() (c serial.Char, ok bool) {
	if ok = len(p.in) > 0; ok {
		c, p.in = p.in[0], p.in[1:]
	}
	return c, ok
}

type rig struct {
	*Rig
	board *dz11.Board
	ports [8]port
}

func newRig(t testing.TB) *rig {
	r := &rig{Rig: New(t)}
	r.board = dz11.New(r.Adaptor, 0, r.wiring())
	return r
}

func (r *rig) wiring() (ports [8]dz11.Port) {
	for i := range ports {
		ports[i] = &r.ports[i]
	}
	return ports
}

// open returns a board as a driver leaves it with every line open.
func open(t testing.TB) *rig {
	r := newRig(t)
	r.SetWord(csr, mse|rie|tie)
	for line := range uint16(8) {
		r.SetWord(lpr, b9600|bits8|line)
	}
	return r
}

func (r *rig) arrive(line int, text []byte) {
	for _, b := range text {
		r.ports[line].in = append(r.ports[line].in, serial.Char(b))
	}
	r.board.Poll()
}

func TestProbe(t *testing.T) {
	r := newRig(t)
	for unit := 1; unit < 4; unit++ {
		dz11.New(r.Adaptor, unit, r.wiring())
	}
	for unit := range uint32(4) {
		r.SetWord(csr+8*unit, tie|mse|1)
		Want(t, "the DZ32's bit", r.Word(csr+8*unit)&1, 0)
		r.SetByte(tcr+8*unit, 1)
		Want(t, "the vector, with nothing connected", r.Interrupt(), 0o304+8*unit)
		r.SetWord(csr+8*unit, clr|1)
		Want(t, "CSR after a master clear", r.Word(csr+8*unit), 0)
	}
	Want(t, "a time-out", r.Reg(Status), 0)
}

func TestByteWritesTouchOnlyTheirByte(t *testing.T) {
	r := open(t)
	r.arrive(1, []byte("x"))
	r.ports[2].carrier = true
	r.SetByte(dtr, 0x81)
	r.SetByte(tcr, 0x04)
	Want(t, "TCR", r.Word(tcr), 0x8104)
	r.SetByte(dtr, 0x01)
	Want(t, "TCR", r.Word(tcr), 0x0104)
	r.SetByte(brk, 0)
	Want(t, "characters sent by a write to the break byte", len(r.ports[2].out), 0)
	r.SetByte(tbuf, 'a')
	r.SetByte(tbuf, 'b')
	Want(t, "characters sent, with no break from carrier's bits", [2]serial.Char(r.ports[2].out), [2]serial.Char{'a', 'b'})
	Want(t, "carrier", r.Byte(msr), 4)
	r.SetByte(lpr, 7)
	Want(t, "RBUF after a write to LPR", r.Word(rbuf), valid|1<<8|'x')
}

func TestReadyNamesAnEnabledLineThatHasRoom(t *testing.T) {
	r := open(t)
	r.ports[5].stalled = true
	r.SetByte(tcr, 1<<1|1<<5|1<<6)
	Want(t, "interrupt", r.Interrupt(), 0o304)
	for _, line := range []uint16{1, 6, 1, 6} {
		Want(t, "CSR", r.Word(csr)&(trdy|0x700), trdy|line<<8)
		r.SetByte(tbuf, 'a')
	}
	r.SetByte(tcr, 1<<5|1<<6)
	Want(t, "CSR with that line disabled", r.Word(csr)&(trdy|0x700), trdy|6<<8)
	r.SetByte(tcr, 1<<5)
	Want(t, "TRDY with only a stalled line", r.Word(csr)&trdy, 0)
	Want(t, "interrupt", r.Interrupt(), 0)
	r.SetByte(tbuf, 'z')
	r.ports[5].stalled = false
	r.board.Poll()
	Want(t, "interrupt when it has room", r.Interrupt(), 0o304)
	Want(t, "characters sent", [3]int{len(r.ports[1].out), len(r.ports[5].out), len(r.ports[6].out)}, [3]int{2, 0, 2})
	Want(t, "events at full speed", r.Bus.Clock.Next(), sbi.Never)
}

func TestEachCharacterInterrupts(t *testing.T) {
	r := open(t)
	r.SetByte(tcr, 1)
	r.arrive(3, []byte("ab"))
	for _, want := range "ab" {
		Want(t, "interrupt", r.Interrupt(), 0o300)
		Want(t, "RBUF", r.Word(rbuf), valid|3<<8|uint16(want))
	}
	Want(t, "an empty silo", r.Word(rbuf)&valid, 0)
	for range 2 {
		Want(t, "interrupt", r.Interrupt(), 0o304)
		Want(t, "another, with nothing sent", r.Interrupt(), 0)
		r.SetByte(tbuf, 'a')
	}
}

func TestSiloAlarmsAtSixteenAndHoldsSixtyFour(t *testing.T) {
	r := open(t)
	r.SetWord(csr, mse|rie|sae)
	r.arrive(0, make([]byte, 15))
	Want(t, "CSR", r.Word(csr)&(sa|rdone), rdone)
	Want(t, "interrupt at 15", r.Interrupt(), 0)
	r.arrive(0, make([]byte, 1))
	Want(t, "CSR", r.Word(csr)&(sa|rdone), sa|rdone)
	Want(t, "interrupt at 16", r.Interrupt(), 0o300)
	r.arrive(0, make([]byte, 100))
	Want(t, "characters kept waiting outside", len(r.ports[0].in), 116-64)
	for range 116 {
		Want(t, "RBUF", r.Word(rbuf), valid)
	}
	Want(t, "CSR", r.Word(csr)&(sa|rdone), 0)
	Want(t, "interrupt", r.Interrupt(), 0)
}

func TestAFloodDoesNotShutOutAnotherLine(t *testing.T) {
	r := open(t)
	r.arrive(0, make([]byte, 1000))
	r.arrive(4, []byte("k"))
	for range 66 {
		if r.Word(rbuf) == valid|4<<8|'k' {
			return
		}
	}
	t.Fatal("the key is not among the next 66 characters")
}

func TestLineParameters(t *testing.T) {
	r := open(t)
	r.SetWord(lpr, b300|bits7|penable|2)
	Want(t, "the description", r.board.Parameters(2).String(), "300 7E1")
	r.arrive(2, []byte{0xC1})
	Want(t, "a character of seven bits", r.Word(rbuf), valid|2<<8|0x41)
	r.SetWord(lpr, b9600&^0o10000|bits8|2)
	r.arrive(2, []byte{0xC1})
	Want(t, "with the receiver off", r.Word(rbuf)&valid, 0)
	r.SetWord(lpr, b9600|bits8|2)
	Want(t, "a character of eight bits", r.Word(rbuf), valid|2<<8|0xC1)
}

func TestBreak(t *testing.T) {
	r := open(t)
	r.ports[6].in = []serial.Char{serial.Break}
	r.board.Poll()
	Want(t, "RBUF", r.Word(rbuf), valid|framing|6<<8)
	r.SetByte(tcr, 1<<6)
	r.SetByte(brk, 1<<6)
	r.SetByte(tbuf, 0) // which drivers send to time a break
	r.SetByte(brk, 0)
	r.SetByte(tbuf, 'a')
	Want(t, "what was sent", [2]serial.Char(r.ports[6].out), [2]serial.Char{serial.Break, 'a'})
}

func TestOnlyBusInitDropsDTR(t *testing.T) {
	r := open(t)
	r.SetByte(dtr, 2)
	r.SetWord(csr, clr)
	Want(t, "DTR after a master clear", r.ports[1].dtr, true)
	r.SetReg(Control, 1)
	Want(t, "DTR after INIT", r.ports[1].dtr, false)
}

func TestLoopbackCanOverrun(t *testing.T) {
	r := open(t)
	r.SetWord(csr, mse|maint)
	r.SetByte(tcr, 1<<3)
	for i := range 65 {
		r.SetByte(tbuf, byte(i))
	}
	for i := range uint16(64) {
		Want(t, "RBUF", r.Word(rbuf), valid|3<<8|i)
	}
	r.SetByte(tbuf, 'z')
	Want(t, "RBUF", r.Word(rbuf), valid|overrun|3<<8|'z')
	Want(t, "characters on the wire", len(r.ports[3].out), 0)
}

func TestAuthenticSpeed(t *testing.T) {
	for setting, perSecond := range map[uint16]int{b300 | bits7 | penable: 30, b9600 | bits8: 960, 0o22<<8 | bits8 | 0o40: 10} {
		r := open(t)
		r.board.SetAuthenticSpeed(true)
		r.SetWord(lpr, setting)
		r.Wait(sbi.Second)
		r.SetByte(tcr, 1)
		r.arrive(0, make([]byte, 2000))
		received := 0
		for r.Bus.Clock.Now() < 2*sbi.Second {
			switch r.Interrupt() {
			case 0o300:
				r.Word(rbuf)
				received++
			case 0o304:
				r.Wait(100 * sbi.Microsecond) // a driver's delay does not slow the line
				r.SetByte(tbuf, 'a')
			default:
				r.Step()
			}
		}
		if sent := len(r.ports[0].out); max(sent, received) > perSecond+2 || min(sent, received) < perSecond {
			t.Errorf("%v: %d out and %d in, want %d", r.board.Parameters(0), sent, received, perSecond)
		}
		r.SetByte(tcr, 0)
		r.ports[0].in = nil
		r.Settle()
	}
}

func TestSnapshotInMidTransfer(t *testing.T) {
	old := open(t)
	old.board.SetAuthenticSpeed(true)
	old.SetByte(dtr, 1)
	old.SetByte(tcr, 1)
	old.arrive(2, []byte("a"))
	old.Wait(sbi.Second)
	old.SetByte(tbuf, 1)
	old.SetByte(tbuf, 2)

	r := newRig(t)
	r.board.SetAuthenticSpeed(true)
	Transfer(t, old.board.Snapshot(), r.board.Restore)
	r.Resume(old.Rig)
	Want(t, "DTR", r.ports[0].dtr, true)
	Want(t, "interrupt", r.Interrupt(), 0o300)
	Want(t, "RBUF", r.Word(rbuf), valid|2<<8|'a')
	Want(t, "TRDY", r.Word(csr)&trdy, 0)
	Want(t, "the wait", r.Settle(), sbi.Second/960)
	Want(t, "interrupt", r.Interrupt(), 0o304)
	if r.board.Restore(dz11.State{Line: 8}) == nil {
		t.Error("a ninth line was accepted")
	}
}

func FuzzRegisters(f *testing.F) {
	f.Add([]byte("\x00\x60\x40\x02\x18\x1e\x04\x01\x01\x16a\x00\x40\x00\x05\x22\x00\x00\x60\x01\x00\x50\x00\x00"))
	f.Fuzz(func(t *testing.T, script []byte) {
		r := newRig(t)
		for ; len(script) >= 3; script = script[3:] {
			ua, line := csr+uint32(script[0]%8), int(script[1]%8)
			switch script[0] >> 4 % 8 {
			case 0:
				r.SetWord(ua&^1, uint16(script[2])<<8|uint16(script[1]))
			case 1:
				r.SetByte(ua, script[1])
			case 2:
				r.Word(ua &^ 1)
			case 3:
				r.Interrupt()
			case 4:
				r.arrive(line, bytes.Repeat(script[1:2], int(script[2])))
			case 5:
				r.Settle()
			case 6:
				r.board.SetAuthenticSpeed(line%2 == 1)
			case 7:
				r.ports[line].stalled = script[2]%2 == 1
			}
			if v := r.Word(csr); v&trdy != 0 && r.Byte(tcr)>>(v>>8&7)&1 == 0 {
				t.Fatal("TRDY names a disabled line")
			}
		}
		if err := r.board.Restore(r.board.Snapshot()); err != nil {
			t.Fatal(err)
		}
	})
}
