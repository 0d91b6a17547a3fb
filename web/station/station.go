package station

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/pace"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
)

const (
	// servePeriod is how long a busy machine runs before the page is served.
	servePeriod = 12 * time.Millisecond
	// maxUnshown is how much output the page may fall behind by before the machine waits for it.
	maxUnshown = 32 << 10
)

// Station is one visitor's machine.
type Station struct {
	page  Page
	store Store
	pace  *pace.Pacer

	*computer
	system  string
	media   []*medium // those in drives, and those on the shelf
	lastID  int       // of a medium
	dropped map[string]File
	columns int

	keeper    keeper
	meter     meter
	served    time.Duration
	printedAt time.Duration
	unshown   int

	// These are how other goroutines reach the machine's.
	mu     sync.Mutex
	calls  []func()
	wakeup chan struct{}
}

// computer is what is replaced when another system is booted.
type computer struct {
	vax      *machine.Machine
	guest    *guest.System
	agent    *agent.Agent
	operator operator
	lines    *lines
}

// New returns a Station that has yet to Run.
func New(page Page, store Store) *Station {
	return &Station{page: page, store: store, pace: pace.New(), dropped: map[string]File{}, columns: 80, wakeup: make(chan struct{}, 1)}
}

// Request takes a request from any goroutine, and never blocks.
func (s *Station) Request(r Request) { s.later(func() { s.report(s.answer(r)) }) }

// later has the machine's goroutine call f.
func (s *Station) later(f func()) {
	s.mu.Lock()
	s.calls = append(s.calls, f)
	s.mu.Unlock()
	s.wake()
}

func (s *Station) wake() {
	select {
	case s.wakeup <- struct{}{}:
	default:
	}
}

// Run carries on from the last visit, or else starts the site's system, and runs until ctx ends.
func (s *Station) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.wake)()
	if err := s.open(); err != nil {
		return err
	}
	for ctx.Err() == nil {
		s.turn()
	}
	return s.vax.Close()
}

func (s *Station) turn() {
	s.mu.Lock()
	calls := s.calls
	s.calls = nil
	s.mu.Unlock()
	for _, f := range calls {
		f()
	}
	s.vax.Poll()
	s.operator.serve()
	if s.unshown > maxUnshown {
		s.sleep(time.Second)
		return
	}
	if c := s.vax.Console; s.vax.CPU.InPast() && !c.Running() && !c.Ready() { // no time passes there
		s.sleep(machine.Forever)
		s.pace.Restart()
		return
	}
	s.pace.Turn(s.slice)
	runtime.Gosched() // WebAssembly has one thread, and no preemption
	if s.pace.Now()-s.served > servePeriod {
		s.serve()
		s.page.Yield()
	}
}

func (s *Station) slice(length sbi.Cycle) {
	stop := s.pace.Run(length)
	if !stop.Resting() {
		return
	}
	if s.guest.NoticePrompt(); !s.guest.Hurry() && !s.operator.wantsServing() {
		s.pace.Rest(stop)
	}
}

func (s *Station) sleep(d time.Duration) {
	s.serve()
	if s.keeper.unsaved || s.meter.lively { // a halted machine would otherwise sleep for ever
		d = min(d, panelPeriod)
	}
	began := s.pace.Now()
	s.pace.Sleep(d, s.wakeup)
	s.meter.slept += s.pace.Now() - began
}

// serve does what is due on the page's side.
func (s *Station) serve() {
	s.saveAtPrompt()
	s.served = s.pace.Now()
	var e Event
	for i, screen := range s.screens() {
		if text := screen.take(); text != "" {
			e.Output = append(e.Output, Output{i, text})
			s.unshown += len(text)
			s.changed()
			s.printedAt = s.served
		}
	}
	if e.Panel = s.panelIfDue(); e.Panel != nil || e.Output != nil {
		s.page.Post(e)
	}
	s.saveIfDue()
}

// screens returns the console's, and then those of the lines.
func (c *computer) screens() []*screen {
	all := []*screen{&c.operator.screen}
	for _, l := range c.lines.all {
		all = append(all, &l.screen)
	}
	return all
}

