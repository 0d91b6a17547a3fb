//go:build amd64 || arm64

package hostcode

// enter jumps to m.entrance, with the state, the code to run and the address of left in registers.
func enter(m *Memory)

// left is where generated code jumps to leave. It calls goOn, and then enters again or returns to
// enter's caller. Going back by a return each time would upset the processor's prediction of the
// guest's own returns, and of Go's.
func left(m *Memory) //nolint:unused // only assembly refers to it

// goOn reports whether there is more code to run.
func goOn(m *Memory) bool { return m.aim(m.owner.Left()) } //nolint:unused // only assembly refers to it

// flush makes the processor see code that has just been written.
//
//go:noescape
func flush(code *byte, size int)
