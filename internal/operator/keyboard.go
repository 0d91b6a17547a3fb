package operator

import (
	"io"
	"sync/atomic"
)

// typeAhead is how many keys wait here. Any more wait in the host's buffers.
const typeAhead = 4096

// keyboard is the queue of keys from every terminal.
type keyboard struct {
	queue   chan byte
	wake    func()
	arrived chan struct{} // tells the editor that the queue has grown
	done    chan struct{} // closed when no one will take another key
	ended   atomic.Bool   // the program's own input is at its end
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
	if r != nil {
		k.read(r, !isTerminal)
	}
	k.ended.Store(true)
	nudge(k.arrived)
	k.wake()
}

// read queues keys until r ends. In text, as opposed to what a terminal sends,
// each line's end becomes the Return key.
func (k *keyboard) read(r io.Reader, text bool) {
	buf := make([]byte, typeAhead)
	var previous byte
	for {
		n, err := r.Read(buf)
		for _, key := range buf[:n] {
			afterReturn := previous == '\r'
			previous = key
			if text && key == '\n' {
				if afterReturn {
					continue
				}
				key = '\r'
			}
			if !k.put(key) {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

func (k *keyboard) put(key byte) bool {
	select {
	case k.queue <- key:
		nudge(k.arrived)
		k.wake()
		return true
	case <-k.done:
		return false
	}
}

func (k *keyboard) take() (byte, bool) {
	select {
	case key := <-k.queue:
		return key, true
	default:
		return 0, false
	}
}

func (k *keyboard) exhausted() bool { return k.ended.Load() && len(k.queue) == 0 }

func (k *keyboard) close() { close(k.done) }
