package main

// TCP between two guests, each in an emulator of its own.

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	ethernetRow = "ethernet"
	// Open SIMH has no cable of its own, so both of its rows are by UDP.
	cableRow, udpRow = "TCP 8 MB, cable", "TCP 8 MB, UDP"
)

var tcpWorkload = workload{name: "tcp", command: "./tcp 2 8"}

func (b *bench) ethernet(dir string, e emulator) error {
	ports, err := freeUDPPorts()
	if err != nil {
		return err
	}
	byUDP := func(side int) string { return fmt.Sprintf("%d:127.0.0.1:%d", ports[side], ports[1-side]) }
	if !e.simh {
		return errors.Join(
			b.timeTCP(dir, e, func(int) string { return "cable=bench" }, cableRow),
			b.timeTCP(dir, e, func(side int) string { return "udp=" + byUDP(side) }, udpRow))
	}
	version := exec.CommandContext(b.ctx, e.program)
	version.Stdin = strings.NewReader("show version\nexit\n")
	if out, err := version.Output(); err != nil || strings.Contains(string(out), "no Ethernet") {
		fmt.Fprintf(os.Stderr, "%s, %s: skipped, since it was built without networking\n", e.name, ethernetRow)
		return err
	}
	return b.timeTCP(dir, e, func(side int) string { return "udp:" + byUDP(side) }, cableRow, udpRow)
}

func freeUDPPorts() (ports [2]int, err error) {
	for i := range ports {
		conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return ports, err
		}
		defer conn.Close() //nolint:errcheck // never used
		ports[i] = conn.LocalAddr().(*net.UDPAddr).Port
	}
	return ports, nil
}

// timeTCP has the first of two guests send to the second. Processor time is the sum of both emulators'.
func (b *bench) timeTCP(dir string, e emulator, link func(side int) string, rows ...string) error {
	var pair [2]*process
	for side := range pair {
		p, err := b.startOnNetwork(dir, e, side, link(side))
		if err != nil {
			return err
		}
		defer p.stop()
		out, err := p.Shell(fmt.Sprintf("cc -O -o tcp tcp.c && /etc/ifconfig de0 10.1.1.%d && ./tcp && echo ready", side+1))
		if err := cmp.Or(err, printed(out, "ready")); err != nil {
			return err
		}
		pair[side] = p
	}
	elapsed := func() (time.Duration, error) {
		sender, err := b.elapsed(pair[0])
		if err != nil || !b.cpu {
			return sender, err
		}
		receiver, err := b.elapsed(pair[1])
		return sender + receiver, err
	}
	for range b.repeat {
		before, beforeErr := elapsed()
		out, err := pair[0].Shell(tcpWorkload.line())
		after, afterErr := elapsed()
		if err := cmp.Or(err, beforeErr, afterErr, printed(out, tcpWorkload.expected())); err != nil {
			return err
		}
		for _, row := range rows {
			b.note(row, e, after-before)
		}
	}
	return nil
}

// startOnNetwork returns a guest at a shell. Each has a folder of its own, and they share a home.
func (b *bench) startOnNetwork(home string, e emulator, side int, link string) (*process, error) {
	dir, s := filepath.Join(home, fmt.Sprint(side)), suite{megabytes: 8, cold: true}
	if e.simh {
		e.settings = fmt.Sprintf("set xu enable\nset xu type=deuna\nset xu mac=08:00:2b:00:00:0%d\nattach xu %s", side+1, link)
	} else {
		e.flags = slices.Concat(e.flags, []string{"--net", link})
	}
	address, err := freeAddress()
	if err = cmp.Or(err, os.RemoveAll(dir), os.Mkdir(dir, 0o755), prepare(dir, s, b.disk)); err != nil {
		return nil, err
	}
	cmd, err := e.command(dir, s, address)
	if err != nil {
		return nil, err
	}
	cmd.Dir = dir
	p, err := start(b.ctx, cmd, home)
	if err != nil {
		return nil, err
	}
	if err := setUp(p, s); err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}
