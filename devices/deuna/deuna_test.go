package deuna_test

// The numbers here are those of 4.3BSD's and Ultrix's if_dereg.h, and of the Ethernet specification.

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/ubatest"
	"github.com/vax11/vax11/sbi"
)

const (
	pcsr0, pcsr1, pcsr2, pcsr3 = 0o774510, 0o774512, 0o774514, 0o774516

	seri, pcei, rxi, txi, dni, rcbi, intr, inte, rset = 0x8000, 0x4000, 0x2000, 0x1000, 0x800, 0x400, 0x80, 0x40, 0x20

	getPCBB, getCmd, selfTest, start, boot, pdmd, stop = 1, 2, 3, 4, 5, 8, 15

	own, errs, mtch, crc, stp, enp = 0x8000, 0x4000, 0x2000, 0x800, 0x200, 0x100
	bufl, ubto, nchn               = 0x8000, 0x4000, 0x2000

	hdx, loop, dtcr, dmnt, tpad, drdc, enal, prom = 1, 4, 8, 0x200, 0x1000, 0x2000, 0x4000, 0x8000

	// Where the driver keeps things. The rings are above 64 KB, to need both words of an address.
	pcbb, udb, xring, rring, xbuffers, rbuffers = 0x1_0000, 0x1_0100, 0x2_0000, 0x2_0100, 0x3_0000, 0x3_4000

	entries, entrySize, bufferSize = 4, 10, 0x800
)

var (
	rom      = deuna.MAC{8, 0, 0x2B, 1, 2, 3}
	other    = deuna.MAC{8, 0, 0x2B, 9, 9, 9}
	group    = deuna.MAC{0xAB, 0, 0, 3, 0, 0}
	everyone = deuna.MAC{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}
)

type wire struct{ sent, waiting [][]byte }

func (w *wire) Send(frame []byte) { w.sent = append(w.sent, bytes.Clone(frame)) }

func (w *wire) Receive() (frame []byte) {
	if len(w.waiting) > 0 {
		frame, w.waiting = bytes.Clone(w.waiting[0]), w.waiting[1:]
	}
	return frame
}

type rig struct {
	*ubatest.Rig
	*wire
	board *deuna.Board
}

func newRig(t testing.TB) *rig {
	r := &rig{Rig: ubatest.New(t), wire: &wire{}}
	r.board = deuna.New(r.Adaptor, rom, r.wire)
	r.causes()
	r.SetWord(pcsr2, pcbb&0xFFFF)
	r.SetWord(pcsr3, pcbb>>16)
	r.command(getPCBB)
	return r
}

// running returns a board that has been started, whose receive buffers are all of one size.
func running(t testing.TB, mode, receiveSize uint16) *rig {
	r := newRig(t)
	r.put(udb, xring&0xFFFF, entrySize/2<<8|xring>>16, entries, rring&0xFFFF, entrySize/2<<8|rring>>16, entries)
	r.must(9, udb&0xFFFF, udb>>16)
	r.must(0xD, mode)
	for i := range uint32(entries) {
		r.hang(i, receiveSize)
	}
	r.command(start)
	return r
}

func (r *rig) put(at uint32, words ...uint16) {
	for i, w := range words {
		binary.LittleEndian.PutUint16(r.Memory(at+2*uint32(i), 2), w)
	}
}

func (r *rig) words(at uint32, n int) (words []uint16) {
	for pair := range slices.Chunk(r.Memory(at, 2*n), 2) {
		words = append(words, binary.LittleEndian.Uint16(pair))
	}
	return words
}

func (r *rig) wantWords(what string, at uint32, want ...uint16) {
	r.T.Helper()
	if got := r.words(at, len(want)); !slices.Equal(got, want) {
		r.T.Fatalf("%s is %04x, want %04x", what, got, want)
	}
}

// causes reads and clears the reasons for an interrupt.
func (r *rig) causes() uint16 {
	v := r.Word(pcsr0) & 0xFF00
	r.SetByte(pcsr0+1, byte(v>>8))
	return v
}

func (r *rig) command(code byte) uint16 {
	r.SetByte(pcsr0, code)
	return r.causes()
}

func (r *rig) function(block ...uint16) uint16 {
	r.put(pcbb, slices.Concat(block, make([]uint16, 4-len(block)))...)
	return r.command(getCmd)
}

