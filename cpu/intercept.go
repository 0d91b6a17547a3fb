package cpu

import (
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/micro"
)

// ReservedBase begins the quarter of the address space that the architecture
// leaves unused. No program can have code there.
const ReservedBase = 0xC0000000

// An Interceptor is asked before an instruction in user mode, as a debugger
// would be. It reports whether it has done something in that instruction's place.
type Interceptor func(User) bool

type interception struct {
	f   Interceptor
	all bool
}

// Intercept has f asked whenever user mode comes to an address from ReservedBase
// up. With all, it is asked before every instruction in user mode, which is slow.
// That lasts until Initialize or Restore.
func (c *CPU) Intercept(f Interceptor, all bool) {
	if c.InPast() {
		c.recording.replay.present.interception = interception{f, all}
		return
	}
	if all && !c.interception.all {
		c.code.Forget() // so that no engine can reach user code without asking for it
	}
	c.interception = interception{f, all}
}

func (c *CPU) intercepts() bool {
	i := &c.interception
	return i.f != nil && (i.all || c.s.R[micro.PC] >= ReservedBase) && c.s.Mode() == isa.User
}

// intercepted returns the next instruction, unless the Interceptor has taken its place.
func (c *CPU) intercepted() *micro.Op {
	c.op = nil
	var acted bool
	if c.recording != nil {
		acted = c.recording.intervene()
	} else {
		acted = c.askInterceptor()
	}
	if acted || c.breaksBeforeTraced() {
		return nil
	}
	return c.single()
}

func (c *CPU) askInterceptor() (acted bool) {
	if !c.interception.f(User{c}) {
		return false
	}
	c.idle.noteChange()
	c.requestEvent(true)
	c.s.Budget -= micro.InstructionCycles
	if c.timed() {
		c.unissued++
	}
	return true
}

// User is the processor as an Interceptor sees it. A reference to a page that is
// not in memory does not return: the process takes the fault, and the Interceptor
// is asked again once the kernel has dealt with it.
type User struct{ *CPU }

// SystemCall does a CHMK, which returns to the present PC.
func (u User) SystemCall(code uint16) { u.enterMode(isa.Kernel, code) }

// Bytes returns the process's memory from va: n bytes, or as many as are in that page.
func (u User) Bytes(va, n uint32, write bool) []byte { return u.span(va, n, write) }
