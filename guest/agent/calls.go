package agent

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"
)

// call makes a system call that has no data.
func (p *Process) call(c call, args ...uint32) (uint32, error) {
	return p.do(&request{call: c, args: args})
}

// callWith makes one whose data is in, at the start of the buffer.
func (p *Process) callWith(in []byte, c call, args ...uint32) (uint32, error) {
	if len(in) > int(p.size) {
		return 0, errTooBig
	}
	return p.do(&request{call: c, args: args, in: in})
}

// callOn makes one whose first argument is a file's name.
func (p *Process) callOn(op, name string, c call, args ...uint32) (uint32, error) {
	return p.doOn(op, &request{call: c, args: slices.Concat([]uint32{p.buffer}, args)}, name)
}

// File is a file descriptor.
type File uint32

// Open opens a file to read.
func (p *Process) Open(name string) (File, error) {
	file, err := p.callOn("open", name, sysOpen, 0)
	return File(file), err
}

// Create makes or empties a file, and opens it to write.
func (p *Process) Create(name string, perm fs.FileMode) (File, error) {
	file, err := p.callOn("create", name, sysCreat, uint32(perm.Perm()))
	return File(file), err
}

// Close closes a file.
func (p *Process) Close(file File) error {
	_, err := p.call(sysClose, uint32(file))
	return err
}

// Chdir changes the process's directory.
func (p *Process) Chdir(name string) error {
	_, err := p.callOn("chdir", name, sysChdir)
	return err
}

// Sync has the kernel start to write out its buffers.
func (p *Process) Sync() error {
	_, err := p.call(sysSync)
	return err
}

// SetDate sets the guest's clock.
func (p *Process) SetDate(t time.Time) (err error) {
	if p.system.berkeley {
		_, err = p.callWith(longs(uint32(t.Unix()), uint32(t.Nanosecond()/1000)), bsdSettimeofday, p.buffer, 0)
	} else {
		_, err = p.call(v7Stime, uint32(t.Unix()))
	}
	return err
}

// Stream returns an open file as an io.Reader and an io.Writer.
func (p *Process) Stream(file File) io.ReadWriter { return stream{p, file} }

type stream struct {
	p    *Process
	file File
}

// The machine's goroutine may still have a request's data after a failure, so both make a copy.

func (s stream) Read(b []byte) (int, error) {
	n := min(uint32(len(b)), s.p.size)
	r := &request{call: sysRead, args: []uint32{uint32(s.file), s.p.buffer, n}, out: make([]byte, n), counted: true}
	if count, err := s.p.do(r); err != nil {
		return 0, err
	} else if count == 0 && n > 0 {
		return 0, io.EOF
	}
	return copy(b, r.out), nil
}

func (s stream) Write(b []byte) (done int, err error) {
	for done < len(b) {
		piece := slices.Clone(b[done:min(len(b), done+int(s.p.size))])
		n, err := s.p.callWith(piece, sysWrite, uint32(s.file), s.p.buffer, uint32(len(piece)))
		if err != nil {
			return done, err
		} else if n == 0 {
			return done, io.ErrShortWrite
		}
		done += min(int(n), len(piece))
	}
	return done, nil
}

// ReadFile returns up to limit bytes of a file.
func (p *Process) ReadFile(name string, limit int64) ([]byte, error) {
	file, err := p.Open(name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(p.Stream(file), limit))
	return data, errors.Join(err, p.Close(file))
}

func (p *Process) pipe() (read, write File, err error) {
	r := &request{call: sysPipe}
	if _, err := p.do(r); err != nil {
		return 0, 0, err
	}
	return File(r.r0), File(r.r1), nil
}

// moveFile makes to a copy of from. Every file below to must be open, since
// System III has no dup2, and dup takes the first that is free.
func (p *Process) moveFile(from, to File) error {
	_ = p.Close(to) // it may not be open
	_, err := p.call(sysDup, uint32(from))
	return err
}

// wait returns a child's status, as the shell would give it.
func (p *Process) wait(pid uint32) (int, error) {
	for {
		r := &request{call: p.system.wait}
		switch ended, err := p.do(r); {
		case errors.Is(err, errInterrupted):
		case err != nil:
			return 0, err
		case ended == pid && r.r1&0x7F != 0:
			return 128 + int(r.r1&0x7F), nil
		case ended == pid:
			return int(r.r1 >> 8 & 0xFF), nil
		}
	}
}

// setSignals has every signal that can be ignored, or has its default effect.
func (p *Process) setSignals(action uint32) (err error) {
	// An ignored SIGCHLD would be no different, and on later systems it spoils wait.
	const sigChild = 20
	for s := uint32(1); s <= uint32(p.system.signals); s++ {
		switch {
		case p.system.v7Signals:
			_, err = p.call(v7Signal, s, action)
		case s == sigChild:
			_, err = p.callWith(longs(sigDefault, 0, 0), bsdSigvec, s, p.buffer, 0)
		default:
			_, err = p.callWith(longs(action, 0, 0), bsdSigvec, s, p.buffer, 0)
		}
		if err != nil && !errors.Is(err, errInvalid) {
			return err
		}
	}
	if p.system.berkeley {
		_, err := p.call(bsdSigsetmask, 0)
		return err
	}
	return nil
}
