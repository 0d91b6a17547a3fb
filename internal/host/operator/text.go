package operator

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/vax11/vax11/internal/host/spool"
)

// pipedText is the queue of piped keys. They stay here until they are due, so that they go to
// whichever is prompting then: the guest or the console.
type pipedText struct {
	mu    sync.Mutex
	pipes []*pipe // the first is the one in use
}

// pipe is one source of text: the program's own input, or a remote caller.
type pipe struct {
	keys   []byte
	lines  int // how many have been taken
	ended  bool
	remote bool
	room   chan struct{}
	result chan bool // a remote caller is told whether all of its text arrived
}

// readText queues keys until r ends. For a remote caller it then waits, and
// reports whether they all had their effect.
func (k *keyboard) readText(r io.Reader, remote bool) bool {
	p := &pipe{remote: remote, room: make(chan struct{}, 1), result: make(chan bool, 1)}
	k.text.mu.Lock()
	k.text.pipes = append(k.text.pipes, p)
	k.text.mu.Unlock()
	for buf := make([]byte, typeAhead); !p.ended; {
		n, err := r.Read(buf)
		k.text.add(p, buf[:n], err != nil)
		k.notify()
		for k.text.waiting(p) >= typeAhead || p.ended && remote {
			select {
			case <-p.room:
			case arrived := <-p.result:
				return arrived
			case <-k.done: // the machine has quit, which is a success if the text ended with QUIT
				return k.text.waiting(p) == 0
			}
		}
	}
	return true
}

func (t *pipedText) add(p *pipe, keys []byte, ended bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.keys, p.ended = append(p.keys, keys...), ended
}

func (t *pipedText) waiting(p *pipe) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(p.keys)
}

// peek returns the keys of the pipe in use, and whether a remote caller's text ends after them. If
// that pipe is empty and another is not, the other becomes the one in use.
func (t *pipedText) peek() (keys []byte, end bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, p := range t.pipes {
		if end = p.ended && p.remote; end || len(p.keys) > 0 {
			copy(t.pipes[1:], t.pipes[:i])
			t.pipes[0] = p
			return p.keys, end
		}
	}
	return nil, false
}

// take removes keys that peek has just returned.
func (t *pipedText) take(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n > 0 {
		t.pipes[0].lines += bytes.Count(t.pipes[0].keys[:n], []byte{'\r'})
		t.pipes[0].keys = t.pipes[0].keys[n:]
		spool.Notify(t.pipes[0].room)
	}
}

// finish ends the call of the pipe in use, if it is a remote caller's.
func (t *pipedText) finish(arrived bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.pipes) == 0 || !t.pipes[0].remote {
		return
	}
	t.pipes[0].result <- arrived
	t.pipes = slices.Delete(t.pipes, 0, 1)
}

func (t *pipedText) empty() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !slices.ContainsFunc(t.pipes, func(p *pipe) bool { return len(p.keys) > 0 })
}

// Text returns the piped keys that wait, and whether a remote caller's text
// ends after them. There are none while a line is being edited.
func (t *Terminal) Text() (keys []byte, end bool) {
	if t.Editing() {
		return nil, false
	}
	return t.keys.text.peek()
}

// TakeText removes the first n keys that Text has just returned.
func (t *Terminal) TakeText(n int) { t.keys.text.take(n) }

// TextSource returns how many lines have been taken from the text that was last in use, and whether
// it is a remote caller's.
func (t *Terminal) TextSource() (lines int, remote bool) {
	text := &t.keys.text
	text.mu.Lock()
	defer text.mu.Unlock()
	if len(text.pipes) == 0 {
		return 0, false
	}
	return text.pipes[0].lines, text.pipes[0].remote
}

// EndText ends the call of the remote caller whose text was last in use, and
// tells it whether all of that arrived.
func (t *Terminal) EndText(arrived bool) {
	t.Flush()
	t.keys.text.finish(arrived)
}
