package network

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/vax11/vax11/devices/deuna"
)

// datagrams is a link on which each read and each write is one frame.
type datagrams struct {
	device io.ReadWriteCloser
	ended  chan struct{}
}

func newDatagrams(device io.ReadWriteCloser, deliver func([]byte), warn func(error)) link {
	d := datagrams{device, make(chan struct{})}
	go func() {
		defer close(d.ended)
		buffer := make([]byte, 1<<16) // Windows fails a read that would cut a datagram short
		for {
			switch n, err := device.Read(buffer); {
			case errors.Is(err, net.ErrClosed), errors.Is(err, os.ErrClosed):
				return
			case err != nil:
				warn(fmt.Errorf("no more frames can arrive: %w", err))
				return
			case n <= deuna.MaxFrame:
				deliver(bytes.Clone(buffer[:n]))
			}
		}
	}()
	return d
}

// Send loses the frame if the other end is not up yet.
func (d datagrams) Send(frame []byte) { _, _ = d.device.Write(frame) }

func (d datagrams) Close() error {
	err := d.device.Close()
	<-d.ended
	return err
}
