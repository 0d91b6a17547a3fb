package cpu

import (
	"cmp"

	"github.com/vax11/vax11/cpu/micro"
	"github.com/vax11/vax11/cpu/native"
	"github.com/vax11/vax11/cpu/portable"
)

// NativeAvailable reports whether this host can run the native engine.
func NativeAvailable() bool { return native.Available() == nil }

// NativeProven reports whether the native engine has ever been run on this kind of host. Where it has
// not, it should wait to be asked for.
func NativeProven() bool { return native.Proven() }

// NativeError says why the native engine did not start, if it was asked for and did not.
func (c *CPU) NativeError() error { return c.nativeErr }

// forNative is the processor as the native engine sees it.
type forNative CPU

func (p *forNative) Assist(op *micro.Op) *micro.Op { return (*CPU)(p).assist(op) }

// Interpret does not hand over during a probe for idleness, because only the portable engine can
// send every reference down the slow path.
func (p *forNative) Interpret(op *micro.Op) *micro.Op {
	for c := (*CPU)(p); ; {
		if op == nil {
			if op = c.next(); op == nil {
				return nil
			}
		}
		if op.Code != micro.Enter || op.ImmA != 0 {
			op = portable.Run(&c.s, c.view(), op)
		}
		switch {
		case op.Code != micro.Enter:
			op = c.assist(op)
		case c.idle.probing:
			op = op.Next()
		default:
			return op
		}
	}
}

// openNative starts the native engine, if the host allows.
func (c *CPU) openNative() {
	hot := cmp.Or(c.config.Hot, native.Hot)
	if c.config.Eager {
		hot = 0
	}
	c.native, c.nativeErr = native.New(&c.s, c.code, (*forNative)(c), hot, cmp.Or(c.config.NativeLimit, native.Room))
}
