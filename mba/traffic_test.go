package mba_test

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/rp"
	"github.com/vax11/vax11/devices/tm03"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/mbatest"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
)

// massbus has one of each kind of drive: an RP, an RM, and a TM03 with two tapes.
type massbus struct {
	*mbatest.Rig
	disks      [2]*rp.Drive
	packs      [2]*devicetest.Disk
	formatter  *tm03.Formatter
	transports [2]*tm03.Transport
	tapes      [2]*devicetest.Tape
	mounted    [4]bool
}

const tapeUnit = 2

func newMassbus(t testing.TB) *massbus {
	m := &massbus{Rig: mbatest.New(t)}
	m.formatter = tm03.New(m.Adaptor, tapeUnit)
	for i, kind := range []*drive.Disk{drive.RP06, drive.RM03} {
		m.disks[i], m.transports[i] = rp.New(m.Adaptor, i, kind), m.formatter.AddTransport(i, drive.TE16)
		noise := devicetest.Noise(byte(i), 70000)
		m.packs[i] = &devicetest.Disk{}
		m.packs[i].Put(0, noise[:8192])
		m.tapes[i] = &devicetest.Tape{Records: [][]byte{noise[:512], noise[9:90], nil, noise, nil}, Bad: map[int]bool{1: true}, Locked: i == 1}
		m.mount(i, true)
		m.mount(2+i, true)
	}
	m.Reset()
	m.Prepare(1024)
	m.Set(mbatest.Reg(tapeUnit, 9), 0o2300)
	return m
}

func (m *massbus) mount(i int, on bool) {
	switch m.mounted[i] = on; {
	case i < 2 && on:
		m.disks[i].Mount(m.packs[i])
	case i < 2:
		m.disks[i].Unmount()
	case on:
		m.transports[i-2].Mount(m.tapes[i-2])
	default:
		m.transports[i-2].Unmount()
	}
}

type state struct {
	Bus       sbi.State
	Adaptor   mba.State
	Disks     [2]rp.State
	Formatter tm03.State
}

// saved returns the state as it would be read back from a file.
func (m *massbus) saved(t testing.TB) (s state) {
	var file bytes.Buffer
	now := state{m.Bus.Snapshot(), m.Adaptor.Snapshot(), [2]rp.State{m.disks[0].Snapshot(), m.disks[1].Snapshot()}, m.formatter.Snapshot()}
	if err := errors.Join(gob.NewEncoder(&file).Encode(now), gob.NewDecoder(&file).Decode(&s)); err != nil {
		t.Fatal(err)
	}
	for i := range s.Disks {
		if len(s.Disks[i].Headers) == 0 {
			s.Disks[i].Headers = nil
		}
		if len(s.Disks[i].Flaws.Blocks) == 0 {
			s.Disks[i].Flaws.Blocks = nil
		}
	}
	return s
}

// resumed returns another machine, made from a snapshot of m.
func (m *massbus) resumed(t testing.TB) *massbus {
	s, c := m.saved(t), newMassbus(t)
	copy(c.RAM.Bytes(), m.RAM.Bytes())
	for i := range 2 {
		c.packs[i], c.tapes[i] = m.packs[i].Clone(), m.tapes[i].Clone()
		c.mount(i, m.mounted[i])
		c.mount(2+i, m.mounted[2+i])
	}
	if err := errors.Join(c.Adaptor.Restore(s.Adaptor), c.disks[0].Restore(s.Disks[0]), c.disks[1].Restore(s.Disks[1]),
		c.formatter.Restore(s.Formatter), c.Bus.Restore(s.Bus)); err != nil {
		t.Fatal(err)
	}
	return c
}

// act does one thing that a guest, an operator or the host might.
func (m *massbus) act(op []byte) {
	a, v := int(op[1]), uint32(op[2])<<8|uint32(op[3])
	unit := a % 4
	switch op[0] % 16 {
	case 0:
		m.Bus.Read(0x20010000+sbi.Addr(v%0x2000), 1<<(a%3))
	case 1:
		m.Bus.Write(0x20010000+sbi.Addr(a%8*4), sbi.Long, v*0x10001)
	case 2:
		m.Set(mbatest.Map+uint32(a)*4, v<<16|v&0x3FF)
	case 3:
		m.Set(mbatest.Reg(unit, a/4%17), v)
	case 4:
		m.Set(mbatest.Reg(unit, 5), v&0x0F0F)
		m.Set(mbatest.Reg(unit, 10), []uint32{0, 1, 814, 822}[a/4%4])
	case 5:
		m.Set(mbatest.Reg(tapeUnit, 9), 0o1300|v&0o2001)
		m.Set(mbatest.Reg(tapeUnit, 5), -uint32(a))
	case 6, 7:
		m.Set(mbatest.Reg(unit, cs1), v|1)
	case 8, 9:
		m.Set(mbatest.Reg(unit, cs1), 0o11)
		m.Prepare(int(v))
		m.Set(mbatest.Reg(unit, 5), uint32(a/64))
		m.Set(mbatest.Reg(unit, cs1), 0o51+uint32(a/4%12)*2)
	case 10:
		m.Wait(sbi.Cycle(v) * 8)
	case 11, 12:
		m.Settle()
	case 13:
		m.mount(unit, v%4 != 0)
	case 14:
		_ = m.disks[a%2].InjectError(int64(v%16) - 1)
		m.Interrupted()
	case 15:
		m.packs[a%2].Err = []error{nil, nil, errors.ErrUnsupported}[v%3]
		m.tapes[a%2].Err = m.packs[a%2].Err
	}
}

