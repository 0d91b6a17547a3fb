package mscp_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	. "github.com/vax11/vax11/internal/testkit/ubatest"
)

// As the 4.3BSD driver has them.
const (
	ip = 0o772150
	sa = ip + 2

	own, flag = 1 << 31, 1 << 30

	abort, gtcmd, gtunt, stcon, avail, onlin, stunt = 1, 2, 3, 4, 0o10, 0o11, 0o12
	access, erase, comp, read, write, avatn, end    = 0o20, 0o22, 0o40, 0o41, 0o42, 0o100, 0o200

	vector = 0o774
)

// Where the test's driver keeps things. The rings are above 64 KB, so that their
// address needs both steps.
const (
	ringSize  = 4
	rings     = 0x1_0008
	responses = 0x1_0100
	commands  = 0x1_0400
	buffer    = 0x2_0000
)

var le = binary.LittleEndian

type command struct {
	ref, count, buffer, block uint32
	unit, modifiers, format   uint16
	op                        byte
}

// message is a response with its envelope.
type message []byte

func (m message) op() byte            { return m[4+8] }
func (m message) status() uint16      { return m.word(10) }
func (m message) word(off int) uint16 { return le.Uint16(m[4+off:]) }
func (m message) long(off int) uint32 { return le.Uint32(m[4+off:]) }

// driver is the host's side of a port.
type driver struct {
	*Rig
	t                 testing.TB
	ip                uint32
	step4             uint16 // the model and version that the port should give
	connection        byte
	commands, answers uint32
}

func (r *driver) step(v, want uint16) {
	r.t.Helper()
	r.SetWord(r.ip+2, v)
	Want(r.t, "an interrupt with no delay", r.Interrupt(), 0)
	r.Settle()
	Want(r.t, "interrupt", r.Interrupt(), vector)
	Want(r.t, "SA", r.Word(r.ip+2)&0o174377, want)
}

func (r *driver) initialise() {
	r.SetWord(r.ip, 0)
	Want(r.t, "SA", r.Word(r.ip+2)&0o174000, 0o4000)
	r.step(0o100000|2<<11|2<<8|0o200|vector/4, 0o10000|0o200|2<<3|2)
	r.step(rings&0xFFFF|1, 0o20000|0o200|vector/4)
	r.step(rings>>16, 0o40000|r.step4)
	r.SetWord(r.ip+2, 1)
	r.commands, r.answers = 0, 0
	for i := range uint32(ringSize) {
		le.PutUint32(r.Memory(rings+4*i, 4), own|flag|(responses+64*i+4))
	}
}

func (r *driver) issue(c command) {
	at := commands + 64*(r.commands%ringSize) + 4
	r.Memory(at-1, 1)[0] = r.connection
	p := r.Memory(at, 36)
	le.PutUint32(p, c.ref)
	le.PutUint16(p[4:], c.unit)
	p[8] = c.op
	le.PutUint16(p[10:], c.modifiers)
	le.PutUint32(p[12:], c.count)
	le.PutUint32(p[16:], c.buffer)
	le.PutUint32(p[28:], c.block)
	le.PutUint16(p[32:], c.format)
	le.PutUint32(r.Memory(rings+4*(ringSize+r.commands%ringSize), 4), own|flag|at)
	r.commands++
	r.Word(r.ip)
}

// take returns the next response, or nil.
func (r *driver) take() message {
	entry := r.Memory(rings+4*(r.answers%ringSize), 4)
	if entry[3]&0x80 != 0 {
		return nil
	}
	m := bytes.Clone(r.Memory(responses+64*(r.answers%ringSize), 64))
	entry[3] |= 0x80
	r.answers++
	return m
}

func (r *driver) await() message {
	r.t.Helper()
	r.Settle()
	Want(r.t, "interrupt", r.Interrupt(), vector)
	Want(r.t, "the response flag", r.Memory(rings-2, 1)[0], 1)
	r.Memory(rings-2, 1)[0] = 0
	return r.take()
}

func (r *driver) must(c command, status uint16) message {
	r.t.Helper()
	c.ref = 0x8001_0000 + r.commands
	r.issue(c)
	m := r.await()
	Want(r.t, "the reference", m.long(0), c.ref)
	Want(r.t, "the end code", m.op(), c.op|end)
	Want(r.t, "the status", m.status(), status)
	return m
}
