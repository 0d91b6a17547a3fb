package host

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/vax11/vax11/internal/host/control"
)

// This file is the machine's side of its socket, and client.go is the other.

// A request is the first message on a connection.
type request struct {
	Do    operation
	Job   Job
	Paths []string // what is to be copied
	To    string
}

type operation string

const (
	doStatus    operation = "status"
	doStop      operation = "stop"
	doExec      operation = "exec"
	doCopyIn    operation = "copy in"
	doCopyOut   operation = "copy out"
	doLine      operation = "line"
	doConsole   operation = "console"
	doCopyDisks operation = "copy disks"
)

// A reply answers a request.
type reply struct {
	Error   string
	Status  int      // of a command
	Notes   []string // what the machine said as it stopped
	Machine Status
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// Status describes a running machine.
type Status struct {
	Name    string
	PID     int
	Origin  string // the system or file that it was started from
	Started time.Time
	Log     string // empty for a machine in a terminal
	State   string
	Lines   string // where the DZ11 listens
}

const (
	// requestLimit is how long a client has to say what it wants.
	requestLimit = 10 * time.Second
	// statusLimit is how long a machine has to describe itself.
	statusLimit = time.Second
)

// service answers a machine's clients.
type service struct {
	Guest
	identity Status
	stop     context.CancelFunc
	// farewell belongs to the machine's goroutine until the handlers' context ends.
	farewell reply
}

// serve answers one client. ctx ends once the machine has let go of its files and its name.
func (v *service) serve(ctx context.Context, conn *control.Conn) {
	var r request
	_ = conn.Raw.SetReadDeadline(time.Now().Add(requestLimit)) // it fails only when closed, as the read then does
	waiting := context.AfterFunc(ctx, conn.Close)
	if err := conn.Receive(&r); !waiting() || err != nil {
		return
	}
	_ = conn.Raw.SetReadDeadline(time.Time{})
	var answer reply
	var err error
	switch r.Do {
	case doStatus:
		answer.Machine = v.status(ctx)
	case doStop:
		v.stop()
		<-ctx.Done()
		answer = v.farewell
	case doLine, doConsole:
		v.attach(ctx, conn, r.Do)
		return
	case doCopyDisks:
		v.sendDisks(ctx, conn, r.Paths)
		return
	default:
		answer.Status, err = v.work(ctx, conn, r)
		answer.Error = errorText(err)
	}
	_ = conn.Send(answer) // the client may have gone
}

// work does what takes a process in the guest, and can be interrupted.
func (v *service) work(ctx context.Context, conn *control.Conn, r request) (status int, err error) {
	// The machine's end is left for the guest's process to report, since it is not an interrupt.
	ctx, streams := conn.Streams(context.WithoutCancel(ctx))
	switch {
	case r.Do == doExec && len(r.Job.Args) > 0:
		return v.Run(ctx, r.Job, streams)
	case r.Do == doCopyIn:
		return 0, v.CopyIn(ctx, r.Paths, r.To)
	case r.Do == doCopyOut:
		return 0, v.CopyOut(ctx, r.Paths, r.To)
	}
	return StatusFailed, errors.New("the machine does not know that request, and may be run by an older vax11")
}

func (v *service) status(ctx context.Context) Status {
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	described := make(chan Status, 1)
	go v.onMachine(ctx, func() error { //nolint:errcheck // then there is no description
		status := v.identity
		var addresses []string
		for _, endpoint := range v.s.lines.Endpoints() {
			addresses = append(addresses, endpoint.Addr)
		}
		status.State, status.Lines = v.s.state(), strings.Join(addresses, ",")
		described <- status
		return nil
	})
	status := v.identity
	select {
	case status = <-described:
	case <-v.s.ended:
		status.State = "stopping"
	case <-ctx.Done():
		status.State = "busy"
	}
	return status
}

func (s *session) state() string {
	switch {
	case s.vax.HasShutDown():
		return "shut down"
	case !s.vax.Console.Running():
		return "halted"
	case !s.up:
		return "booting"
	}
	return "up"
}

// attach hands a connection to the console or to the DZ11, and waits until that has done with it.
func (v *service) attach(ctx context.Context, conn *control.Conn, to operation) {
	s := v.s
	err := v.onMachine(ctx, func() error {
		s.tended = s.tended || to == doConsole
		return nil
	})
	switch {
	case conn.Send(reply{Error: errorText(err)}) != nil, err != nil:
	case to == doConsole:
		s.terminal.Serve(conn.Raw)
	default:
		s.lines.Serve(conn.Raw)
	}
}