func (r *rig) must(block ...uint16) {
	r.T.Helper()
	ubatest.Want(r.T, "the outcome of a function", r.function(block...), dni)
}

func (r *rig) hang(i uint32, size uint16) {
	r.put(rring+i*entrySize, size, uint16(rbuffers+i*bufferSize), own|rbuffers>>16, 0)
}

func (r *rig) queue(i uint32, flags uint16, data []byte) {
	at := xbuffers + i*bufferSize + 1 // a buffer may be at an odd address
	copy(r.Memory(at, len(data)), data)
	r.put(xring+i*entrySize, uint16(len(data)), uint16(at), own|flags|xbuffers>>16, 0)
}

// transmit returns how long the board takes over what has been queued.
func (r *rig) transmit() sbi.Cycle {
	began := r.Adaptor.Now()
	r.command(pdmd)
	r.Settle()
	return r.Adaptor.Now() - began
}

func (r *rig) arrive(frames ...[]byte) {
	r.waiting = append(r.waiting, frames...)
	r.board.Input(devices.Poll)
	r.Settle()
}

func (r *rig) wantStatus(ring, i uint32, flags, errors uint16) {
	r.T.Helper()
	r.wantWords("a descriptor's status", ring+i*entrySize+4, flags|xbuffers>>16, errors)
}

func (r *rig) wantSent(want ...[]byte) {
	r.T.Helper()
	if !slices.EqualFunc(r.sent, want, bytes.Equal) {
		r.T.Fatalf("the board sent\n%x, want\n%x", r.sent, want)
	}
	r.sent = nil
}

func frame(to, from deuna.MAC, size int) []byte {
	return slices.Concat(to[:], from[:], []byte{8, 0}, devicetest.Noise(7, size-14))
}

func pad(frame []byte) []byte { return append(frame, make([]byte, 60-len(frame))...) }

func checked(frame []byte) []byte {
	return binary.LittleEndian.AppendUint32(bytes.Clone(frame), crc32.ChecksumIEEE(frame))
}

func TestProbeAndPortCommands(t *testing.T) {
	r := newRig(t)
	r.SetWord(pcsr0, rset)
	ubatest.Want(t, "PCSR0 after a reset", r.Word(pcsr0), dni|intr)
	ubatest.Want(t, "PCSR1", r.Word(pcsr1), 2)
	ubatest.Want(t, "the interrupt while disabled", r.Interrupt(), 0)
	r.SetWord(pcsr0, inte|start)
	ubatest.Want(t, "the state after a command that changed INTE", r.Word(pcsr1), 2)
	ubatest.Want(t, "the vector", r.Interrupt(), 0o120)
	r.causes()
	ubatest.Want(t, "the no-op", r.command(inte), 0)
	ubatest.Want(t, "the interrupt after it", r.Interrupt(), 0)
	for _, step := range []struct{ code, causes, state uint16 }{
		{start, dni, 3}, {pdmd, dni, 3}, {stop, dni, 2}, {boot, pcei, 2}, {start, dni, 3}, {selfTest, dni, 2}, {6, dni, 2},
	} {
		ubatest.Want(t, "a command's outcome", r.command(inte|byte(step.code)), step.causes)
		ubatest.Want(t, "the state after it", r.Word(pcsr1), step.state)
	}
}

