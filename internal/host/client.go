package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/host/operator"
)

// Named is a machine that another vax11 is running.
type Named string

// call sends a request.
func (n Named) call(r request) (*control.Conn, error) {
	conn, err := control.Dial(string(n))
	if err != nil {
		return nil, err
	}
	if err := conn.Send(r); err != nil {
		conn.Close()
		return nil, n.lost(err)
	}
	return conn, nil
}

func (n Named) lost(err error) error {
	if _, broken := errors.AsType[*net.OpError](err); broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s ended without answering", n)
	}
	return fmt.Errorf("%s: %w", n, err)
}

func (r reply) err() error {
	if r.Error == "" {
		return nil
	}
	return errors.New(r.Error)
}

// open sends a request and waits for the reply. Unless there is an error, the connection stays open.
func (n Named) open(ctx context.Context, r request) (conn *control.Conn, answer reply, err error) {
	if conn, err = n.call(r); err != nil {
		return nil, answer, err
	}
	defer context.AfterFunc(ctx, conn.Close)()
	if err = conn.Receive(&answer); err != nil {
		err = n.lost(cmp.Or(ctx.Err(), err))
	}
	if err = cmp.Or(err, answer.err()); err != nil {
		conn.Close()
	}
	return conn, answer, err
}

// ask is open for a request that ends with its reply.
func (n Named) ask(ctx context.Context, r request) (reply, error) {
	conn, answer, err := n.open(ctx, r)
	if err == nil {
		conn.Close()
	}
	return answer, err
}

// Machines describes this user's machines, in the order of their names.
func Machines(ctx context.Context) ([]Status, error) {
	names, err := control.Names()
	slices.Sort(names)
	ctx, cancel := context.WithTimeout(ctx, 2*statusLimit)
	defer cancel()
	list := make([]Status, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			if answer, err := Named(name).ask(ctx, request{Do: doStatus}); err == nil {
				list[i] = answer.Machine
			} else if Named(name).Running() { // it may have been suspended
				list[i] = Status{Name: name, State: "not answering"}
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(list, func(s Status) bool { return s.Name == "" }), err
}

// Running reports whether there is such a machine.
func (n Named) Running() bool {
	conn, err := control.Dial(string(n))
	if err == nil {
		conn.Close()
	}
	return !errors.Is(err, control.ErrNoMachine)
}

// Stop leaves the machine as QUIT does, and returns what it said once its disks are free.
func (n Named) Stop(ctx context.Context) (notes []string, err error) {
	answer, err := n.ask(ctx, request{Do: doStop})
	return answer.Notes, err
}

// Terminal returns a connection to a DZ11 line, which speaks telnet, or to the console.
func (n Named) Terminal(ctx context.Context, console bool) (net.Conn, error) {
	r := request{Do: doLine}
	if console {
		r.Do = doConsole
	}
	conn, _, err := n.open(ctx, r)
	if err != nil {
		return nil, err
	}
	return conn.Raw, nil
}

// Exec is Guest.Run in the machine, which has a working folder of its own, so job.Dir must be absolute.
func (n Named) Exec(ctx context.Context, job Job, streams Streams) (status int, err error) {
	// The machine takes any failure to write for a closed pipe, so the others are reported here.
	failed := make(chan error, 2)
	watch := func(w io.Writer) io.Writer {
		return operator.WriterFunc(func(p []byte) (int, error) {
			n, err := w.Write(p)
			if err != nil && !isBrokenPipe(err) {
				failed <- err
			}
			return n, err
		})
	}
	status, err = n.work(ctx, request{Do: doExec, Job: job}, Streams{In: streams.In, Out: watch(streams.Out), Err: watch(streams.Err)})
	if len(failed) > 0 {
		return StatusFailed, <-failed
	}
	return status, err
}

func (n Named) work(ctx context.Context, r request, streams Streams) (status int, err error) {
	conn, err := n.call(r)
	if err != nil {
		return StatusFailed, err
	}
	defer conn.Close()
	switch answer, err := control.Relay[reply](ctx, conn, streams); {
	case errors.Is(err, context.Canceled):
		return statusInterrupted, nil
	case err != nil:
		return StatusFailed, n.lost(err)
	default:
		return answer.Status, answer.err()
	}
}

// CopyIn is Guest.CopyIn in the machine.
func (n Named) CopyIn(ctx context.Context, hostPaths []string, guestPath string) (err error) {
	r := request{Do: doCopyIn, Paths: make([]string, len(hostPaths)), To: guestPath}
	for i, path := range hostPaths {
		if r.Paths[i], err = fromHere(path); err != nil {
			return err
		}
	}
	return n.copy(ctx, r)
}

// CopyOut is Guest.CopyOut in the machine.
func (n Named) CopyOut(ctx context.Context, guestPaths []string, hostPath string) error {
	to, err := fromHere(hostPath)
	if err != nil {
		return err
	}
	return n.copy(ctx, request{Do: doCopyOut, Paths: guestPaths, To: to})
}

func (n Named) copy(ctx context.Context, r request) error {
	status, err := n.work(ctx, r, Streams{})
	if (status != 0 || err != nil) && ctx.Err() != nil {
		return errors.New("the copy was interrupted")
	}
	return err
}

// fromHere makes a path absolute, since the machine has a working folder of its own.
// Unlike filepath.Abs it keeps a final "/" or "/.", which mean something to a copy.
func fromHere(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	switch _, last := filepath.Split(path); last {
	case "", ".":
		absolute += string(os.PathSeparator) + last
	}
	return absolute, err
}