// exercise checks that whatever is done to the MASSBUS, no interrupt comes during
// a transfer, every command ends, and a snapshot halfway makes no difference.
func exercise(t *testing.T, script []byte) {
	ops := slices.Collect(slices.Chunk(script[:min(len(script), 400)&^3], 4))
	play := func(m *massbus, ops [][]byte) {
		for _, op := range ops {
			m.act(op)
			if m.Get(mbatest.Status)&busy != 0 && m.Interrupted() {
				t.Fatal("interrupt during a transfer")
			}
		}
	}
	m := newMassbus(t)
	play(m, ops[:len(ops)/2])
	c := m.resumed(t)
	for _, each := range []*massbus{m, c} {
		play(each, ops[len(ops)/2:])
		each.Settle()
		each.Want(mbatest.Status, busy, 0)
		for unit := range tapeUnit + 1 {
			each.Want(mbatest.Reg(unit, ds), 0o20200, 0o200)
		}
	}
	if got, want := c.saved(t), m.saved(t); !reflect.DeepEqual(got, want) {
		t.Fatalf("resumed:\n%+v\nuninterrupted:\n%+v", got, want)
	}
	if !bytes.Equal(m.RAM.Bytes(), c.RAM.Bytes()) || !m.packs[0].Equal(c.packs[0]) || !m.packs[1].Equal(c.packs[1]) ||
		!reflect.DeepEqual(m.tapes[0].Records, c.tapes[0].Records) {
		t.Fatal("the snapshot changed the data")
	}
}

func FuzzRegisterTraffic(f *testing.F) {
	for seed := range byte(200) {
		f.Add(devicetest.Noise(seed, 8+2*int(seed)))
	}
	f.Fuzz(exercise)
}

func TestSnapshotInMidTransfer(t *testing.T) {
	for unit := range tapeUnit + 1 {
		for _, command := range []uint32{read, write} {
			m := newMassbus(t)
			copy(m.Memory(512), devicetest.Noise(9, 512))
			m.Set(mbatest.Reg(tapeUnit, 5), 0x10000-512)
			m.Prepare(512)
			m.Set(mbatest.Reg(unit, cs1), command)
			m.Wait(sbi.Millisecond)
			c := m.resumed(t)
			c.WantStatus(busy)
			if got, want := c.Settle(), m.Settle(); got != want {
				t.Errorf("drive %d, command %o: %d cycles more, want %d", unit, command, got, want)
			}
			c.WantStatus(mbatest.Done)
			medium := c.tapes[0].Records[0]
			if unit != tapeUnit {
				medium = c.packs[unit].Get(0, 512)
			}
			c.WantMemory(medium)
			c.WantMemory(m.Memory(512))
		}
	}
}

// A snapshot is untrusted: whatever Restore accepts must not crash the machine.
func TestDamagedSnapshots(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for seed := range byte(200) {
		m, script := newMassbus(t), devicetest.Noise(seed, 160)
		for op := range slices.Chunk(script[:80], 4) {
			m.act(op)
		}
		s := m.saved(t)
		damage(reflect.ValueOf(&s).Elem(), random)
		if errors.Join(m.Adaptor.Restore(s.Adaptor), m.disks[0].Restore(s.Disks[0]), m.formatter.Restore(s.Formatter), m.Bus.Restore(s.Bus)) != nil {
			continue
		}
		accepted++
		for op := range slices.Chunk(script[80:], 4) {
			m.act(op)
		}
		m.Reset()
		m.Settle()
		m.Want(mbatest.Status, busy, 0)
	}
	if accepted < 20 || accepted == 200 {
		t.Errorf("%d of 200 were accepted", accepted)
	}
}

func damage(v reflect.Value, random *rand.Rand) {
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			damage(v.Field(i), random)
		}
	case v.Kind() == reflect.Array:
		damage(v.Index(0), random)
	case random.IntN(8) != 0:
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt():
		v.SetInt(int64(random.Uint64()) >> random.IntN(64))
	case v.CanUint():
		v.SetUint(random.Uint64() >> random.IntN(64))
	}
}
