package lower

import (
	"runtime"
	"unsafe"

	"github.com/vax11/vax11/cpu/native/backend"
	"github.com/vax11/vax11/cpu/native/hostcode"
)

// space gives out the memory for code. Hot and cold code each fill a chunk at a time, and their
// two chunks are never further apart than a conditional jump can go.
type space struct {
	memory          *hostcode.Memory
	hot, cold       backend.Buffer
	hotEnd, coldEnd backend.Offset
	free            backend.Offset // the start of what no chunk has
	chunk           int            // its usual size
	jump            func(to backend.Offset)
}

const (
	// stubRoom is more than the stubs need.
	stubRoom = 48 << 10
	// headroom is more than any one region needs.
	headroom = 4 << 20
)

func (s *space) init(memory *hostcode.Memory) {
	if runtime.GOARCH == "amd64" { // elsewhere pages change their protection one by one
		hostcode.PreferHugePages(memory.Code)
	}
	s.memory, s.hot.Code, s.cold.Code = memory, memory.Code, memory.Code
	s.hotEnd, s.free, s.chunk = stubRoom, stubRoom, min((len(memory.Code)-headroom)/32, 128<<10)&^63
}

// align moves on to where the host fetches best.
func (s *space) align() { s.hot.At = (s.hot.At + 15) &^ 15 }

// reserve allows so many bytes of each kind to be written. If the hot code has to go on in another
// chunk, it jumps there.
func (s *space) reserve(hot, cold int) {
	const jumpRoom = 32
	needs := func(b *backend.Buffer, end backend.Offset, n int) bool { return int(b.At)+n+jumpRoom > int(end) }
	far := func(b *backend.Buffer) bool { return int(s.free-b.At) > backend.Near/4 }
	newHot, newCold := needs(&s.hot, s.hotEnd, hot), needs(&s.cold, s.coldEnd, cold)
	if newHot || newCold && far(&s.hot) {
		newCold = newCold || far(&s.cold)
		s.memory.Open(s.hot.At, jumpRoom)
		s.jump(s.free)
		s.hot.At, s.hotEnd = s.take(hot + jumpRoom)
	}
	if newCold {
		s.cold.At, s.coldEnd = s.take(cold + jumpRoom)
	}
	s.memory.Open(s.hot.At, hot)
	s.memory.Open(s.cold.At, cold)
}

func (s *space) take(n int) (start, end backend.Offset) {
	start = s.free
	s.free += backend.Offset(max(s.chunk, (n+63)&^63))
	return start, s.free
}

// Used returns how full the compiler is, from 0 up. Once that is 1 it must be cut back.
func (c *Compiler) Used() float64 {
	room := len(c.space.memory.Code) - headroom
	return float64(int(c.space.free)+len(c.held)*int(unsafe.Sizeof(held{}))) / float64(room)
}

// Mark is a time that the compiler can be cut back to.
type Mark struct {
	space space
	held  int
}

// Mark returns the present.
func (c *Compiler) Mark() Mark { return Mark{c.space, len(c.held)} }

// CutBack frees the code that was compiled after a mark. Nothing may lead to it any more.
func (c *Compiler) CutBack(m Mark) {
	clear(c.held[m.held:])
	c.space, c.held = m.space, c.held[:m.held]
	c.s.Scratch[stackNow] = c.s.Scratch[stackTop]
}

// Patch is a change to code that had been written, and what was there before.
type Patch struct {
	at  backend.Offset
	old [backend.PatchSize]byte
}

// Join makes an exit go to code, and no longer to Go.
func (c *Compiler) Join(e *Exit, to backend.Offset) Patch {
	p := c.open(e.link)
	if stub := c.hot.Aim(e.link, to); stub != to {
		p = c.open(stub)
		at := c.space.cold.At
		c.space.cold.At = stub
		c.cold.Jump(backend.Always, to)
		c.space.cold.At = at
	}
	return p
}

// Resume gives an exit the code that goes on after its routine.
func (c *Compiler) Resume(e *Exit, code backend.Offset) Patch {
	p := c.open(c.offsetOf(unsafe.Pointer(&e.link)))
	e.link = code
	return p
}

func (c *Compiler) open(at backend.Offset) Patch {
	c.space.memory.Open(at, backend.PatchSize)
	return Patch{at, [backend.PatchSize]byte(c.space.memory.Code[at:])}
}

// Undo takes back a patch. Patches may overlap, so the latest must be undone first.
func (c *Compiler) Undo(p Patch) {
	c.open(p.at)
	copy(c.space.memory.Code[p.at:], p.old[:])
}
