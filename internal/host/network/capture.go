package network

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/spool"
)

// These are the headers of pcap-savefile(5). They are written here because gopacket's pcapgo, which the
// tests read them with, imports its layers, whose tables would add milliseconds to every start of the program.
type (
	fileHeader struct {
		Magic               uint32
		Major, Minor        uint16
		_                   [2]uint32
		MaxLength, LinkType uint32
	}
	frameHeader struct{ Seconds, Microseconds, Kept, Length uint32 }
)

const magic, ethernetLink = 0xA1B2C3D4, 1

// A capture is a pcap file, which can be read while it grows. A nil one records nothing.
type capture struct {
	file          *os.File
	lock          io.Closer // nil for a pipe
	out           *spool.Spool
	encoded       []byte
	warn          func(error)
	lossy, failed bool
}

// IsCapture reports whether a file is a capture, which another may replace.
func IsCapture(r *bufio.Reader) bool {
	var header fileHeader
	return binary.Read(r, binary.LittleEndian, &header) == nil && header.Magic == magic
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
		err = binary.Write(c.file, binary.LittleEndian, fileHeader{Magic: magic, Major: 2, Minor: 4, MaxLength: 1<<16 - 1, LinkType: ethernetLink})
	}
	if err != nil {
		return nil, errors.Join(err, c.release())
	}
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
	now, n := time.Now(), uint32(len(frame))
	c.encoded, _ = binary.Append(c.encoded[:0], binary.LittleEndian, frameHeader{uint32(now.Unix()), uint32(now.Nanosecond() / 1000), n, n}) // its size is fixed
	c.encoded = append(c.encoded, frame...)
	if c.lock != nil { // a disk is waited for, but a pipe's reader may never come
		c.out.Send(c.file, c.encoded, nil)
	} else if !c.out.Offer(c.file, c.encoded) && !c.lossy {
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
	if err := c.out.Err(); err != nil && c.lock != nil {
		return errors.Join(fmt.Errorf("the capture is not whole: %w", err), c.release())
	}
	return c.release()
}

func (c *capture) release() error {
	if c.lock == nil {
		return c.file.Close()
	}
	return errors.Join(c.file.Close(), c.lock.Close())
}