func TestFunctionsReadBackWhatWasWritten(t *testing.T) {
	r := running(t, tpad|hdx, 1518)
	r.must(5, 0x00AA, 0x0004, 0x0401)
	r.must(4)
	r.wantWords("the physical address", pcbb+2, 0x00AA, 0x0004, 0x0401)
	r.must(2)
	r.wantWords("the default address", pcbb+2, 0x0008, 0x012B, 0x0302)
	r.must(0xC)
	r.wantWords("the mode", pcbb+2, tpad|hdx)
	r.must(0x14)
	r.wantWords("the load server", pcbb+2, 0x00AB, 0x0100, 0)
	r.must(0x15, 2, 4, 6)
	r.must(0x14)
	r.wantWords("the new load server", pcbb+2, 2, 4, 6)
	r.must(8, 0x200, 0)
	r.wantWords("the rings", 0x200, r.words(udb, 6)...)
	r.put(udb, 1, 2, 3, 5, 6, 7)
	r.must(7, udb&0xFFFF, 2<<8|udb>>16)
	r.must(6, 0x300, 10<<8)
	r.wantWords("the multicast list", 0x300, 1, 2, 3, 5, 6, 7, 0)
	r.put(udb+54, 0x1234)
	r.must(0x13, udb&0xFFFF, udb>>16, 28)
	r.must(0x12, 0x400, 0, 28)
	r.wantWords("the system ID", 0x400+22, 0x260, 30, 7, 0, 1, 0x303, 0, 2, 0x502, 0x700, 0x600, 0x0008, 0x012B, 0x0302, 100, 0x101, 0x1234)

	for _, refused := range [][]uint16{{5, 1}, {7, 0, 11 << 8}, {9, 0x200}, {0x13, 0, 0, 101}, {0x16}, {0x104}} {
		ubatest.Want(t, "the outcome of a bad function", r.function(refused...), pcei)
		ubatest.Want(t, "PCSR1 after it", r.Word(pcsr1), 3)
	}
	r.SetReg(ubatest.Map+4, 0)
	ubatest.Want(t, "the outcome with no memory", r.function(8, 0x200), pcei)
	ubatest.Want(t, "PCSR1 after it", r.Word(pcsr1), 0x83)

	r.Adaptor.Reset()
	ubatest.Want(t, "the address after INIT", r.board.Snapshot().Physical, rom)
}

func TestTransmit(t *testing.T) {
	r := running(t, tpad|hdx, 1518)
	long := frame(other, deuna.MAC{}, 1514)
	r.queue(0, stp, long[:3])
	r.queue(1, 0, long[3:700])
	r.queue(2, enp, long[700:])
	r.queue(3, stp|enp, frame(everyone, other, 42))
	// With its preamble, CRC and gap, the longest frame is 12,304 bits and the shortest 672.
	ubatest.Want(t, "the time for both", r.transmit(), (12304+672)*sbi.Microsecond/10)
	r.wantSent(frame(other, rom, 1514), pad(frame(everyone, rom, 42)))
	ubatest.Want(t, "the causes", r.causes(), txi)
	for i, flags := range []uint16{stp, 0, enp, stp | enp | mtch} {
		r.wantStatus(xring, uint32(i), flags, 0)
	}
	r.wantStatus(rring, 0, own, 0)
}

func TestTransmitErrors(t *testing.T) {
	for name, c := range map[string]struct {
		mode, flags, want uint16
		size              int
	}{
		"short, with no padding": {hdx, stp | enp, bufl, 59},
		"long":                   {hdx | tpad, stp | enp, bufl, 1515},
		"no end":                 {hdx | tpad, stp, bufl, 100},
		"no start":               {hdx | tpad, enp, bufl, 100},
		"no memory":              {hdx | tpad, stp | enp, ubto, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			r := running(t, c.mode, 1518)
			if c.want == ubto {
				r.SetReg(ubatest.Map+4*(xbuffers/512+1), 0)
			}
			r.queue(0, c.flags, frame(other, rom, c.size))
			r.transmit()
			r.queue(1, stp|enp, frame(other, rom, 60))
			r.transmit()
			r.wantStatus(xring, 0, c.flags|errs, c.want)
			r.wantSent(frame(other, rom, 60))
		})
	}
}

func TestARingWithNoMemoryIsAStatusError(t *testing.T) {
	r := running(t, hdx, 1518)
	r.SetReg(ubatest.Map+4*(xring/512), 0)
	ubatest.Want(t, "the causes", r.command(pdmd), seri|dni)
	r.must(0xF)
	r.wantWords("the status", pcbb+2, 0x8900)
	r.must(0xE)
	r.wantWords("the status once cleared", pcbb+2, 0)
}

func TestReceive(t *testing.T) {
	r := running(t, hdx, 600)
	long, short := frame(rom, other, 1514), frame(everyone, other, 42)
	r.arrive(long, long[:13], append(bytes.Clone(long), 0), short)
	ubatest.Want(t, "the time", r.Adaptor.Now(), (12304+672)*sbi.Microsecond/10)
	ubatest.Want(t, "the causes", r.causes(), rxi)
	r.wantStatus(rring, 0, stp, 0)
	r.wantStatus(rring, 1, 0, 0)
	r.wantStatus(rring, 2, enp, 1518)
	r.wantStatus(rring, 3, stp|enp, 64)
	got := slices.Concat(r.Memory(rbuffers, 600), r.Memory(rbuffers+bufferSize, 600), r.Memory(rbuffers+2*bufferSize, 318))
	ubatest.Want(t, "the remainder of the CRC", crc32.ChecksumIEEE(got), 0x2144DF1C)
	ubatest.Want(t, "the long frame", string(got[:1514]), string(long))
	ubatest.Want(t, "the short one", string(r.Memory(rbuffers+3*bufferSize, 60)), string(pad(short)))

	r.hang(0, 600)
	r.arrive(long)
	r.wantStatus(rring, 0, stp|enp|errs, bufl|1518)

	r = running(t, hdx|drdc, 600)
	r.arrive(long)
	r.wantStatus(rring, 0, stp|enp, nchn|1518)
	r.wantStatus(rring, 1, own, 0)
}

