package network

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/vax11/vax11/internal/host/control"
	"github.com/vax11/vax11/internal/host/spool"
	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/try"
)

const patience = 30 * time.Second

// station stands in for a machine.
type station struct {
	*Port
	t     testing.TB
	woken chan struct{}
}

func tryPlug(t testing.TB, text string) (*station, error) {
	var o Options
	if err := o.Set(text); err != nil {
		return nil, err
	}
	s := &station{t: t, woken: make(chan struct{}, 1)}
	port, err := Open(o, Host{Wake: func() { spool.Notify(s.woken) }, Warn: func(err error) { t.Error(err) }})
	s.Port = port
	t.Cleanup(func() { try.Do(port.Close()) })
	return s, err
}

func plug(t testing.TB, text string) *station { return try.Get(tryPlug(t, text)) }

func (s *station) next() []byte {
	s.t.Helper()
	for {
		if frame := s.Receive(); frame != nil {
			return frame
		}
		select {
		case <-s.woken:
		case <-time.After(patience):
			s.t.Fatal("no frame came")
		}
	}
}

func (s *station) want(frame []byte) {
	s.t.Helper()
	if got := s.next(); !bytes.Equal(got, frame) {
		s.t.Fatalf("got %.40q, want %.40q", got, frame)
	}
}

// awaitPeers waits until a station on a cable has answered, or dropped, the others' connections.
func (s *station) awaitPeers(n int) {
	s.t.Helper()
	c := s.link.(*cable)
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		c.mu.Lock()
		have := len(c.peers)
		c.mu.Unlock()
		if have == n {
			return
		} else if time.Since(began) > patience {
			s.t.Fatalf("it has %d peers, want %d", have, n)
		}
	}
}

// newHome has a path that is too long for a socket's address.
func newHome(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", filepath.Join(t.TempDir(), strings.Repeat("long", 30)))
}

func TestOptions(t *testing.T) {
	for text, want := range map[string]string{
		"cable=lab, pcap=a.pcap": "cable=lab", "UDP=1:localhost:2,mac=08-00-2B-01-02-03": "udp=1:localhost:2", "udp=[::1]:1:[::1]:2": "udp=[::1]:1:[::1]:2",
		"tap=tap0": "tap=tap0", "off": "off", "nat,pcap=a,host": "nat,host",
	} {
		var o Options
		if err := o.Set(text); err != nil || o.String() != want {
			t.Errorf("%s gave %v and %v", text, o, err)
		}
	}
	newHome(t)
	for text, want := range map[string]string{
		"": "must begin", "cable": "must begin", "nat=1": "must begin", "pcap=a": "must begin", "off,pcap=a": "no options",
		"cable=": "cable's name", "cable=../a": "cable's name", "cable=a,host": "not an option", "cable=a,": "not an option",
		"cable=a,pcap": "pcap=FILE", "cable=a,pcap=a,pcap=b": "twice", "cable=a,mac=1": "not an Ethernet address",
		"cable=a,mac=01:00:00:00:00:01": "one station", "tap=%d": "interface's name", "tap=0123456789abcdef": "interface's name",
		"udp=1:2": "write udp=", "udp=0:localhost:2": "not a port", "udp=1:localhost:65536": "not a port",
		"udp=9:127.0.0.1:9": "different ports", "udp=1:192.0.2.1:2": "give an address", "udp=1:0.0.0.0:2": "not one host",
		"udp=127.0.0.1:1:[::1]:2": "IPv6",
	} {
		_, err := tryPlug(t, text)
		try.Fails(t, err, want)
	}
}

func TestACableOutlastsAnyOfItsMachines(t *testing.T) {
	newHome(t)
	apart, stations := plug(t, "cable=other"), make([]*station, 6)
	var joining sync.WaitGroup
	for i := range stations {
		joining.Go(func() { stations[i] = plug(t, "cable=lab") })
	}
	joining.Wait()
	for round := range 4 {
		for i, from := range stations {
			from.awaitPeers(len(stations) - 1)
			frame := devicetest.Noise(byte(10*round+i), 1514)
			from.Send(frame)
			for _, to := range slices.Delete(slices.Clone(stations), i, i+1) {
				to.want(frame) // a second copy, or an echo, would fail the next
			}
		}
		oldest := stations[0].link.(*cable)
		if round%2 == 0 { // as a crash does, leave the socket behind
			oldest.socket = ""
		}
		try.Do(stations[0].Close())
		stations = stations[1:]
		for _, s := range stations {
			s.awaitPeers(len(stations) - 1)
		}
		stations = append(stations, plug(t, "cable=lab"))
	}
	if frame := apart.Receive(); frame != nil {
		t.Error("a frame crossed to another cable")
	}
	dir := filepath.Dir(stations[0].link.(*cable).socket)
	sockets := try.Get(filepath.Glob(filepath.Join(dir, "*.sock")))
	if len(sockets) != len(stations) {
		t.Errorf("the folder has %q", sockets)
	}
	for _, file := range append(sockets, dir) {
		if mode := try.Get(os.Stat(file)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", file, mode)
		}
	}
}

