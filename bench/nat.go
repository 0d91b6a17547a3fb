package main

// TCP between this program and a guest behind NAT.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
)

const (
	natRow                   = "nat"
	toGuestRow, fromGuestRow = "TCP 8 MB, to guest", "TCP 8 MB, to host"
)

func (b *bench) nat(dir string, e emulator) error {
	forward, err := freeAddress()
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // nothing is lost
	go serveSums(listener)
	p, err := b.startOnNetwork(dir, e, 0, "nat,host,forward="+forward+":5001")
	if err != nil {
		return err
	}
	defer p.stop()
	out, err := p.Shell("cc -O -o tcp tcp.c && /etc/ifconfig de0 10.0.2.15 && ./tcp && echo ready")
	if err := cmp.Or(err, printed(out, "ready")); err != nil {
		return err
	}
	line := fmt.Sprint(tcpWorkload.line(), " ", listener.Addr().(*net.TCPAddr).Port)
	return errors.Join(
		b.timeTransfer(toGuestRow, e, p, func() (string, error) { return sendPattern(forward) }),
		b.timeTransfer(fromGuestRow, e, p, func() (string, error) { return p.Shell(line) }))
}

func (b *bench) timeTransfer(row string, e emulator, p *process, transfer func() (string, error)) error {
	for range b.repeat {
		before, beforeErr := b.elapsed(p)
		out, err := transfer()
		after, afterErr := b.elapsed(p)
		if err := cmp.Or(err, beforeErr, afterErr, printed(out, tcpWorkload.expected())); err != nil {
			return err
		}
		b.note(row, e, after-before)
	}
	return nil
}

// sendPattern is the client of workloads/tcp.c.
func sendPattern(address string) (string, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close() //nolint:errcheck // all has been read
	data := make([]byte, 8<<20)
	for i := range data {
		data[i] = byte(i % 8192 % 101)
	}
	err = conn.SetDeadline(time.Now().Add(5 * time.Minute))
	_, writeErr := conn.Write(data)
	err = cmp.Or(err, writeErr, conn.(*net.TCPConn).CloseWrite())
	reply, readErr := io.ReadAll(conn)
	return strings.TrimSpace(string(reply)), cmp.Or(err, readErr)
}

// serveSums is the server of workloads/tcp.c. A failure shows in its answer.
func serveSums(listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		data, _ := io.ReadAll(conn)
		sum := 0
		for i := 0; i < len(data); i += 1021 {
			sum += int(data[i])
		}
		fmt.Fprintln(conn, "tcp", len(data), sum)
		_ = conn.Close()
	}
}
