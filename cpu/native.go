package cpu

import "github.com/vax11/vax11/cpu/micro"

// NativeAvailable reports whether this host can run the native engine.
func NativeAvailable() bool { return false }

type nativeEngine struct{}

func (n *nativeEngine) open(*micro.State)                {}
func (n *nativeEngine) close()                           {}
func (n *nativeEngine) reset()                           {}
func (n *nativeEngine) full() bool                       { return false }
func (n *nativeEngine) ready() bool                      { return false }
func (n *nativeEngine) register([]micro.Op, *page, bool) {}

func (c *CPU) enter(op *micro.Op) *micro.Op { return op.Next() }
