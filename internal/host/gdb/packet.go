package gdb

import (
	"fmt"
	"strconv"
)

// MaxPacket is the length of the longest packet that is taken or sent.
const MaxPacket = 0x4000

const controlC = 0x03

// wire is the framing of the protocol: "$text#checksum", each acknowledged by "+" or refused by "-".
type wire struct {
	inPacket bool
	text     []byte // of the packet so far, with its "#" and checksum once they come
	noAcks   bool
	out      []byte // to be sent
	last     []byte // the last packet that was sent
}

func checksum(text []byte) (sum byte) {
	for _, b := range text {
		sum += b
	}
	return sum
}

func (w *wire) send(text string) {
	w.last = fmt.Appendf(w.last[:0], "$%s#%02x", text, checksum([]byte(text)))
	w.out = append(w.out, w.last...)
}

// receive calls packet for each that data completes, and interrupt for each control-C between them.
func (w *wire) receive(data []byte, packet func(string), interrupt func()) {
	resent := false // once is enough, and bounds what a few bytes can ask for
	for _, b := range data {
		switch n := len(w.text); {
		case b == '$': // it is escaped inside a packet, so the one before was cut short
			w.inPacket, w.text = true, w.text[:0]
		case !w.inPacket && b == controlC:
			interrupt()
		case !w.inPacket && b == '-' && !w.noAcks && !resent:
			w.out, resent = append(w.out, w.last...), true
		case !w.inPacket:
		case n >= 2 && w.text[n-2] == '#':
			w.inPacket = false
			if text := w.text[:n-2]; w.accept(text, string([]byte{w.text[n-1], b})) {
				packet(string(text))
			}
		case n > MaxPacket+1:
			w.inPacket = false
			w.send(badPacket)
		default:
			w.text = append(w.text, b)
		}
	}
}

// accept answers a packet's checksum.
func (w *wire) accept(text []byte, digits string) bool {
	sum, err := strconv.ParseUint(digits, 16, 8)
	good := err == nil && byte(sum) == checksum(text)
	switch {
	case good && !w.noAcks:
		w.out = append(w.out, '+')
	case !good && !w.noAcks:
		w.out = append(w.out, '-')
	case !good:
		w.send(badPacket)
	}
	return good
}
