package host

import (
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/guest"
	"github.com/vax11/vax11/guest/agent"
	"github.com/vax11/vax11/internal/host/gdb"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/operator"
	"github.com/vax11/vax11/internal/host/pace"
	"github.com/vax11/vax11/internal/host/printer"
	"github.com/vax11/vax11/internal/host/profile"
	"github.com/vax11/vax11/internal/host/terminal"
	"github.com/vax11/vax11/internal/host/transfer"
	"github.com/vax11/vax11/machine"
)

// session is a machine, and one run of it.
type session struct {
	config  Config
	streams Streams
	name    string // "" unless other programs can reach it

	vax        *machine.Machine
	guest      *guest.System
	lines      *terminal.Server
	ethernet   ethernet
	printer    *printer.File // nil unless there is one to print to
	savedPaper lp11.Paper    // stands in for that if a snapshot has a printer

	volumes  []volume
	detached []scratchWrites
	blanks   blanks
	guesses  []string     // see noteGuess
	simh     *simhMachine // nil unless a SIMH file has been started

	source     *openSnapshot           // the last that was resumed, or nil
	inSnapshot map[string]*image.Saved // what is read from it in place of a file, by absolute name
	savePoints []savePoint

	terminal *operator.Terminal
	keys     keys
	agent    *agent.Agent
	screen   guest.Screen
	pace     *pace.Pacer
	gdb      *gdb.Server       // nil unless one is wanted
	profile  *profile.Recorder // nil unless one is wanted

	// notBefore is the latest that a file has been dated for the guest.
	notBefore time.Time
	// keptHostTime says that the clocks have followed the host's time all along.
	keptHostTime bool
	// frozen stops the devices too while the processor is halted where a snapshot
	// has it, since a write in progress would make a disk differ from the snapshot.
	frozen bool

	// job, if not nil, is started beside the machine, which is there only for that.
	job func()
	// onNote, if not nil, is given a copy of each message.
	onNote func(string)
	// tended says that someone may come to the console by the machine's socket, so a halt is not the end.
	tended bool
	// up says that the guest has reached a prompt since it was booted.
	up         bool
	awaitingUp []chan<- error
	printedAt  time.Duration
	crash      error // nil unless the kernel has panicked
	hidingEcho bool
	copies     transfer.Copies

	started, greeted, toldShutDown bool
	left                           bool // the operator has gone, and the guest is being left
	exit                           *console.Exit

	// These are how other goroutines reach the machine's.
	wakeup  chan struct{}
	calls   chan func()
	running atomic.Bool
	ended   chan struct{}
}

// wire builds the machine round the media, which are open.
func (s *session) wire() (err error) {
	c := &s.config
	if s.lines, err = terminal.NewServer(slices.Concat(c.Lines, c.Dials), s.wake); err != nil {
		return err
	}
	ethernet, err := s.plugIn()
	if err != nil {
		return err
	}
	paper, err := s.loadPaper()
	if err != nil {
		return err
	}
	s.vax, err = machine.New(machine.Config{
		Memory: int(c.Memory), NoAccelerator: !c.Accelerator, Drives: s.drives(), Lines: s.lines.Ports(), Ethernet: ethernet, Printer: paper,
		Terminal: operator.WriterFunc(s.print), Messages: operator.WriterFunc(s.reply), Baud: c.Baud, Host: consoleHost{s},
		Mode: c.Mode, Engine: c.Engine, Timing: c.Timing, Elapsed: s.pace.Elapsed, Clock: c.Clock,
	})
	if err != nil {
		return err
	}
	s.pace.Attach(s.vax, s.sleep)
	s.lines.Connect(s.vax.Lines, &s.vax.Bus.Clock)
	s.vax.Add(s.lines)
	s.lines.OnError = s.warn
	if s.printer != nil {
		s.vax.Add(s.printer)
	}
	s.wireKeys()
	if floppy := s.volumeIn(floppyUnit); floppy != nil {
		s.warn(s.load(*floppy))
	}
	s.guest = guest.Attach(s.vax)
	if c.MediaFolder != "" {
		s.guest.Media = guest.Media{Files: os.DirFS(c.MediaFolder), Name: c.MediaFolder}
	}
	s.agent = agent.Attach(s.vax, s.guest, agent.Host{After: time.After, Wake: s.wake})
	s.guest.OnBoot = s.noticeBoot
	s.guest.OnSetDate, s.guest.OnStamp = s.keepDate, s.noteStamp
	s.vax.OnError, s.guest.OnError, s.vax.OnMode = s.warn, s.warn, s.noticeMode
	s.keptHostTime = c.Date.IsZero()
	s.noticeMode(c.Mode)
	return nil
}

func (s *session) noticeMode(mode machine.Mode) {
	s.lines.SetAuthenticSpeed(mode != machine.Fast)
	s.pace.Restart()
	s.keptHostTime = s.keptHostTime && (s.followsHost() || mode == machine.Real)
}

func (s *session) followsHost() bool { return s.vax.TimeBase() == machine.HostClock }
