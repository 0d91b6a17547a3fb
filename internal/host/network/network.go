// Package network is what a machine's DEUNA is plugged in to: NAT, a cable to this user's other
// machines, a UDP socket or a TAP device.
//
// The machine never waits for a link. Frames for it wait in a queue of fixed size, and a link that
// finds the queue full stops reading. Frames from it that a link cannot take are lost, as on any Ethernet.
package network

import (
	"errors"
	"fmt"

	"github.com/vax11/vax11/devices/deuna"
)

// queueLength is in frames.
const queueLength = 256

// A link carries frames. It is opened with a function to call with each one that arrives.
type link interface {
	// Send neither blocks nor keeps the slice.
	Send(frame []byte)
	Close() error
}

// Host is how a Port reaches the program. Any goroutine may call its functions.
type Host struct {
	// Wake says that a frame is waiting.
	Wake func()
	// Warn reports a failure that the machine can run on after.
	Warn func(error)
}

// Port is a machine's end of a link. It implements deuna.Port, and belongs to the machine's goroutine.
type Port struct {
	options Options
	host    Host
	link    link     // nil when unplugged
	capture *capture // nil unless one is wanted
	queue   chan []byte
	closed  chan struct{}
	held    bool
}

// Open plugs in to what the options name, which may be nothing.
func Open(o Options, host Host) (_ *Port, err error) {
	p := &Port{options: o, host: host, queue: make(chan []byte, queueLength), closed: make(chan struct{})}
	switch o.Kind {
	case NAT:
		p.link, err = openNAT(o, p.deliver)
	case Cable:
		p.link, err = joinCable(o.target, p.deliver)
	case UDP:
		p.link, err = openUDP(o.target, p.deliver, p.warn)
	case TAP:
		p.link, err = openTAP(o.target, p.deliver, p.warn)
	}
	if err != nil {
		return nil, p.about(err)
	}
	if o.Capture != "" {
		if p.capture, err = openCapture(o.Capture, p.warn); err != nil {
			return nil, errors.Join(p.about(err), p.Close())
		}
	}
	return p, nil
}

func (p *Port) about(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--net %v: %w", p.options, err)
}

func (p *Port) warn(err error) { p.host.Warn(p.about(err)) }

// deliver waits for room in the queue.
func (p *Port) deliver(frame []byte) {
	if len(frame) == 0 || len(frame) > deuna.MaxFrame {
		return
	}
	select {
	case p.queue <- frame:
		p.host.Wake()
	case <-p.closed:
	}
}

// Hold keeps the frames that arrive from the machine, or lets them through again.
func (p *Port) Hold(on bool) { p.held = on }

// Receive implements deuna.Port.
func (p *Port) Receive() []byte {
	if len(p.queue) == 0 || p.link == nil || p.held {
		return nil
	}
	frame := <-p.queue
	p.capture.record(frame)
	return frame
}

// Send implements deuna.Port.
func (p *Port) Send(frame []byte) {
	if p.link != nil {
		p.capture.record(frame)
		p.link.Send(frame)
	}
}

func (p *Port) String() string {
	if p.link == nil {
		return "unplugged"
	}
	return p.options.String()
}

// Close unplugs the port, and finishes the capture file. A nil Port has nothing to close.
func (p *Port) Close() error {
	if p == nil || p.link == nil {
		return nil
	}
	close(p.closed)
	err := errors.Join(p.link.Close(), p.capture.close())
	p.link = nil
	return p.about(err)
}
