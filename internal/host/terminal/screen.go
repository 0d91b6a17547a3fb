package terminal

import (
	"errors"
	"io"
	"net"
	"os"
)

// This file is for other ports that lead to a guest, which have to take the same care as the lines.

// Screen reads a caller's first bytes, or reports false if the caller is a browser or the connection
// has failed. If the caller says nothing at first, Screen calls answer so that the guest can speak,
// and goes on waiting.
func Screen(conn net.Conn, answer func()) (first []byte, ok bool) {
	setReadLimit(conn, answerDelay)
	first, err := readSome(conn)
	setReadLimit(conn, 0)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		answer()
		first, err = readSome(conn)
	}
	if err != nil {
		return nil, errors.Is(err, io.EOF)
	}
	return rejectBrowser(conn, first)
}

// ScreenDatagram reports false for a datagram that a web page could have sent.
func ScreenDatagram(p []byte) bool { return !fromBrowser(p) }

// Prepare sets up a connection that carries a guest's bytes.
func Prepare(conn *net.TCPConn) {
	// Only hints: a host may keep its own sizes.
	_, _ = conn.SetReadBuffer(socketBuffer), conn.SetWriteBuffer(socketBuffer)
	// Telnet's Synch marks one byte of a command as urgent, and the host would take it out.
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = setUrgentInline(fd) }) // fails only when closed
	}
}
