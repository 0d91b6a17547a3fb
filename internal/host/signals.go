package host

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// UntilSignalled returns a context that ends when the program is asked to
// stop. Further signals are ignored until stop is called, since a terminal that
// closes sends more than one, and the guest's disks must still be written.
func UntilSignalled(parent context.Context) (ctx context.Context, stop func()) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE) // so that the write fails instead
	return signal.NotifyContext(parent, signals...)
}
