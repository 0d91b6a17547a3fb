package mscp

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// class is what differs between the protocols for disks and for tapes.
type class struct {
	name       string // of the controller, for messages
	connection byte
	flags      uint16 // the controller flags that are always set
	maxCount   uint32 // of a transfer, or 0 if there is no limit
	// endLengths has the length of the reply to each command that is not in commonLengths.
	endLengths map[byte]uint8
}

var commonLengths = map[byte]uint8{
	opAbort: 16, opCommandStatus: 20, opSetController: 32,
	opAvailable: headerSize, opOnline: 44, opSetUnit: 44, opAccessPaths: headerSize,
}

// endLength returns the length of the reply to a command, or 0 if the class has no such command.
func (c *class) endLength(op byte) uint8 { return cmp.Or(commonLengths[op], c.endLengths[op]) }

// model is how a controller identifies itself. The port and MSCP number the models differently.
type model struct{ port, controller, microcode byte }

// controller is a port, and the drives behind it.
type controller struct {
	adaptor   *uba.Adaptor
	interrupt *uba.Request
	work      *sbi.Event
	class     *class
	model     model
	units     []*unit // in order of number
	s         PortState

	buffer, hostCopy [maxStep]byte
}

func newController(a *uba.Adaptor, address uba.Addr, event string, class *class, model model) *controller {
	c := &controller{adaptor: a, interrupt: a.NewRequest(uba.BR5, 0), class: class, model: model}
	c.work = a.NewEvent(event, c.run)
	a.Attach(address, 4, c)
	c.Reset()
	return c
}

func (c *controller) add(u *unit) {
	u.controller, c.units = c, append(c.units, u)
	slices.SortFunc(c.units, func(a, b *unit) int { return cmp.Compare(a.number, b.number) })
}

func (c *controller) unit(number uint16) *unit {
	if i := slices.IndexFunc(c.units, func(u *unit) bool { return u.number == number }); i >= 0 {
		return c.units[i]
	}
	return nil
}

func (c *controller) identifier() [8]byte { return identifier(classController, c.model.controller, 1) }

// end returns the start of the reply to a command.
func (c *controller) end(p *Packet, st status) Message {
	return p.endMessage(st, max(c.class.endLength(p[offOpcode]), headerSize))
}

// command answers an immediate command, and gives any other to its drive.
func (c *controller) command(p *Packet) {
	u := c.unit(p.word(offUnit))
	switch op := p[offOpcode]; {
	case c.class.endLength(op) == 0:
		c.send(p.invalid(offOpcode))
	case op == opSetController:
		c.send(c.setController(p))
	case op == opUnitStatus:
		c.send(c.unitStatus(p))
	case op == opAbort, op == opCommandStatus:
		c.send(c.inquire(u, p))
	case u == nil:
		c.send(c.end(p, noSuchUnit))
	default:
		u.enqueue(p)
	}
}

func (c *controller) setController(p *Packet) Message {
	if p.word(offVersion) != 0 {
		return p.invalid(offVersion)
	}
	c.s.Flags = p.word(offControllerFlags) & controllerHostFlags
	m := c.end(p, success)
	m.Packet.setWord(offControllerFlags, c.s.Flags|c.class.flags)
	m.Packet.setWord(offTimeout, commandTimeout)
	m.Packet.setWord(offRevision, 1<<8|uint16(c.model.microcode))
	m.Packet.identify(offIdentifier, c.identifier())
	m.Packet.setLong(offMaxCount, c.class.maxCount)
	return m
}

func (c *controller) unitStatus(p *Packet) Message {
	number := p.word(offUnit)
	if p.hasModifier(modNextUnit) {
		// After the last drive the answer is about unit 0, which ends the host's search.
		from := number
		number = 0
		if i := slices.IndexFunc(c.units, func(u *unit) bool { return u.number >= from }); i >= 0 {
			number = c.units[i].number
		}
		p.setWord(offUnit, number)
	}
	if u := c.unit(number); u != nil {
		return u.unitStatus(p)
	}
	return c.end(p, noSuchUnit)
}

// inquire answers ABORT and GET COMMAND STATUS. A command that has begun is left
// to finish, as the protocol allows.
func (c *controller) inquire(u *unit, p *Packet) Message {
	m := c.end(p, success)
	m.Packet.setLong(offOther, p.long(offOther))
	if u == nil {
		return m
	}
	i := slices.IndexFunc(*u.queue, func(q Packet) bool { return q.long(offReference) == p.long(offOther) })
	switch {
	case i < 0:
	case p[offOpcode] == opCommandStatus:
		// The host only checks that this number falls from one inquiry to the next.
		m.Packet.setLong(offOther+4, uint32(i+1)*maxProgress-u.progress())
	case i > 0:
		u.reply(i, c.end(&(*u.queue)[i], aborted))
	}
	return m
}

// toHost does what READ, COMPARE or ACCESS does with data from a drive. It returns how many bytes it dealt with.
func (c *controller) toHost(p *Packet, ua uba.Addr, data []byte) (int, status) {
	n := len(data)
	switch p[offOpcode] {
	case opRead:
		n = c.adaptor.Store(ua, data)
	case opCompare:
		n = c.adaptor.Fetch(ua, c.hostCopy[:n])
		if !bytes.Equal(data[:n], c.hostCopy[:n]) {
			return 0, compareError
		}
	}
	if n < len(data) {
		return n, noMemory
	}
	return n, success
}

// purge is called when a transfer ends. The last bytes may still be in a buffered data path. VMS
// never purges one itself, but asks the controller to interrupt it when that is needed.
func (c *controller) purge(p *Packet) {
	if c.s.Purges && p[offPath] != 0 {
		c.adaptor.Purge(int(p[offPath]))
	}
}

// State is a controller and its drives in a snapshot.
type State[D DiskState | TapeState] struct {
	Port   PortState
	Drives []D
}

// saved is a controller whose drives each have a D for their state.
type saved[D DiskState | TapeState] struct{ *controller }

type savedDrive[D DiskState | TapeState] interface {
	snapshot() D
	valid(D) bool
	restore(D) error
}

func (c saved[D]) drive(i int) savedDrive[D] { return c.units[i].mechanism.(savedDrive[D]) }

// Snapshot returns the state of the controller and its drives.
func (c saved[D]) Snapshot() State[D] {
	s := State[D]{Port: c.s}
	s.Port.Outbox = slices.Clone(c.s.Outbox)
	for i := range c.units {
		s.Drives = append(s.Drives, c.drive(i).snapshot())
	}
	return s
}

// Restore takes the state of a controller that had the same drives and media.
func (c saved[D]) Restore(s State[D]) error {
	if len(s.Drives) != len(c.units) {
		return fmt.Errorf("the %s had other drives", c.class.name)
	}
	valid := s.Port.valid()
	for i, d := range s.Drives {
		valid = valid && c.drive(i).valid(d)
	}
	if !valid {
		return fmt.Errorf("the %s is in an impossible state", c.class.name)
	}
	for i, d := range s.Drives {
		if err := c.drive(i).restore(d); err != nil {
			return err
		}
	}
	c.s = s.Port
	c.s.Outbox = slices.Clone(c.s.Outbox)
	return nil
}
