package operator

import (
	"io"
	"sync/atomic"

	"github.com/chzyer/readline"

	"github.com/vax11/vax11/guest/typist"
	"github.com/vax11/vax11/internal/host/spool"
)

// typeAhead is how many keys wait here. Any more wait in the host's buffers.
const typeAhead = 4096

// keyboard is the queue of keys from every terminal.
type keyboard struct {
	queue      chan byte // from terminals
	text       pipedText // from pipes and files
	wake       func()
	arrived    chan struct{} // tells the editor that the queue has grown
	done       chan struct{} // closed when no one will take another key
	interrupts atomic.Int32  // how many of the keys in the queue are control-C
	ended      atomic.Bool   // the program's own input is at its end
}

func newKeyboard(wake func()) *keyboard {
	return &keyboard{
		queue:   make(chan byte, typeAhead),
		wake:    wake,
		arrived: make(chan struct{}, 1),
		done:    make(chan struct{}),
	}
}

// readLocal queues the program's own input, which may be nil.
func (k *keyboard) readLocal(r io.Reader, isTerminal bool) {
	switch {
	case r == nil:
	case isTerminal:
		k.read(r)
	default:
		k.readText(typist.Keys(r), false)
	}
	k.ended.Store(true)
	k.notify()
}

func (k *keyboard) notify() {
	spool.Notify(k.arrived)
	k.wake()
}

// read queues a terminal's keys until r ends.
func (k *keyboard) read(r io.Reader) {
	buf := make([]byte, typeAhead)
	for {
		n, err := r.Read(buf)
		for _, key := range buf[:n] {
			select {
			case k.queue <- key:
				k.count(key, 1)
				k.notify()
			case <-k.done:
				return
			}
		}
		if err != nil {
			return
		}
	}
}

func (k *keyboard) count(key byte, n int32) {
	if key == readline.CharInterrupt {
		k.interrupts.Add(n)
	}
}

// takeAny takes a key from a terminal or, failing that, from piped text.
func (k *keyboard) takeAny() (byte, bool) {
	if key, ok := k.take(); ok {
		return key, true
	}
	text, end := k.text.peek()
	if len(text) > 0 {
		k.text.take(1)
		return text[0], true
	}
	if end {
		k.text.finish(true)
		return k.takeAny()
	}
	return 0, false
}

func (k *keyboard) take() (byte, bool) {
	select {
	case key := <-k.queue:
		k.count(key, -1)
		return key, true
	default:
		return 0, false
	}
}

func (k *keyboard) exhausted() bool { return k.ended.Load() && len(k.queue) == 0 && k.text.empty() }
