package network

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/vax11/vax11/internal/testkit/try"
)

// The test runs itself again in a network namespace, so that it touches none of the host's interfaces.
func TestTAP(t *testing.T) {
	const inside = "VAX11_TEST_IN_NAMESPACE"
	if os.Getenv(inside) != "" {
		askLinuxForItsAddress(t)
		return
	}
	if err := unix.Access("/dev/net/tun", unix.R_OK|unix.W_OK); err != nil {
		t.Skip("/dev/net/tun:", err)
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTAP$")
	cmd.Env = append(os.Environ(), inside+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}
	switch out, err := cmd.CombinedOutput(); {
	case cmd.ProcessState == nil:
		t.Skip("this host allows no namespace:", err)
	case bytes.Contains(out, []byte("you have no such device")):
		t.Skip("this host gives a namespace no privileges")
	case err != nil:
		t.Errorf("%v\n%s", err, out)
	}
}

func askLinuxForItsAddress(t *testing.T) {
	s := plug(t, "tap=vax0")
	for text, want := range map[string]string{"tap=vax0": "another program", "tap=lo": "not a plain TAP"} {
		_, err := tryPlug(t, text)
		try.Fails(t, err, want)
	}
	socket, request := try.Get(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)), try.Get(unix.NewIfreq("vax0"))
	linuxIP, ownIP, ownMAC := []byte{10, 1, 1, 1}, []byte{10, 1, 1, 2}, []byte{8, 0, 0x2B, 1, 2, 3}
	try.Do(request.SetInet4Addr(linuxIP))
	try.Do(unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request))
	request.SetUint16(unix.IFF_UP)
	try.Do(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))

	const arp = "\x08\x06\x00\x01\x08\x00\x06\x04\x00"
	s.Send(slices.Concat(bytes.Repeat([]byte{0xFF}, 6), ownMAC, []byte(arp+"\x01"), ownMAC, ownIP, make([]byte, 6), linuxIP))
	reply := s.next()
	for !bytes.HasPrefix(reply, ownMAC) { // Linux also announces itself to IPv6's groups
		reply = s.next()
	}
	if want := slices.Concat([]byte(arp+"\x02"), reply[6:12], linuxIP, ownMAC, ownIP); !bytes.Equal(reply[12:], want) {
		t.Errorf("Linux answered %x", reply)
	}
}
