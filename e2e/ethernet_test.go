package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// A station is 4.3BSD on an Ethernet. It is called vaxN, and is at 10.1.1.N.
type station struct {
	*guesttest.Process
	sends string
}

// megabytes is how much each station sends. Most of the time goes in waiting to retransmit, so only CI and a soak send 10.
func megabytes() int {
	if guesttest.Soaking() {
		return 10
	}
	return 1
}

// newStation boots one that has a file of its own in /usr/out.
func newStation(t *testing.T, h *guesttest.Home, n byte, network string) station {
	name := fmt.Sprint("vax", n)
	disk, s := guesttest.BSDDisk(t), station{sends: string(devicetest.Noise(n, megabytes()<<20))}
	h.Run("fs", "put", disk, h.Write(name+".out", s.sends), "/usr/out")
	s.Process = h.Start("boot", disk, "--name", name, "--dz", "off", "--net", network)
	s.Login()
	s.Check("for n in 1 2; do echo 10.1.1.$n vax$n >>/etc/hosts; echo vax$n >>/.rhosts; done", "")
	s.Check(fmt.Sprintf("hostname %s; ifconfig de0 %[1]s", name), "")
	return s
}

// exchange has two stations copy their files to each other at once.
func exchange(t *testing.T, h *guesttest.Home, a, b station) {
	a.Send("rcp /usr/out vax2:/usr/in; echo status $?\r")
	b.Send("rcp /usr/out vax1:/usr/in; echo status $?\r")
	for _, s := range []station{a, b} {
		if s.Expect(`status \d+\s+` + expect.Prompt); !strings.Contains(s.Transcript(), "status 0") {
			t.Fatalf("rcp failed:\n%s", s.Transcript())
		}
	}
	for name, want := range map[string]string{"vax1": b.sends, "vax2": a.sends} {
		if h.Run("cp", name+":/usr/in", name+".in"); h.Read(name+".in") != want {
			t.Errorf("the file that %s was sent has changed", name)
		}
	}
}

func TestTwoMachinesOnACable(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	a, b := newStation(t, h, 1, "cable=lab"), newStation(t, h, 2, "cable=lab")
	exchange(t, h, a, b)

	// A snapshot goes back on its cable under any name, with the address that its neighbour has learnt.
	b.Escape()
	b.Console("SAVE b.snap")
	b.Kill()
	resumed := h.Start("boot", "b.snap", "--scratch", "--dz", "off")
	resumed.Send("\r")
	resumed.Expect(expect.Prompt)
	resumed.Escape()
	address := regexp.MustCompile(`de0: hardware address (\S+)`).FindStringSubmatch(b.Transcript())[1]
	if devices := resumed.Console("SHOW DEVICES"); !strings.Contains(devices, address+", cable=lab") {
		t.Errorf("%s has become:\n%s", address, devices)
	}
	resumed.Send("CONTINUE\r")
	if got := h.Run("exec", "vax1", "--", "sh", "-c", "rcp vax2:/.rhosts /tmp/back; cat /tmp/back"); got != "vax1\nvax2\n" {
		t.Errorf("the resumed machine sent %q", got)
	}
}

func loopbackUDP(t *testing.T) (*net.UDPConn, *net.UDPAddr) {
	conn := try.Get(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = conn.Close() })
	return conn, conn.LocalAddr().(*net.UDPAddr)
}

func TestTwoMachinesThatLoseAFrameInAHundred(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	relay, relayAddress := loopbackUDP(t)
	var stations [2]station
	var addresses [2]*net.UDPAddr
	for i := range stations {
		var free *net.UDPConn
		free, addresses[i] = loopbackUDP(t)
		try.Do(free.Close())
		s := newStation(t, h, byte(i+1), fmt.Sprintf("udp=%d:%v", addresses[i].Port, relayAddress))
		// 4.3BSD waits a second before each retransmission, which would come to minutes. So its timer ticks ten times as fast.
		s.Escape()
		s.Console("HALT")
		s.Console("DEPOSIT NICR FFFFFC18")
		s.Send("CONTINUE\r")
		stations[i] = s
	}
	var lost atomic.Int64
	go func() {
		frame, random := make([]byte, 2000), rand.New(rand.NewPCG(1, 6))
		for {
			switch n, from, err := relay.ReadFromUDP(frame); {
			case err != nil:
				return
			case random.IntN(100) == 0:
				lost.Add(1)
			case from.Port == addresses[0].Port:
				_, _ = relay.WriteTo(frame[:n], addresses[1])
			default:
				_, _ = relay.WriteTo(frame[:n], addresses[0])
			}
		}
	}()
	exchange(t, h, stations[0], stations[1])
	if lost.Load() < 20*int64(megabytes()) {
		t.Errorf("only %d frames were lost", lost.Load())
	}
}

func TestTheNetworkOfAMachineFileAndOfASnapshot(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	free, own := loopbackUDP(t)
	_, peer := loopbackUDP(t)
	try.Do(free.Close())
	link := fmt.Sprintf("udp=%d:%v", own.Port, peer)
	console := func(h *guesttest.Home, commands string, args ...string) guesttest.Result {
		return h.Try(append([]string{"boot", "--dz", "off", "--script", h.Write("script", commands+"\nQUIT\n")}, args...)...)
	}
	want := func(got guesttest.Result, pattern string) {
		t.Helper()
		if !regexp.MustCompile("(?s)" + pattern).MatchString(got.Stderr + got.Stdout) {
			t.Errorf("got %+v, want %q", got, pattern)
		}
	}
	file, snapshot := h.Write("lab/m.toml", fmt.Sprintf("halted = true\nnet = '%s,pcap=m.pcap,mac=02:00:00:00:00:01'\n", link)), h.Path("s.snap")
	for range 2 { // the second capture replaces the first
		want(console(h, "SHOW DEVICES\nSAVE/FORCE s.snap", file), "DEUNA +02:00:00:00:00:01, "+link)
		try.Get(os.Stat(h.Path("lab/m.pcap")))
	}
	want(console(h, "", file, "--net", "cable=a,pcap="+h.Write("notes", "mine")), "notes holds something else")

	want(console(h, "SHOW DEVICES", snapshot, "--halted"), "02:00:00:00:00:01, "+link)
	want(console(h, "SHOW DEVICES", snapshot, "--halted", "--net", "cable=b"), "02:00:00:00:00:01, cable=b")
	want(console(h, "SHOW DEVICES", snapshot, "--halted", "--net", "off"), "02:00:00:00:00:01, unplugged")
	want(console(h, "", snapshot, "--net", "cable=b,mac=02:00:00:00:00:02"), "cannot change that")
	want(console(guesttest.NewHome(t), "SHOW DEVICES", snapshot, "--halted"), "saved elsewhere.*--net "+link+".*unplugged")
	want(console(h, "RESTORE s.snap", "--halted"), "(?i)it has a DEUNA")

	console(h, "SAVE/FORCE s.snap", "--halted")
	want(console(h, "SHOW DEVICES", snapshot, "--halted", "--net", "cable=b"), "next boots.*cable=b")
}