func (s *Station) answer(r Request) error {
	switch r.Action {
	case Type:
		return s.typeOn(r.Terminal, r.Text)
	case Shown:
		s.unshown -= r.Number
		return nil
	case Width:
		s.columns = r.Number
		s.operator.setWidth(r.Number)
		return nil
	case Watch:
		s.meter.hidden, s.meter.stale = r.Number == 0, true
		return nil
	case Save:
		s.saveIfUnsaved()
		return nil
	case Examine:
		return s.examine(r.File)
	case Send:
		return s.send(r.File)
	case Download:
		return s.withMedium(r, s.download)
	}
	defer s.changedMachine()
	switch r.Action {
	case Halt:
		s.operator.command("HALT")
	case Step:
		s.operator.command("NEXT 1")
	case Continue:
		s.operator.command("CONTINUE")
	case SetMode:
		return s.vax.Console.Do("SET MODE " + string(r.Mode))
	case SetCache:
		return s.setCache(r.Number)
	case Boot:
		return s.withMedium(r, func(m *medium) error { return s.boot(m, r.Number) })
	case Mount:
		return s.withMedium(r, s.mount)
	case Eject:
		return s.withMedium(r, s.eject)
	case Discard:
		return s.withMedium(r, s.discard)
	case Afresh:
		return s.afresh()
	default:
		return fmt.Errorf("there is no request %q", r.Action)
	}
	return nil
}

// setCache also has time modelled, since only then is there a cache.
func (s *Station) setCache(bytes int) error {
	s.vax.Console.StopRecording() // the past could not be replayed with another cache
	sizes := s.vax.Timing()
	sizes.Cache = bytes
	err := s.vax.SetTiming(sizes)
	if err == nil && s.vax.Mode() == machine.Fast {
		s.vax.SetMode(machine.Timed)
	}
	return err
}

func (s *Station) notify(tone Tone, format string, args ...any) {
	s.page.Post(Event{Notice: &Notice{tone, fmt.Sprintf(format, args...)}})
}

func (s *Station) report(err error) {
	if err != nil {
		s.notify(Failed, "%v", err)
	}
}

// build makes a halted computer, which is not yet the visitor's.
func (s *Station) build(config machine.Config) (*computer, error) {
	c := &computer{lines: newLines()}
	config.Lines, config.Host, config.Elapsed = c.lines.ports(), consoleHost{Station: s}, s.pace.Elapsed
	config.Terminal, config.Messages = programOutput{&c.operator}, consoleOutput{&c.operator}
	var err error
	if c.vax, err = machine.New(config); err != nil {
		return nil, err
	}
	c.lines.connect(c.vax)
	c.operator.connect(c.vax.Console, s.columns)
	c.guest = guest.Attach(c.vax)
	c.agent = agent.Attach(c.vax, c.guest, agent.Host{After: time.After, Wake: s.wake})
	c.guest.OnBoot = func(guest.Family) { c.agent.Abandon(errors.New("the guest has been booted again")) }
	c.vax.OnError, c.guest.OnError = s.report, s.report
	return c, nil
}

// adopt makes a computer the visitor's, in place of any other.
func (s *Station) adopt(c *computer, system string) {
	if s.computer != nil {
		s.agent.Close(errors.New("another system has been started"))
		s.report(s.vax.Close())
	}
	s.computer, s.system = c, system
	s.pace.Attach(c.vax, s.sleep)
	s.pace.Restart()
	c.vax.OnMode = func(machine.Mode) {
		s.pace.Restart()
		s.meter.restart(s.read())
	}
	c.vax.OnClearStats = func() { s.meter.restart(s.read()) }
	s.meter.restart(s.read())
	started := &Started{System: system}
	for i, screen := range c.screens() {
		started.Terminals, started.Screens = append(started.Terminals, terminalName(i)), append(started.Screens, string(screen.past))
	}
	s.page.Post(Event{Started: started})
}

// start builds a computer round some drives, and boots one of them.
func (s *Station) start(config machine.Config, unit machine.Unit) (*computer, error) {
	options := guest.Options{Unit: unit.String()}
	family := guest.Identify(config.Drives, options)
	config.Memory = cmp.Or(config.Memory, family.Memory)
	c, err := s.build(config)
	if err != nil {
		return nil, err
	}
	c.guest.Expect(family, options.Unit)
	date := time.Now()
	if last := guest.LastWrite(c.guest.Disk()); last.After(date) {
		date = last
	}
	c.guest.SetDate(date)
	if err := c.guest.Boot(options); err != nil {
		return nil, errors.Join(err, c.vax.Close())
	}
	return c, nil
}