func TestTheFilter(t *testing.T) {
	strangers := deuna.MAC{1, 0, 0x5E, 0, 0, 1}
	for mode, want := range map[uint16][]deuna.MAC{
		0: {rom, everyone, group}, enal: {rom, everyone, group, strangers}, prom: {rom, everyone, group, strangers, other}, loop | prom: {},
	} {
		for _, to := range []deuna.MAC{rom, everyone, group, strangers, other} {
			r := running(t, mode, 1518)
			copy(r.Memory(udb, 6), group[:])
			r.must(7, udb&0xFFFF, 1<<8|udb>>16)
			if r.arrive(frame(to, other, 60)); (r.causes() == rxi) != slices.Contains(want, to) {
				t.Errorf("mode %04x is wrong about a frame to %v", mode, to)
			}
		}
	}
}

func TestLoopBack(t *testing.T) {
	r := running(t, loop, 1518)
	r.queue(0, stp|enp, frame(rom, rom, 32))
	r.transmit()
	r.wantStatus(rring, 0, stp|enp, 36)
	ubatest.Want(t, "the frame", string(r.Memory(rbuffers, 36)), string(checked(frame(rom, rom, 32))))

	ubatest.Want(t, "the causes", r.causes(), txi|rxi)
	r.must(0xD, loop|dtcr)
	r.queue(1, stp|enp, checked(frame(rom, rom, 32)))
	r.queue(2, stp|enp, frame(rom, rom, 36))
	r.transmit()
	r.wantStatus(rring, 1, stp|enp, 36)
	r.wantStatus(rring, 2, stp|enp|errs|crc, 36)
	r.wantSent()
}

func TestFramesWaitForBuffersButNotForEver(t *testing.T) {
	r := running(t, hdx, 1518)
	r.waiting = slices.Repeat([][]byte{frame(rom, other, 60)}, 1000)
	r.board.Input(devices.Poll)
	held := 1000 - len(r.waiting)
	r.waiting = nil
	r.Wait(10 * sbi.Millisecond)
	ubatest.Want(t, "the causes", r.causes(), rxi)
	r.hang(0, 1518)
	r.Settle()
	r.wantStatus(rring, 0, stp|enp, 64)
	ubatest.Want(t, "the causes once frames are lost", r.causes(), rxi|rcbi)
	r.arrive(frame(rom, other, 60))
	ubatest.Want(t, "the causes before a polling demand", r.causes(), 0)
	r.command(pdmd)
	r.arrive(frame(rom, other, 60))
	ubatest.Want(t, "the causes after one", r.causes(), rcbi)
	r.must(0xA, 0x200, 0, 32)
	r.wantWords("the frames lost", 0x200+2*13, uint16(held-5+2))
	ubatest.Want(t, "the next event", r.Bus.Clock.Next(), sbi.Never)
}

func TestCounters(t *testing.T) {
	r := running(t, hdx, 1518)
	r.arrive(frame(rom, other, 114), frame(everyone, other, 214), frame(other, other, 60))
	r.queue(0, stp|enp, frame(other, rom, 314))
	r.queue(1, stp|enp, frame(group, rom, 414))
	r.queue(2, stp|enp, frame(other, rom, 1600))
	r.transmit()
	r.causes()
	r.Wait(3 * sbi.Second)
	r.must(0xB, 0x200, 0, 64)
	r.wantWords("the counters", 0x200+2, 3, 2, 0, 1, 0, 0, 0, 300, 0, 200, 0, 0, 0, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 700, 0, 400, 0, 0x10, 1, 0, 0)
	r.must(0xA, 0x200, 0, 4)
	r.wantWords("the first four, once cleared", 0x200+2, 0, 0, 0, 1)
}

