//go:build unix

package operator

import (
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// makeRaw makes a terminal raw, and again whenever the process is continued,
// since the shell resets it when a job stops.
func makeRaw(fd int) (restore func(), err error) {
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	continued, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(continued, syscall.SIGCONT)
	go func() {
		defer close(done)
		for range continued {
			_, _ = term.MakeRaw(fd) // fails only if the terminal has gone
		}
	}()
	return func() {
		signal.Stop(continued)
		close(continued)
		<-done
		_ = term.Restore(fd, saved) // likewise
	}, nil
}

// inBackground reports whether fd is our controlling terminal and another job is in the foreground.
func inBackground(fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && foreground != syscall.Getpgrp()
}

// ListenPrivately makes a socket that is never, even for a moment, open to others.
func ListenPrivately(path string) (net.Listener, error) {
	defer syscall.Umask(syscall.Umask(0o177))
	return net.Listen("unix", path)
}
