package dz11

import (
	"fmt"
	"slices"

	"github.com/vax11/vax11/devices/serial"
	"github.com/vax11/vax11/sbi"
)

// Parameters is what was written to the line parameter register for a line.
type Parameters uint16

const (
	lprTwoStops = 1 << 5
	lprParity   = 1 << 6
	lprOdd      = 1 << 7
	lprReceive  = 1 << 12
)

// speeds is in tenths of a baud. DEC calls the last code unused; BSD calls it 19200.
var speeds = [16]int{
	500, 750, 1100, 1345, 1500, 3000, 6000, 12000,
	18000, 20000, 24000, 36000, 48000, 72000, 96000, 192000,
}

func (p Parameters) receiving() bool { return p&lprReceive != 0 }
func (p Parameters) speed() int      { return speeds[p>>8&15] }
func (p Parameters) dataBits() int   { return 5 + int(p>>3&3) }

func (p Parameters) stopBits() int {
	if p&lprTwoStops != 0 {
		return 2
	}
	return 1
}

// trim drops the bits of c that the line does not carry.
func (p Parameters) trim(c serial.Char) serial.Char {
	return c & (serial.Break | (1<<p.dataBits() - 1))
}

// CharTime returns how long a character is on the wire.
func (p Parameters) CharTime() sbi.Cycle {
	bits := 1 + p.dataBits() + p.stopBits()
	if p&lprParity != 0 {
		bits++
	}
	return sbi.Cycle(bits) * 10 * sbi.Second / sbi.Cycle(p.speed())
}

// String gives the settings in the usual form, such as "9600 7E1".
func (p Parameters) String() string {
	parity := 'N'
	switch p & (lprParity | lprOdd) {
	case lprParity:
		parity = 'E'
	case lprParity | lprOdd:
		parity = 'O'
	}
	return fmt.Sprintf("%g %d%c%d", float64(p.speed())/10, p.dataBits(), parity, p.stopBits())
}

const (
	siloSize   = 64
	alarmLevel = 16

	rbufFraming = 1 << 13
	rbufOverrun = 1 << 14
	rbufValid   = 1 << 15
)

func (b *Board) alarm() bool { return b.s.CSR&csrAlarmEnable != 0 && b.s.Unnoticed >= alarmLevel }

// HasInput reports whether the silo holds input from a line.
func (b *Board) HasInput(line int) bool {
	return slices.ContainsFunc(b.s.Silo, func(entry uint16) bool { return int(entry>>lineShift%NumLines) == line })
}

// fillSilo takes input from the lines in turn, so that a busy one cannot starve the others.
func (b *Board) fillSilo() {
	s := &b.s
	if s.CSR&(csrScan|csrLoopback) != csrScan {
		return
	}
	for silent := 0; silent < NumLines && len(s.Silo) < siloSize; s.NextInput = (s.NextInput + 1) % NumLines {
		silent++
		line := &s.Lines[s.NextInput]
		if !line.Parameters.receiving() || !b.lineIsFree(line.ReceiveAt) {
			continue
		}
		if c, ok := b.ports[s.NextInput].Receive(); ok {
			line.ReceiveAt = b.adaptor.Now() + line.Parameters.CharTime()
			b.addToSilo(s.NextInput, c)
			silent = 0
		}
	}
}

func (b *Board) addToSilo(line uint8, c serial.Char) {
	s := &b.s
	if len(s.Silo) == siloSize {
		s.Overrun = true
		return
	}
	entry := rbufValid | uint16(line)<<lineShift | uint16(byte(s.Lines[line].Parameters.trim(c)))
	if c == serial.Break {
		entry |= rbufFraming
	}
	if s.Overrun {
		entry, s.Overrun = entry|rbufOverrun, false
	}
	s.Silo = append(s.Silo, entry)
	s.Unnoticed = min(s.Unnoticed+1, alarmLevel)
}

// advanceSilo removes the character that has been read from RBUF. The next one interrupts afresh.
func (b *Board) advanceSilo() {
	s := &b.s
	s.Unnoticed, s.ReceiveCause = 0, false
	if len(s.Silo) > 0 {
		full := len(s.Silo) == siloSize
		s.Silo = slices.Delete(s.Silo, 0, 1)
		if full || len(s.Silo) == 0 {
			b.fillSilo()
		}
	}
	b.updateInterrupts()
}

// scan is the transmit scanner. It stops at an enabled line that can take a character, and sets
// TRDY.
func (b *Board) scan() {
	s := &b.s
	if s.CSR&csrScan != 0 && s.Ready && s.Enabled>>s.Line&1 != 0 {
		return
	}
	s.Ready, s.TransmitCause = false, false
	if s.CSR&csrScan == 0 || s.Enabled == 0 {
		return
	}
	for range NumLines {
		s.Line = (s.Line + 1) % NumLines
		if s.Enabled>>s.Line&1 != 0 && b.lineIsFree(s.Lines[s.Line].TransmitAt) && b.ports[s.Line].Ready() {
			s.Ready = true
			return
		}
	}
}

// send gives a character to the line at which the scanner has stopped.
func (b *Board) send(data byte) {
	s := &b.s
	if !s.Ready {
		return
	}
	s.Ready = false
	line := &s.Lines[s.Line]
	if b.authentic {
		// The UART holds one character while it sends another, so a driver that
		// answers within a character's time leaves no gap.
		line.TransmitAt = max(line.TransmitAt+line.Parameters.CharTime(), b.adaptor.Now())
	}
	if s.Break>>s.Line&1 == 0 {
		b.emit(s.Line, line.Parameters.trim(serial.Char(data)))
	}
}

func (b *Board) setBreak(lines uint8) {
	begun := lines &^ b.s.Break
	b.s.Break = lines
	for line := range uint8(NumLines) {
		if begun>>line&1 != 0 {
			b.emit(line, serial.Break)
		}
	}
}

func (b *Board) emit(line uint8, c serial.Char) {
	switch {
	case b.s.CSR&csrLoopback == 0:
		b.ports[line].Transmit(c)
	case b.s.Lines[line].Parameters.receiving():
		b.addToSilo(line, c)
	}
}
