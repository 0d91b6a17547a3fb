package terminal

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/vax11/vax11/internal/testkit/try"
)

// slowToReturn is a connection whose writer loses the processor just after each write.
type slowToReturn struct{ net.Conn }

func (c slowToReturn) Write(p []byte) (int, error) {
	defer time.Sleep(50 * time.Millisecond)
	return c.Conn.Write(p)
}

func TestInputIsUnsentOnlyIfWritingItFailed(t *testing.T) {
	const text = "who\n"
	for taken, want := range map[int]error{len(text): nil, 1: errUnsent} {
		keyboard, typing, err := os.Pipe()
		try.Do(err)
		try.Get(typing.WriteString(text))
		near, far := net.Pipe()
		go func() {
			try.Get(io.ReadFull(far, make([]byte, taken)))
			try.Do(far.Close())
		}()
		got := Attach(t.Context(), Client{Conn: slowToReturn{near}, Raw: true, Keyboard: keyboard, Screen: io.Discard, Messages: io.Discard})
		if !errors.Is(got, want) {
			t.Errorf("the far end took %d bytes of %d, and the error is %v", taken, len(text), got)
		}
		try.Do(typing.Close())
	}
}