func TestTheBoardAnswersMaintenanceMessages(t *testing.T) {
	forward := func(to, from deuna.MAC, skip byte) []byte {
		return pad(slices.Concat(to[:], from[:], []byte{0x90, 0, skip, 0, 2, 0}, other[:], []byte{1, 0, 7, 7}))
	}
	r := newRig(t)
	r.arrive(forward(rom, other, 0), forward(rom, other, 8), forward(rom, other, 255))
	r.wantSent(forward(other, rom, 8))
	r.arrive(slices.Concat(rom[:], other[:], []byte{0x60, 2, 4, 0, 5, 0, 0x34, 0x12}))
	r.wantSent(pad(slices.Concat(other[:], rom[:], []byte{0x60, 2, 28, 0, 7, 0, 0x34, 0x12, 1, 0, 3, 3, 0, 0, 2, 0, 2, 5, 0, 7, 0, 6}, rom[:], []byte{100, 0, 1, 1})))

	r = running(t, dmnt, 1518)
	r.arrive(forward(rom, other, 0))
	r.wantSent()
	r.wantStatus(rring, 0, stp|enp, 64)
}

func TestASnapshotWithFramesOnTheirWay(t *testing.T) {
	old, r := running(t, hdx, 1518), newRig(t)
	old.queue(0, stp|enp, frame(other, rom, 500))
	old.command(pdmd)
	old.waiting = [][]byte{frame(rom, other, 700)}
	old.board.Input(devices.Poll)
	r.Resume(old.Rig)
	ubatest.Transfer(t, old.board.Snapshot(), r.board.Restore)
	r.Settle()
	r.wantSent(frame(other, rom, 500))
	r.wantStatus(rring, 0, stp|enp, 704)

	for _, spoil := range []func(*deuna.State){
		func(s *deuna.State) { s.Receive.Next = entries },
		func(s *deuna.State) { s.Outgoing.Frame = nil },
		func(s *deuna.State) { s.Transmit.Length = 0 },
		func(s *deuna.State) { s.Incoming[0].Frame = nil },
		func(s *deuna.State) { s.WireFree = sbi.Never },
	} {
		s := old.board.Snapshot()
		if spoil(&s); r.board.Restore(s) == nil {
			t.Errorf("it restored %+v", s)
		}
	}
}

// FuzzBoard is a driver that does anything, on a wire that carries anything. Each step is four bytes.
func FuzzBoard(f *testing.F) {
	for seed := range 20 {
		f.Add(devicetest.Noise(byte(seed), 2000))
	}
	f.Fuzz(func(t *testing.T, steps []byte) {
		r := running(t, tpad, 100)
		for ; len(steps) >= 4; steps = steps[4:] {
			n, v := uint32(steps[1]), binary.LittleEndian.Uint16(steps[2:])
			switch steps[0] % 11 {
			case 0:
				r.SetWord(pcsr0+n%4*2, v&^rset)
			case 1:
				r.SetByte(pcsr0, byte(n%16))
			case 2:
				r.function(uint16(n%24), v, udb>>16|v&0xF00, v>>9)
			case 3:
				r.put([]uint32{udb, xring, rring}[n%3]+n/3%20*2, v)
			case 4:
				r.queue(n%entries, v&(stp|enp), frame(rom, rom, 1600)[:v%1600])
			case 5:
				r.hang(n%entries, v)
			case 6:
				r.waiting = append(r.waiting, frame(rom, other, 1600)[:v%1600])
			case 7:
				r.waiting = append(r.waiting, slices.Concat(rom[:], other[:], [][]byte{{0x90, 0}, {0x60, 2}}[n%2], steps[2:min(len(steps), 40)]))
			case 8:
				r.command(stop)
				r.function(9, udb&0xFFFF, udb>>16)
				r.command(start)
			case 9:
				r.Wait(sbi.Cycle(v))
			case 10:
				r.SetReg(ubatest.Map+4*(xring/512+n), uint32(v)<<16|n)
			}
			r.board.Input(devices.Poll)
			if err := r.board.Restore(r.board.Snapshot()); err != nil {
				t.Fatal(err)
			}
		}
		for _, sent := range r.sent {
			if len(sent) < 60 || len(sent) > 1514 {
				t.Fatalf("it sent a frame of %d bytes", len(sent))
			}
		}
	})
}
