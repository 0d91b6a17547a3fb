package backend_test

import (
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"testing"
	"unsafe"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native"
	"github.com/vax11/vax11/cpu/native/amd64"
	"github.com/vax11/vax11/cpu/native/arm64"
	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/hostcode"
	"github.com/vax11/vax11/cpu/native/ssa"
	"github.com/vax11/vax11/internal/testkit/try"
)

// state is what a trial's code is given.
type state struct {
	regs  [backend.MaxRegs]uint64
	saved [2]uint64
	top   uint64
	stack [8]uint64
	data  [1 << 16]byte
}

// A trial is one operation on random registers. It writes the instructions, and changes want as they should.
type trial struct {
	*rand.Rand
	backend.Assembler
	host *backend.Host
	want *state
	size uint8
}

func (t *trial) number() uint64 {
	n := []uint64{t.Uint64(), uint64(int64(t.Uint64()) >> t.IntN(64)), 1 << t.IntN(64), ^uint64(0) << t.IntN(64), t.Uint64N(70)}[t.IntN(5)]
	return n & (1<<(8*t.size) - 1)
}

// reg returns one of a few registers, so that operands are often the same one.
func (t *trial) reg() backend.Reg {
	return t.host.Regs[len(t.host.Regs)-1-t.IntN([]int{2, len(t.host.Regs)}[t.IntN(2)])]
}

func (t *trial) register() (backend.Operand, uint64) {
	x := t.reg()
	return backend.R(x), t.want.regs[x]
}

func (t *trial) source() (backend.Operand, uint64) {
	if n := t.number(); t.IntN(3) == 0 {
		return backend.Imm(int64(n)), n
	}
	return t.register()
}

// memory returns some in data. The first of the host's registers is a small index.
func (t *trial) memory() (backend.Operand, []byte) {
	at := []int{t.IntN(64), 8 * t.IntN(4000), t.IntN(60000)}[t.IntN(3)]
	o := backend.At(t.host.State, int64(unsafe.Offsetof(t.want.data))+int64(at))
	if index := t.host.Regs[0]; t.IntN(2) == 0 {
		o = o.By(index, uint8(t.IntN(4)))
		at += int(t.want.regs[index] << o.Scale)
	}
	return o, t.want.data[at:]
}

func (t *trial) arithmetic() {
	op, d := backend.Op(t.IntN(int(backend.NumOps))), t.reg()
	a, x := t.register()
	b, y := t.source()
	switch {
	case op == backend.MulHigh && t.size == 4, (op == backend.Insert8 || op == backend.Insert16) && t.size == 8:
		return
	case op == backend.Div && (y == 0 || y == 1<<(8*t.size)-1), op == backend.Rol && b.Kind != backend.Immediate:
		return
	case t.IntN(4) == 0 && b.Kind == backend.Immediate && op != backend.Rol && op < backend.LeadingZeros && (op != backend.Div || x != 0 && x != 1<<(8*t.size)-1):
		a, b, x, y = b, a, y, x
	case (op == backend.Add || op == backend.Sub) && t.IntN(2) == 0:
		var bytes []byte
		b, bytes = t.memory()
		y = binary.LittleEndian.Uint64(bytes)
		if d == t.host.Regs[0] {
			return
		}
	}
	t.Do(op, t.size, d, a, b)
	t.want.regs[d] = ssa.Calculate(ssa.Op(op), t.size, x, y)
}

func (t *trial) transfer() {
	d, size := t.reg(), uint8(1)<<t.IntN(4)
	at, bytes := t.memory()
	unused := 64 - 8*size
	switch v := binary.LittleEndian.Uint64(bytes) << unused; t.IntN(3) {
	case 0:
		t.Move(size, d, at)
		t.want.regs[d] = v >> unused
	case 1:
		if size < t.size {
			t.Extend(t.size, d, at, size)
			t.want.regs[d] = uint64(int64(v)>>unused) & (1<<(8*t.size) - 1)
		}
	default:
		from, x := t.source()
		t.Store(size, at, from)
		copy(bytes, binary.LittleEndian.AppendUint64(nil, x)[:size])
	}
}

func (t *trial) choice() {
	a, x := t.register()
	b, y := t.source()
	var f ssa.Func
	f.Reset()
	test := ssa.Longs(micro.Cond(t.IntN(12)), f.Quad(x), f.Quad(y))
	test.Size = t.size
	if test.Bits = test.Cond <= micro.Neq && t.IntN(2) == 0; test.Bits {
		t.Test(t.size, a.Base, b)
	} else {
		t.Compare(t.size, a, b)
	}
	holds, _ := f.Decide(test)
	first, p := t.source()
	second, q := t.source()
	d, e := t.reg(), t.reg()
	t.Select(test.Cond, t.size, d, first, second)
	t.Set(test.Cond, backend.R(e))
	t.want.regs[d] = map[bool]uint64{true: p, false: q}[holds]
	t.want.regs[e] = uint64(micro.Bit(holds))
}

// once is an owner that runs nothing more.
type once struct{}

func (once) Left() backend.Offset { return 0 }

// Each operation runs on this host's processor, and must change just what it should.
func TestOperationsOnThisHost(t *testing.T) {
	if err := native.Available(); err != nil {
		t.Skip(err)
	}
	host := map[string]*backend.Host{"amd64": &amd64.Host, "arm64": &arm64.Host}[runtime.GOARCH]
	memory := try.Get(hostcode.New(hostcode.ThisHost{}, 1<<16))
	defer memory.Close()
	buffer, got, want := &backend.Buffer{Code: memory.Code}, new(state), new(state)
	r := rand.New(rand.NewPCG(64, 86))
	_, _ = rand.NewChaCha8([32]byte{}).Read(want.data[:])
	field := func(offset uintptr) backend.Operand { return backend.At(host.State, int64(offset)) }
	memory.Connect(0, unsafe.Pointer(got), once{})
	for i := range 12000 {
		tr := &trial{r, host.NewAssembler(buffer), host, want, uint8(4) << r.IntN(2)}
		for _, x := range host.Regs {
			want.regs[x] = tr.number()
		}
		want.regs[host.Regs[0]] &= 63
		*got, buffer.At = *want, 0
		got.top = uint64(uintptr(unsafe.Pointer(&got.stack[7])))

		memory.Open(0, 1024)
		tr.Enter(field(unsafe.Offsetof(got.saved)))
		tr.LoadStack(field(unsafe.Offsetof(got.top)))
		for _, x := range host.Regs {
			tr.Move(8, x, field(8*uintptr(x)))
		}
		from := buffer.At
		[]func(){tr.arithmetic, tr.arithmetic, tr.transfer, tr.choice}[i%4]()
		code := memory.Code[from:buffer.At]
		for _, x := range host.Regs {
			tr.Store(8, field(8*uintptr(x)), backend.R(x))
		}
		tr.Leave(field(unsafe.Offsetof(got.saved)))
		memory.Run(1)
		if got.regs != want.regs || got.data != want.data {
			t.Fatalf("trial %d, % x: the registers are\n%x, not\n%x", i, code, got.regs, want.regs)
		}
	}
}
