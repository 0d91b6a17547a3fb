package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Command is a program to run in the guest.
type Command struct {
	// Args reach it as they are. The first is its name, which is looked for in PATH.
	Args []string
	User User
	// Dir is where it runs; by default, the user's home.
	Dir string
	// Env holds NAME=value, beside or in place of HOME, USER, LOGNAME, SHELL, PATH and TERM.
	Env []string
	// None of these may be nil. Stdin may still be being read when Run returns.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ExecError says that a command could not be started.
type ExecError struct {
	Name string
	Err  error
}

func (e *ExecError) Error() string {
	if errors.Is(e.Err, errNoEntry) {
		return e.Name + ": command not found"
	}
	return fmt.Sprintf("%s: %v", e.Name, e.Err)
}

func (e *ExecError) Unwrap() error { return e.Err }

const defaultPath = "/etc:/usr/ucb:/bin:/usr/bin:/usr/local:."

// Run runs a command, and returns its status as a shell would: its own, or 128
// plus the number of the signal that ended it. When ctx ends, the command is
// interrupted and, if that is not enough, killed.
//
// No system can wait on several pipes in the same way, so each stream has a process to copy it.
func (p *Process) Run(ctx context.Context, c Command) (status int, err error) {
	r := &run{Command: c, marker: []byte(rand.Text()), copied: make(chan error, 2), failed: make(chan error, 1)}
	// A process forks with every pipe open, so each closes the ends that are not its own.
	for i := range r.pipes {
		if r.pipes[i].read, r.pipes[i].write, err = p.pipe(); err != nil {
			return 0, fmt.Errorf("pipe: %w", err)
		}
	}
	self, err := p.call(sysGetpid)
	if err != nil {
		return 0, err
	}
	helpers, endHelpers := context.WithCancelCause(p.job)
	defer endHelpers(errExited)
	start := func(f func(*Process)) (pid uint32) {
		if err == nil {
			pid, err = p.fork(job{helpers, p.job.end}, f)
		}
		return pid
	}
	start(func(q *Process) { r.copyInput(ctx, q) })
	start(func(q *Process) { r.copied <- r.copyOutput(q, 1, c.Stdout) })
	start(func(q *Process) { r.copied <- r.copyOutput(q, 2, c.Stderr) })
	pid := start(func(q *Process) { r.failed <- r.exec(q) })
	start(func(q *Process) { r.supervise(ctx, q, self, pid) })
	if err != nil {
		return 0, fmt.Errorf("fork: %w", err)
	}
	r.keepOnly(p, r.pipes[1].write, r.pipes[2].write)
	if status, err = p.wait(pid); err != nil {
		return 0, err
	}

	if ctx.Err() != nil && p.system.berkeley { // what a shell has put in the background ignores interrupts
		_, _ = p.call(bsdKillpg, pid, uint32(sigKill)) // there may be nothing left
	}

	// A daemon that the command has left behind may keep a pipe open, so its end is marked.
	r.ended.Store(true)
	for _, pipe := range r.pipes[1:] {
		_, _ = p.Stream(pipe.write).Write(r.marker) // it fails if the copying has
		_ = p.Close(pipe.write)
	}
	return status, r.finish(p)
}

// run is one command in progress.
type run struct {
	Command
	pipes  [3]struct{ read, write File }
	marker []byte
	ended  atomic.Bool
	copied chan error
	failed chan error // from exec, which does not return if it succeeds
}

func (r *run) finish(p *Process) (err error) {
	// The copiers have the processor as soon as this process rests.
	go p.Rest()
	for range 2 {
		select {
		case copyErr := <-r.copied:
			err = cmp.Or(err, copyErr)
		case <-p.job.Done():
			return context.Cause(p.job)
		}
	}
	select {
	case execErr := <-r.failed:
		return &ExecError{r.Args[0], execErr}
	default:
		return err
	}
}

func (r *run) keepOnly(p *Process, files ...File) {
	for _, pipe := range r.pipes {
		for _, end := range []File{pipe.read, pipe.write} {
			if !slices.Contains(files, end) {
				_ = p.Close(end) // a pipe's end always closes
			}
		}
	}
}

func (r *run) copyInput(ctx context.Context, p *Process) {
	r.keepOnly(p, r.pipes[0].write)
	_, _ = io.Copy(p.Stream(r.pipes[0].write), r.Stdin) // either failure is the end of the command's input
	// An interrupt may have cut the input short, and the command must not take a part for the whole.
	if ctx.Err() != nil {
		p.Rest()
		<-p.alive.Done()
	}
}

func (r *run) copyOutput(p *Process, stream int, to io.Writer) error {
	r.keepOnly(p, r.pipes[stream].read)
	from, buffer := p.Stream(r.pipes[stream].read), make([]byte, p.size)
	var held []byte // what may be the start of the marker
	for {
		n, err := from.Read(buffer)
		data, last := buffer[:n], err != nil
		if r.ended.Load() {
			var marked bool
			data, _, marked = bytes.Cut(append(held, data...), r.marker)
			if last = last || marked; !last {
				cut := max(0, len(data)-len(r.marker))
				data, held = data[:cut], slices.Clone(data[cut:])
			}
		}
		if _, writeErr := to.Write(data); writeErr != nil || last {
			return cmp.Or(writeErr, ignore(err, io.EOF))
		}
	}
}

func ignore(err, target error) error {
	if errors.Is(err, target) {
		return nil
	}
	return err
}

// exec makes a process the command.
func (r *run) exec(p *Process) error {
	// The pipes were made in order in a process with no files, so no move overwrites one that is still needed.
	for to, from := range []File{r.pipes[0].read, r.pipes[1].write, r.pipes[2].write} {
		if from != File(to) {
			if err := p.moveFile(from, File(to)); err != nil {
				return err
			}
		}
	}
	r.keepOnly(p, 0, 1, 2)
	if p.system.berkeley { // so that it and its children can be signalled together
		pid, _ := p.call(sysGetpid)
		if _, err := p.call(bsdSetpgrp, 0, pid); err != nil {
			return err
		}
	}
	if err := cmp.Or(p.become(r.User), p.setSignals(sigDefault)); err != nil {
		return err
	}
	if err := p.Chdir(cmp.Or(r.Dir, r.User.Home)); err != nil && (r.Dir != "" || p.Chdir("/") != nil) {
		return errors.New(err.Error()) // which is not a missing command
	}
	return p.search(r.Args, r.environment())
}

func (c *Command) environment() []string {
	env := slices.Clone(c.Env)
	u := c.User
	for _, setting := range []string{"HOME=" + u.Home, "USER=" + u.Name, "LOGNAME=" + u.Name, "SHELL=/bin/sh", "PATH=" + defaultPath, "TERM=dumb"} {
		if name, _, _ := strings.Cut(setting, "="); lookupEnv(env, name) < 0 {
			env = append(env, setting)
		}
	}
	return env
}

func lookupEnv(env []string, name string) int {
	return slices.IndexFunc(env, func(s string) bool { return strings.HasPrefix(s, name+"=") })
}

// search does as execvp does.
func (p *Process) search(args, env []string) (failure error) {
	dirs := strings.Split(strings.TrimPrefix(env[lookupEnv(env, "PATH")], "PATH="), ":")
	if strings.Contains(args[0], "/") {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		file := args[0]
		if dir != "" {
			file = dir + "/" + file
		}
		err := p.execve(file, args, env)
		if errors.Is(err, errNotProgram) {
			err = p.execve("/bin/sh", slices.Concat([]string{"sh", file}, args[1:]), env)
		}
		switch {
		case errors.Is(err, errAccess):
			failure = err
		case !errors.Is(err, errNoEntry) && !errors.Is(err, errNotDirectory):
			return err
		}
	}
	return cmp.Or(failure, error(errNoEntry))
}

func (p *Process) execve(file string, args, env []string) error {
	// The two lists of pointers come first, each ended by zero, and then the strings.
	var pointers []uint32
	text, textAt := []byte(file+"\x00"), p.buffer+uint32(4*(len(args)+len(env)+2))
	for _, list := range [][]string{args, env} {
		for _, s := range list {
			pointers = append(pointers, textAt+uint32(len(text)))
			text = append(append(text, s...), 0)
		}
		pointers = append(pointers, 0)
	}
	_, err := p.callWith(append(longs(pointers...), text...), sysExecve, textAt, p.buffer, p.buffer+uint32(4*(len(args)+1)))
	return err
}

// supervise ends the command when ctx does, and notices if the process that waits for it is killed.
func (r *run) supervise(ctx context.Context, p *Process, parent, command uint32) {
	r.keepOnly(p)
	send := func(s signal) {
		if p.system.berkeley {
			_, _ = p.call(bsdKillpg, command, uint32(s)) // it may have gone already
		}
		if !r.ended.Load() { // it may not have made its group yet
			_, _ = p.call(sysKill, command, uint32(s))
		}
	}
	for interrupt, next := ctx.Done(), signal(0); p.alive.Err() == nil; {
		p.Rest()
		select {
		case <-interrupt:
			send(sigInterrupt)
			interrupt, next = nil, sigKill
		case <-p.agent.host.After(time.Second):
			if _, err := p.call(sysKill, parent, 0); errors.Is(err, errNoProcess) {
				p.job.end(errKilled)
			} else if next != 0 {
				send(next)
			}
		case <-p.alive.Done():
		}
	}
}
