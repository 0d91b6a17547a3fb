package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/testkit/expect"
)

// elapsed returns how long p has run, by the wall or by its own processor time.
func (b *bench) elapsed(p *process) (time.Duration, error) {
	if b.cpu {
		return processorTime(p.cmd.Process.Pid)
	}
	return time.Since(p.started), nil
}

// record notes the time that p has taken since an earlier reading.
func (b *bench) record(row string, e emulator, p *process, since time.Duration) error {
	now, err := b.elapsed(p)
	b.note(row, e, now-since)
	return err
}

func (b *bench) note(row string, e emulator, d time.Duration) {
	fmt.Fprintf(os.Stderr, "%s, %s: %.2f s\n", e.name, row, d.Seconds())
	b.results.add(row, e.name, d.Seconds())
}

// boot starts a machine for a suite, and returns it with the address of its lines.
func (b *bench) boot(dir string, e emulator, s suite) (*process, string, error) {
	address, err := freeAddress()
	if err = errors.Join(err, prepare(dir, s, b.disk)); err != nil {
		return nil, "", err
	}
	cmd, err := e.command(dir, s, address)
	if err != nil {
		return nil, "", err
	}
	p, err := start(b.ctx, cmd, dir)
	return p, address, err
}

// runSuite boots a machine, runs the chosen workloads and checks its disks.
func (b *bench) runSuite(dir string, e emulator, s suite, first bool) error {
	p, address, err := b.boot(dir, e, s)
	if err != nil {
		return err
	}
	defer p.stop()
	if e.inBrowser() {
		defer p.closeBrowser()
		first = false // its start and its size are the browser's
	}
	if err := p.Answer(`login: `, "\r"); err != nil {
		return err
	}
	if first {
		err = b.record(loginRow, e, p, 0)
	}
	if err != nil || len(s.workloads) == 0 {
		return err
	}
	if err := setUp(p, s); err != nil {
		return err
	}
	for _, w := range s.workloads {
		if err := b.runWorkload(e, p, w, address); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	if first {
		b.results.add(residentRow, e.name, peakResident(p.cmd.Process.Pid))
	}
	return errors.Join(p.Fsck("/dev/rhp0a"), p.Fsck("/dev/rhp0g"))
}

func setUp(p *process, s suite) error {
	if err := p.Login(); err != nil {
		return err
	}
	// Accounting would write to /usr while fsck reads it.
	last := "sh setup.sh"
	if s.cold {
		last = "echo ready"
	} else if s.sources {
		last = "mkdir sys && (cd sys; tar xf ../srcsys.tar) && echo ready"
	}
	out, err := p.Shell("accton; cd /usr/tmp && tar xf /dev/rmt8 && " + last)
	return errors.Join(err, printed(out, "ready"))
}

func printed(out, want string) error {
	if lines := strings.Split(out, "\n"); !slices.Contains(lines, want) {
		return fmt.Errorf("want %q, but it printed:\n%s", want, strings.Join(lines[max(0, len(lines)-10):], "\n"))
	}
	return nil
}

// runWorkload times w from its command to the last prompt. A wrong answer is
// noted, and the benchmark goes on.
func (b *bench) runWorkload(e emulator, p *process, w workload, address string) error {
	users := []*expect.Session{p.Session}
	if w.callers > 0 {
		users = nil
	}
	for range w.callers {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		user := expect.New(expect.Telnet(conn), conn, stepTimeout)
		if err := callIn(user); err != nil {
			return errors.Join(err, conn.Close())
		}
		defer hangUp(user, conn)
		users = append(users, user)
	}
	timer := *b
	timer.cpu = b.cpu || w.waits
	for range b.repeat {
		before, err := timer.elapsed(p)
		if err != nil {
			return err
		}
		began := time.Now()
		if err := runOnAll(users, w); err != nil {
			b.fail(e, fmt.Errorf("%s: %w", w.name, err))
			return nil
		}
		if w.waits {
			b.note(w.wallRow(), e, time.Since(began))
		}
		if err := timer.record(w.name, e, p, before); err != nil {
			return err
		}
	}
	return nil
}

func runOnAll(users []*expect.Session, w workload) (err error) {
	results := make(chan error)
	for _, user := range users {
		go func() {
			out, err := user.Shell(w.line())
			if err == nil {
				err = printed(out, w.expected())
			}
			results <- err
		}()
	}
	for range users {
		err = cmp.Or(err, <-results)
	}
	return err
}

// callIn asks getty for a new greeting, as Open SIMH does not repeat the last.
func callIn(user *expect.Session) error {
	err := user.Send("\r")
	if err == nil {
		_, err = user.Expect(`\(tty\d+\)`)
	}
	if err == nil {
		err = user.Login()
	}
	if err == nil {
		_, err = user.Shell("cd /usr/tmp")
	}
	return err
}

// hangUp logs out first, as the stock kernel does not notice a lost carrier.
func hangUp(user *expect.Session, conn net.Conn) {
	if user.Send("\x04") == nil {
		_, _ = user.Expect(`login: `)
	}
	_ = conn.Close()
}
