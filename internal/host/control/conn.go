package control

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// A connection carries frames: a byte for the kind, four for the length, and the data.
type kind byte

const (
	message kind = 'A' + iota // a value, in gob's encoding

	// From the client.
	input     // an empty one is the end of the input
	interrupt // control-C
	closed    // the data is the kind of output that has no reader now

	// From the machine.
	output
	errorOutput
	inputTaken // there is room for another frame of input
)

const (
	headerSize = 5
	// maxFrame is room for the longest command line that a host allows.
	maxFrame = 8 << 20
)

var errProtocol = errors.New("the other end is not this version of vax11")

// Conn is a connection between a client and a machine. It reads nothing ahead,
// so after any message the two can agree to use Raw for something else.
type Conn struct {
	Raw     net.Conn
	writing sync.Mutex
}

func newConn(raw net.Conn) *Conn { return &Conn{Raw: raw} }

// Close hangs up.
func (c *Conn) Close() { _ = c.Raw.Close() } // nothing is buffered

func (c *Conn) write(k kind, data []byte) error {
	if len(data) > maxFrame {
		return fmt.Errorf("the request is longer than the limit of %d bytes", maxFrame)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	frame := net.Buffers{binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(data))), data}
	_, err := frame.WriteTo(c.Raw)
	return err
}

// read returns the next frame, in buffer if it fits.
func (c *Conn) read(buffer []byte) (kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.Raw, header[:]); err != nil {
		return 0, nil, err
	}
	k, size := kind(header[0]), binary.BigEndian.Uint32(header[1:])
	if k < message || k > inputTaken || size > maxFrame {
		return 0, nil, errProtocol
	}
	if int(size) > cap(buffer) {
		buffer = make([]byte, size)
	}
	_, err := io.ReadFull(c.Raw, buffer[:size])
	return k, buffer[:size], err
}

// Send sends a value.
func (c *Conn) Send(value any) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return c.write(message, data.Bytes())
}

// Receive reads what the other end gave to Send.
func (c *Conn) Receive(value any) error {
	k, data, err := c.read(nil)
	if err != nil {
		return err
	}
	return decode(k, data, value)
}

func decode(k kind, data []byte, value any) error {
	if k != message || gob.NewDecoder(bytes.NewReader(data)).Decode(value) != nil {
		return errProtocol
	}
	return nil
}
