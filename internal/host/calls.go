package host

import (
	"fmt"
	"time"

	"github.com/vax11/vax11/internal/printable"
)

// This file is how other goroutines reach the one that owns the machine.

// wake ends the machine's sleep. Any goroutine may call it.
func (s *session) wake() {
	select {
	case s.wakeup <- struct{}{}:
	default:
	}
}

// notify gives the user a message. Any goroutine may call it. A flood is cut short.
func (s *session) notify(message string) {
	if !s.running.Load() {
		fmt.Fprintln(s.streams.Err, "vax11:", printable.Text(message))
		return
	}
	select {
	case s.calls <- func() { s.terminal.Notef("%s", message) }:
		s.wake()
	default:
	}
}

// warn reports an error, if there is one, that the machine can run on after.
func (s *session) warn(err error) {
	if err != nil {
		s.notify(err.Error())
	}
}

// complete asks the console for completions, from the line editor's goroutine.
func (s *session) complete(line string) []string {
	answer := make(chan []string, 1)
	select {
	case s.calls <- func() { answer <- s.vax.Console.Complete(line) }:
		s.wake()
	default:
		return nil
	}
	select {
	case words := <-answer:
		return words
	case <-time.After(time.Second): // the machine is waiting for the editor to stop
		return nil
	}
}

func (s *session) answerCalls() {
	for len(s.calls) > 0 {
		(<-s.calls)()
	}
}
