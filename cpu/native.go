package cpu

import (
	"cmp"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native"
)

// NativeAvailable reports whether this host can run the native engine.
func NativeAvailable() bool { return native.Available() == nil }

// NativeProven reports whether the native engine has ever been run on this kind of host. Where it has
// not, it should wait to be asked for.
func NativeProven() bool { return native.Proven() }

// NativeError says why the native engine did not start, if it was asked for and did not.
func (c *CPU) NativeError() error { return c.nativeErr }

// help implements native.Helper.
func (c *CPU) help(op *micro.Op) *micro.Op {
	if op = c.assist(op); op == nil {
		op = c.next()
	}
	if op != nil && op.Code == micro.Enter && c.idle.probing {
		return op.Next() // see enter
	}
	return op
}

// openNative starts the native engine, if the host allows.
func (c *CPU) openNative() {
	hot := cmp.Or(c.config.Hot, native.Hot)
	if c.config.Eager {
		hot = 0
	}
	c.native, c.nativeErr = native.New(&c.s, c.code, c.help, hot, cmp.Or(c.config.NativeLimit, native.Room))
}

// enter hands a block to the native engine. During a probe for idleness it does not,
// because only the portable engine can send every reference down the slow path.
func (c *CPU) enter(op *micro.Op) *micro.Op {
	if c.idle.probing {
		return op.Next()
	}
	return c.native.Run(op)
}