func TestAStalledMachineHoldsUpNoOtherAndCostsLittle(t *testing.T) {
	newHome(t)
	plug(t, "cable=lab")
	listener, sender := plug(t, "cable=lab"), plug(t, "cable=lab")
	frame := devicetest.Noise(1, 1514)
	for range 200 { // 30 MB
		for range 100 {
			sender.Send(frame)
		}
		for range 100 {
			listener.want(frame)
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	if runtime.ReadMemStats(&memory); memory.HeapAlloc > 12<<20 {
		t.Errorf("%d bytes are in use", memory.HeapAlloc)
	}
}

func TestRubbishOnACableEndsOnlyThatConnection(t *testing.T) {
	newHome(t)
	a, b := plug(t, "cable=lab"), plug(t, "cable=lab")
	conn := try.Get(control.DialIn(filepath.Split(a.link.(*cable).socket)))
	try.Get(io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"))
	try.Get(io.Copy(io.Discard, conn))
	try.Do(conn.Close())
	b.Send([]byte("still here"))
	a.want([]byte("still here"))
}

func loopbackSocket(t *testing.T) (*net.UDPConn, *net.UDPAddr) {
	conn := try.Get(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = conn.Close() })
	try.Do(conn.SetDeadline(time.Now().Add(patience)))
	return conn, conn.LocalAddr().(*net.UDPAddr)
}

func TestUDPAndItsCapture(t *testing.T) {
	peer, peerAddress := loopbackSocket(t)
	stranger, _ := loopbackSocket(t)
	free, address := loopbackSocket(t)
	try.Do(free.Close())
	file := filepath.Join(t.TempDir(), "x.pcap")
	s := plug(t, fmt.Sprintf("udp=%d:%v,pcap=%s", address.Port, peerAddress, file))
	if local := s.link.(*datagrams).device.(udpSocket).LocalAddr(); local.String() != address.String() {
		t.Errorf("it listens on %v", local)
	}
	in, out := devicetest.Noise(1, 1514), devicetest.Noise(2, 60)
	try.Get(stranger.WriteTo(out, address))
	stun := []byte("\x00\x01\x00\x00\x21\x12\xA4\x42twelve bytes")
	for _, datagram := range [][]byte{{}, stun, make([]byte, 1515), make([]byte, 9000), in} {
		try.Get(peer.WriteTo(datagram, address))
	}
	s.want(in)
	s.Send(out)
	got := make([]byte, 2000)
	if got = got[:try.Get(peer.Read(got))]; !bytes.Equal(got, out) {
		t.Errorf("the peer got %x", got)
	}
	newHome(t)
	_, err := tryPlug(t, "cable=a,pcap="+file)
	try.Fails(t, err, "in use")
	for range 4 * queueLength { // a flood that nothing reads must not keep Close waiting
		try.Get(peer.WriteTo(in, address))
	}
	try.Do(s.Close())

	saved := try.Get(pcapgo.NewReader(bytes.NewReader(try.Get(os.ReadFile(file)))))
	if saved.LinkType() != layers.LinkTypeEthernet {
		t.Errorf("the link is of type %v", saved.LinkType())
	}
	for _, want := range [][]byte{in, out} {
		frame, info, err := saved.ReadPacketData()
		if err != nil || !bytes.Equal(frame, want) || info.Length != len(want) || time.Since(info.Timestamp).Abs() > time.Hour {
			t.Fatalf("a record of %d bytes has %+v: %v", len(frame), info, err)
		}
	}
	_, _, err = saved.ReadPacketData()
	try.Fails(t, err, "EOF")
}

func TestAddressesAreStableAndDiffer(t *testing.T) {
	newHome(t)
	first := OwnIdentity().MAC("a")
	again, neighbour := OwnIdentity().MAC("a"), OwnIdentity().MAC("b")
	newHome(t)
	if elsewhere := OwnIdentity().MAC("a"); first != again || first == neighbour || first == elsewhere || first.IsMulticast() {
		t.Errorf("%v is then %v, its neighbour is %v, and another user's is %v", first, again, neighbour, elsewhere)
	}
}

func FuzzOptions(f *testing.F) {
	for _, text := range []string{"nat,forward=1:2,host", "cable=a,pcap=b", "udp=[::1]:1:a:2,mac=2:0:0:0:0:1", "tap=a", "off"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var o, again Options
		if o.Set(text) != nil {
			return
		}
		if err := again.Set(o.String()); err != nil || again.String() != o.String() {
			t.Errorf("a snapshot of %q would resume as %q: %v", o, again, err)
		}
	})
}

func FuzzCableStream(f *testing.F) {
	f.Add([]byte("\x00\x03abc\x00\x00\x00\x05ab"))
	f.Add([]byte("\xff\xffabc"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		readFrames(bytes.NewReader(stream), func(frame []byte) {
			again = append(binary.BigEndian.AppendUint16(again, uint16(len(frame))), frame...)
		})
		if !bytes.HasPrefix(stream, again) {
			t.Errorf("%x was read as %x", stream, again)
		}
	})
}
