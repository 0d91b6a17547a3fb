package simh

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vax11/vax11/machine"
)

// Machine is what a Player works on.
type Machine interface {
	// Reset halts the processor, and resets it and the devices.
	Reset()
	// Store writes to physical memory.
	Store(address uint32, data []byte) error
	// SetRegister takes the name that the console gives a register.
	SetRegister(name string, value uint32) error
	// Boot starts the system in a drive, with the flags that VMB would be given in R5.
	Boot(unit machine.Unit, flags uint32) error
	// Start runs the processor from PC, as the beginning of a new system.
	Start() error
	// Continue lets it go on.
	Continue() error
	// Halt stops it without a word.
	Halt()
	// Load changes what is in a drive.
	Load(Drive) error
	ReadFloppy(name string) ([]byte, error)
	// Type types to the guest, after some of its time has passed.
	Type(keys string, after time.Duration)
	// Print prints a line for the operator.
	Print(text string)
	Quit(status int)
}

// A step is one thing that a file does to a machine.
type step struct {
	at Position
	do func(*Player) error
}

// Player carries out a File's steps. A step that runs the processor is finished when the program
// stops, or when it prints what an EXPECT waits for.
type Player struct {
	machine Machine
	steps   []step
	actions []step // of the last rule to match, which come first
	waiting bool   // for the processor
	started bool   // it has run since the last reset
	keys    string // to type when it next runs
	// after is how long those keys wait, and usualAfter is for a SEND that does not say.
	after, usualAfter time.Duration

	branches map[string]*branch // where the rules' GOTOs lead
	rules    []rule
	unread   []byte // output that the rules have not seen
	seen     []byte // since the last match
}

// NewPlayer returns a Player for a machine that has the file's Drives.
func NewPlayer(f *File, m Machine) *Player { return &Player{machine: m, steps: f.steps} }

// Play does steps until one runs the processor or none are left.
func (p *Player) Play() error {
	for p.waiting = false; !p.waiting && p.Unfinished(); {
		list := &p.steps
		if len(p.actions) > 0 {
			list = &p.actions
		}
		s := (*list)[0]
		*list = (*list)[1:]
		if err := s.do(p); err != nil {
			p.Abandon()
			return fmt.Errorf("%v: %w", s.at, err)
		}
	}
	return nil
}

// Unfinished reports whether any steps are left.
func (p *Player) Unfinished() bool { return len(p.steps)+len(p.actions) > 0 }

// Abandon drops the rest of the file.
func (p *Player) Abandon() { *p = Player{machine: p.machine} }

// Printed takes the guest's output. It reports whether Match should be called soon.
func (p *Player) Printed(output []byte) bool {
	if len(p.rules) > 0 {
		p.unread = append(p.unread, output...)
	}
	return len(p.unread) > 0
}

// Match shows the rules what has been printed. If one matches it halts the processor and reports
// true, and Play then begins with that rule's actions.
func (p *Player) Match() bool {
	for len(p.unread) > 0 {
		b := p.unread[0]
		if p.unread = p.unread[1:]; isPadding(b) {
			continue
		}
		p.seen = append(p.seen[max(0, len(p.seen)-maxLine):], b)
		i := slices.IndexFunc(p.rules, func(u rule) bool { return u.matches(p.seen) })
		if i < 0 {
			continue
		}
		u := &p.rules[i]
		if p.seen = nil; u.skip > 0 {
			u.skip--
			continue
		}
		if p.actions = u.actions; u.clearsAll {
			p.rules = nil
		} else if !u.persistent {
			p.rules = slices.Delete(p.rules, i, i+1)
		}
		p.machine.Halt()
		return true
	}
	return false
}

func (p *Player) take(b *branch) error {
	if b == nil {
		return errors.New("the file that is running the processor has no such label")
	}
	p.steps, p.actions = b.steps, nil
	return nil
}

func (p *Player) reset() {
	p.machine.Reset()
	p.started = false
}

func (p *Player) run(reset bool) error {
	if reset {
		p.reset()
	}
	if p.started {
		return p.await(p.machine.Continue())
	}
	return p.await(p.machine.Start())
}

func (p *Player) boot(unit machine.Unit, flags uint32) error {
	return p.await(p.machine.Boot(unit, flags))
}

// await follows a step that has run the processor.
func (p *Player) await(err error) error {
	if p.keys != "" {
		p.machine.Type(p.keys, p.after)
	}
	p.waiting, p.started, p.keys = true, true, ""
	return err
}

func (p *Player) quit(status int) {
	p.Abandon()
	p.machine.Quit(status)
}
