package network

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/spool"
)

// A capture is a pcap file, which can be read while it grows. A nil one records nothing.
type capture struct {
	file          *os.File
	lock          io.Closer // nil for a pipe
	out           *spool.Spool
	encoded       bytes.Buffer
	encoder       *pcapgo.Writer
	warn          func(error)
	lossy, failed bool
}

// IsCapture reports whether a file is a capture, which another may replace.
func IsCapture(r *bufio.Reader) bool {
	_, err := pcapgo.NewReader(r)
	return err == nil
}

func openCapture(name string, warn func(error)) (c *capture, err error) {
	c = &capture{warn: warn}
	// A pipe that is opened for reading too does not wait for its reader.
	if c.file, err = os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	info, err := c.file.Stat()
	if err == nil && info.Mode().IsRegular() {
		if c.lock, err = image.Hold(name); err == nil {
			err = c.file.Truncate(0)
		}
	}
	if err == nil {
		err = pcapgo.NewWriter(c.file).WriteFileHeader(1<<16-1, layers.LinkTypeEthernet)
	}
	if err != nil {
		return nil, errors.Join(err, c.release())
	}
	c.encoder = pcapgo.NewWriter(&c.encoded)
	c.out = spool.New(func() {}, 0)
	return c, nil
}

func (c *capture) record(frame []byte) {
	if c == nil || c.failed {
		return
	}
	if err := c.out.Err(); err != nil {
		c.failed = true
		c.warn(fmt.Errorf("the capture has stopped: %w", err))
		return
	}
	c.encoded.Reset()
	_ = c.encoder.WritePacket(gopacket.CaptureInfo{Timestamp: time.Now(), CaptureLength: len(frame), Length: len(frame)}, frame) // it writes to memory
	if c.lock != nil {                                                                                                           // a disk is waited for, but a pipe's reader may never come
		c.out.Send(c.file, c.encoded.Bytes(), nil)
	} else if !c.out.Offer(c.file, c.encoded.Bytes()) && !c.lossy {
		c.lossy = true
		c.warn(fmt.Errorf("the reader of %s is not keeping up, so it will miss some frames", c.file.Name()))
	}
}

func (c *capture) close() error {
	if c == nil {
		return nil
	}
	_ = c.file.SetWriteDeadline(time.Now().Add(time.Second)) // only a pipe has deadlines, or needs them
	c.out.Close(nil)
	return c.release()
}

func (c *capture) release() error {
	if c.lock == nil {
		return c.file.Close()
	}
	return errors.Join(c.file.Close(), c.lock.Close())
}
