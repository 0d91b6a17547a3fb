package network

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"github.com/vax11/vax11/devices/deuna"
)

// datagrams is a link on which each read and each write is one frame.
type datagrams struct {
	device io.ReadWriteCloser
	// outgoing is written by a goroutine, since a socket blocks while the host looks for a peer that is down.
	outgoing chan []byte
	running  sync.WaitGroup
}

func newDatagrams(device io.ReadWriteCloser, deliver func([]byte), warn func(error)) link {
	d := &datagrams{device: device, outgoing: make(chan []byte, queueLength)}
	d.running.Go(func() {
		if err := d.read(deliver); !errors.Is(err, net.ErrClosed) && !errors.Is(err, os.ErrClosed) {
			warn(fmt.Errorf("no more frames can arrive: %w", err))
		}
	})
	d.running.Go(func() {
		for frame := range d.outgoing {
			_, _ = device.Write(frame) // it is lost if the other end is not up
		}
	})
	return d
}

func (d *datagrams) read(deliver func([]byte)) error {
	buffer := make([]byte, 1<<16) // Windows fails a read that would cut a datagram short
	for {
		n, err := d.device.Read(buffer)
		if err != nil {
			return err
		}
		if n <= deuna.MaxFrame {
			deliver(bytes.Clone(buffer[:n]))
		}
	}
}

func (d *datagrams) Send(frame []byte) {
	select {
	case d.outgoing <- bytes.Clone(frame):
	default:
	}
}

func (d *datagrams) Close() error {
	close(d.outgoing)
	err := d.device.Close()
	d.running.Wait()
	return err
}
