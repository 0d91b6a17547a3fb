package mscp

import (
	"slices"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/sbi"
)

// unit is what a disk drive and a tape drive have in common: a number, and a queue of commands.
type unit struct {
	devices.Reporter
	mechanism
	controller *controller
	number     uint16
	queue      *[]Packet // in the drive's state; the first is in progress
	moving     *sbi.Event
}

// mechanism is the drive that a unit is part of.
type mechanism interface {
	// reset forgets the drive's commands, and takes it off line.
	reset()
	// runQueue starts the first command that has to wait for the drive, and completes any before it.
	runQueue()
	// describe fills in the characteristics that several messages share.
	describe(*Packet)
	// unitStatus answers GET UNIT STATUS.
	unitStatus(*Packet) Message
	// progress returns a number below maxProgress that grows as the first command goes on.
	progress() uint32
}

const maxProgress = 1 << 24

// driveTime is the least that a command takes if the drive has a part in it. BSD's drivers go to
// sleep on some with interrupts enabled, and miss a reply that comes while the clock's is being served.
const driveTime = 5 * sbi.Millisecond

func (u *unit) enqueue(p *Packet) {
	if *u.queue = append(*u.queue, *p); len(*u.queue) == 1 {
		u.runQueue()
	}
}

// reply ends command i of the queue.
func (u *unit) reply(i int, m Message) {
	u.controller.send(m)
	*u.queue = slices.Delete(*u.queue, i, i+1)
}

// announce tells the host, if it has asked to be told, that the drive has a new medium.
func (u *unit) announce() {
	if c := u.controller; c.s.Flags&controllerAttention != 0 {
		m := Message{Length: attentionSize}
		m.Packet.setWord(offUnit, u.number)
		m.Packet[offOpcode] = opNowAvailable
		u.describe(&m.Packet)
		c.send(m)
		c.scheduleWork()
	}
}

// abandon is called when the medium is taken out. Commands that were meant for it fail with a
// drive error: told only that the unit is off line, BSD would repeat them on the next one.
func (u *unit) abandon() {
	for len(*u.queue) > 0 {
		u.reply(0, u.controller.end(&(*u.queue)[0], driveError))
		u.controller.scheduleWork()
	}
	u.reset()
}

func (u *unit) identify(p *Packet, flags uint16, id [8]byte, media uint32) {
	p.setWord(offMultiUnit, u.number)
	p.setWord(offUnitFlags, flags)
	p.identify(offIdentifier, id)
	p.setLong(offMedia, media)
}

// unitFlags returns the flags that the host may set, after ONLINE or SET UNIT CHARACTERISTICS.
func (p *Packet) unitFlags(old uint16) uint16 {
	if p.hasModifier(modWriteProtect) {
		return p.word(offUnitFlags) & (unitCompare | unitProtected)
	}
	return old&unitProtected | p.word(offUnitFlags)&unitCompare
}

// protection returns success, or the reason why a drive may not be written.
func protection(locked bool, flags uint16) status {
	switch {
	case locked:
		return writeLocked
	case flags&unitProtected != 0:
		return hostProtected
	}
	return success
}

// readiness returns success, or the reason why a drive cannot be used.
func readiness(loaded, online bool) status {
	switch {
	case !loaded:
		return noVolume
	case !online:
		return notOnline
	}
	return success
}
