// Package hostcode is the memory that generated code is written to and run from,
// and the way into it.
//
// Where the host allows, that memory is always both writable and executable. On arm64 no page is
// ever both, as macOS requires, and whatever is written is flushed from the data cache and the
// instruction cache before it runs, as the architecture requires.
package hostcode

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/vax11/vax11/cpu/native/backend"
)

// Access is what may be done with a page.
type Access uint8

// The kinds of access, which may be combined.
const (
	Write Access = 1 << iota
	Execute
)

// System is what Memory needs of the operating system and the processor.
type System interface {
	PageSize() int
	// Strict reports whether a page must never be both writable and executable.
	Strict() bool
	Map(size int, access Access) ([]byte, error)
	Unmap(memory []byte)
	// Protect and Flush are used only if the system is strict.
	Protect(pages []byte, access Access) error
	Flush(code []byte)
}

// Owner is whoever wrote the code.
type Owner interface {
	// Left is told that the code has left. It returns the code to run next, or zero for none.
	Left() backend.Offset
}

// Memory holds generated code.
type Memory struct {
	Code []byte

	start, entrance, state unsafe.Pointer
	next                   uintptr // the code to enter
	owner                  Owner

	system System
	strict bool
	open   [][2]int // the ranges that may have been written since code last ran
}

// New returns size bytes of memory for code.
func New(system System, size int) (*Memory, error) {
	m := &Memory{system: system, strict: system.Strict()}
	access := Write | Execute
	if m.strict {
		access = Write
	}
	var err error
	if m.Code, err = system.Map(size, access); err == nil && m.strict {
		if err = system.Protect(m.Code, Execute); err != nil {
			m.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the host refuses executable memory: %w", err)
	}
	m.start = unsafe.Pointer(&m.Code[0])
	return m, nil
}

// Close frees the memory.
func (m *Memory) Close() { m.system.Unmap(m.Code) }

// Open allows up to size bytes to be written at an offset, until code next runs.
func (m *Memory) Open(at backend.Offset, size int) {
	if !m.strict {
		return
	}
	from, to := int(at), int(at)+size
	if i := slices.IndexFunc(m.open, func(r [2]int) bool { return r[0] <= from && from <= r[1] }); i < 0 {
		m.open = append(m.open, [2]int{from, to})
	} else if to > m.open[i][1] {
		m.open[i][1] = to
	} else {
		return
	}
	m.protect(from, to, Write)
}

func (m *Memory) protect(from, to int, access Access) {
	mask := m.system.PageSize() - 1
	if err := m.system.Protect(m.Code[from&^mask:min((to+mask)&^mask, len(m.Code))], access); err != nil {
		panic(fmt.Errorf("the host no longer allows generated code: %w", err)) // New showed that it did
	}
}

// Connect says how code is to be run. It is entered by way of an entrance that an Assembler's Enter
// wrote.
func (m *Memory) Connect(entrance backend.Offset, state unsafe.Pointer, owner Owner) {
	m.entrance, m.state, m.owner = unsafe.Add(m.start, entrance), state, owner
}

// Run runs the code at an offset, and whatever the owner then asks for.
func (m *Memory) Run(code backend.Offset) {
	if m.aim(code) {
		enter(m)
	}
}

// aim makes code ready to be entered, unless it is zero.
func (m *Memory) aim(code backend.Offset) bool {
	if len(m.open) > 0 {
		m.seal()
	}
	m.next = uintptr(m.start) + uintptr(code)
	return code != 0
}

func (m *Memory) seal() {
	for _, r := range m.open {
		m.system.Flush(m.Code[r[0]:r[1]])
	}
	for _, r := range m.open {
		m.protect(r[0], r[1], Execute)
	}
	m.open = m.open[:0]
}

// Address returns where an offset lies in the host.
func (m *Memory) Address(at backend.Offset) uint64 {
	return uint64(uintptr(unsafe.Pointer(&m.Code[at])))
}
