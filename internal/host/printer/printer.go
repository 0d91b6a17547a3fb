// Package printer adds what a line printer prints to the end of a file.
package printer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/internal/host/spool"
	"github.com/vax11/vax11/internal/printable"
)

const (
	// backlogLimit is how much may wait for the file before the guest has to.
	backlogLimit = spool.Limit / 2
	// pieceSize is the most that is gathered before it is handed to the spool.
	pieceSize = 16 << 10
	// retryPause is how often a file that has failed is tried again.
	retryPause = 500 * time.Millisecond
	// closeLimit is how long a pipe's reader has to take the last of the output.
	closeLimit = 2 * time.Second
)

var errNoReader = errors.New("no program is reading it")

// File is a printer's paper. It implements lp11.Paper, and a devices.Device that passes on what has been
// printed. A goroutine of its own does the writing, so the machine never waits for the file. While that
// fails, the printer is off line and what has been printed is kept.
type File struct {
	devices.Basic
	devices.Reporter
	name  string
	piece []byte
	spool *spool.Spool
	wake  func()

	failure   atomic.Pointer[error]
	unwritten atomic.Int64
	closing   chan struct{}

	mu   sync.Mutex
	file *os.File
}

// Open opens a file, or makes it. Other goroutines call wake when its condition has changed.
func Open(name string, wake func()) (*File, error) {
	file, err := open(name)
	if err != nil {
		return nil, printable.About(name, err)
	}
	return &File{
		Basic: devices.Basic{Called: "printer's file"},
		name:  name, file: file, wake: wake, spool: spool.New(wake, backlogLimit), closing: make(chan struct{}),
	}, nil
}

// open does not wait for a pipe to have a reader.
func open(name string) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if errors.Is(err, syscall.ENXIO) {
		err = errNoReader
	}
	return file, err
}

func (f *File) String() string { return strconv.Quote(f.name) }

// Print implements lp11.Paper.
func (f *File) Print(c byte) {
	if f.piece = append(f.piece, c); len(f.piece) == pieceSize {
		f.flush()
	}
}

// flush loses characters only if the guest has taken no notice of the printer's status.
func (f *File) flush() {
	if len(f.piece) > 0 {
		f.unwritten.Add(int64(len(f.piece)))
		f.spool.Offer(writer{f}, f.piece)
		f.piece = f.piece[:0]
	}
}

// Condition implements lp11.Paper.
func (f *File) Condition() lp11.Condition {
	switch {
	case f.failure.Load() != nil:
		return lp11.Jammed
	case f.spool.Backlog() >= backlogLimit:
		return lp11.Behind
	}
	return lp11.Ready
}

// Input implements devices.Device.
func (f *File) Input(devices.Occasion) bool {
	f.flush()
	if err := f.failure.Load(); err != nil {
		f.Report(fmt.Errorf("the printer is off line until its file can be written: %w", *err))
	} else {
		f.Reporter = devices.Reporter{OnError: f.OnError} // so that the next failure is reported too
	}
	return false
}

// writer is the file as the spool sees it.
type writer struct{ *File }

// Write keeps trying until the file is being closed.
func (w writer) Write(p []byte) (int, error) {
	for rest := p; ; {
		n, err := w.writeOnce(rest)
		w.unwritten.Add(-int64(n))
		if rest = rest[n:]; err == nil {
			if w.failure.Swap(nil) != nil {
				w.wake()
			}
			return len(p), nil
		}
		if err = printable.About(w.name, err); w.failure.Swap(&err) == nil {
			w.wake()
		}
		select {
		case <-time.After(retryPause):
		case <-w.closing:
			return len(p) - len(rest), err
		}
	}
}

// writeOnce starts a new file if the user has taken the old one away, as one tears off a listing.
func (f *File) writeOnce(p []byte) (int, error) {
	if _, err := os.Stat(f.name); errors.Is(err, fs.ErrNotExist) {
		file, err := open(f.name)
		if err != nil {
			return 0, err
		}
		if err := f.swap(file).Close(); err != nil {
			return 0, err
		}
	}
	return f.file.Write(p)
}

func (f *File) swap(file *os.File) (old *os.File) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, f.file = f.file, file
	return old
}

// Close writes what is left. It gives up on a file that has failed, or on a pipe that is not being read.
func (f *File) Close() error {
	f.flush()
	close(f.closing)
	patience, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	f.spool.Close(patience.Done())
	failure := printable.About(f.name, errNoReader)
	if err := f.failure.Load(); err != nil {
		failure = *err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	closeErr := f.file.Close()
	if n := f.unwritten.Load(); n > 0 {
		return fmt.Errorf("%d bytes of the printer's output were lost: %w", n, failure)
	}
	return printable.About(f.name, closeErr)
}
