//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/vax11/vax11/internal/testkit/devicetest"
	"github.com/vax11/vax11/internal/testkit/expect"
	"github.com/vax11/vax11/internal/testkit/guesttest"
	"github.com/vax11/vax11/internal/testkit/try"
)

// The guests here look up only the names that the gateway answers itself, and call only the tests' servers.

func needPrograms(t *testing.T, names ...string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip("needs " + name)
		}
	}
}

func TestGuideToNetworking(t *testing.T) {
	t.Parallel()
	needPrograms(t, "telnet", "curl")
	guesttest.Media(t, "4.3bsd/stand.gz")
	h := homeWithMachines(t)
	followGuide(t, h, "networking.md", "2323", "2121")

	// The guide has left this one with a name and an address for its cable. They are kept, and NAT serves them.
	got := h.Run("run", "ernie", "--net", "nat", "--", "sh", "-c", "ifconfig de0; ping 10.0.2.2 56 1")
	if !strings.Contains(got, "inet 10.1.1.2 ") || !strings.Contains(got, "1 packets received") {
		t.Errorf("with an address of its own:\n%s", got)
	}

	// So is a resolver's file of the user's, here in a guest whose /etc/rc is not the usual one.
	h.Run("fs", "put", "4.3bsd", h.Write("rc", "/etc/ifconfig lo0 127.0.0.1\nrm -f /etc/nologin\nexit 0\n"), "/etc/rc")
	h.Run("fs", "put", "4.3bsd", h.Write("resolver", "nameserver 10.0.2.3\n"), "/etc/resolv.conf")
	got = h.Run("run", "4.3bsd", "--net", "nat", "--", "sh", "-c", "cat /etc/resolv.conf; ping gateway 56 1")
	if !strings.HasPrefix(got, "nameserver 10.0.2.3\nPING") || !strings.Contains(got, "1 packets received") {
		t.Errorf("with its own /etc/rc:\n%s", got)
	}
}

// forwardTo returns the host's end of a forward.
func forwardTo(m *guesttest.Process, port string) string {
	return regexp.MustCompile(`(\S+) leads to the guest's port ` + port + `\b`).FindStringSubmatch(m.Transcript())[1]
}

// natClient sends its input to a port of the gateway's, and prints the answer.
const natClient = `struct { short family; char port[2], host[4], zero[8]; } to = { 2, { %d, %d }, { 10, 0, 2, 2 } };
main() {
	char b[4096]; int n, s = socket(2, 1, 0);
	if (connect(s, &to, 16) < 0) { perror("connect"); exit(1); }
	while ((n = read(0, b, 4096)) > 0) write(s, b, n);
	shutdown(s, 1);
	while ((n = read(s, b, 4096)) > 0) write(1, b, n);
	exit(0);
}
`

// writeNATClient starts a server that sends back all that it has been sent, and writes its client in dir.
func writeNATClient(t *testing.T, h *guesttest.Home, dir string) {
	server := try.Get(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = server.Close() })
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			all, _ := io.ReadAll(conn) // the client checks
			_, _ = conn.Write(all)
			_ = conn.Close()
		}
	}()
	port := server.Addr().(*net.TCPAddr).Port
	h.Write(dir+"/client.c", fmt.Sprintf(natClient, port>>8, port&0xFF))
}

func TestAnyDiskReachesTheHostOnlyWhenAllowed(t *testing.T) {
	t.Parallel()
	h, disk, noise := guesttest.NewHome(t), guesttest.BSDDisk(t), string(devicetest.Noise(16, 1<<20))
	writeNATClient(t, h, "work")
	const script = `test ! -f /etc/rc.nat && ifconfig de0 10.0.2.15 netmask 255.255.255.0 && route add default 10.0.2.2 1 >/dev/null &&
		cc -o /tmp/client client.c && /tmp/client`
	for network, want := range map[string]guesttest.Result{
		"nat,host": {Stdout: noise},
		"nat":      {Stderr: "connect: Connection refused\n", Status: 1},
	} {
		if got := runWith(h, noise, "run", disk, "--net", network, "--dir", "work", "--", "sh", "-c", script); got != want {
			t.Errorf("%s: status %d, %d bytes and %q", network, got.Status, len(got.Stdout), got.Stderr)
		}
	}
}

// rsh runs a command as the client of that name does, and returns its output and its errors.
func rsh(t *testing.T, address, command string) string {
	listener := try.Get(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = listener.Close() })
	conn := guesttest.Dial(t, address)
	conn.Send(fmt.Sprintf("%d\x00root\x00root\x00%s\x00", listener.Addr().(*net.TCPAddr).Port, command))
	<-conn.Session.Ended()
	errors := try.Get(listener.Accept())
	defer errors.Close() //nolint:errcheck // all has been read
	return strings.TrimPrefix(conn.Transcript(), "\x00") + "errors: " + string(try.Get(io.ReadAll(errors)))
}

func telnetIn(t *testing.T, m *guesttest.Process) *guesttest.Process {
	user := guesttest.StartCommand(t, exec.Command("telnet", strings.Split(forwardTo(m, "23"), ":")...))
	user.Login()
	user.Check("who", `.*root +ttyp\d.*\(gateway\).*`)
	return user
}

// Going back ends the calls, and the guest takes new ones, as it does when it is resumed or booted again.
func goBackAndResume(t *testing.T, h *guesttest.Home, m *guesttest.Process) {
	m.Escape()
	m.Console("SAVE s.snap")
	m.Send("CONTINUE\r")
	user := telnetIn(t, m)
	m.Escape()
	m.Console("RESTORE/FORCE s.snap")
	user.Wait()
	m.Send("CONTINUE\r")
	telnetIn(t, m)
	m.Quit()
	m = h.Start("boot", "s.snap", "--scratch", "--dz", "off")
	m.Send("\r")
	m.Expect(expect.Prompt)
	telnetIn(t, m)
	m.Check("ping friend.invalid 56 1", ".*1 packets received.*")
	m.Send("/etc/reboot -q\r")
	m.Expect("login: ")
	telnetIn(t, m)
	m.Kill()

	// Root's login does not go with the snapshot to a forward that others can use.
	m = h.Start("boot", "s.snap", "--scratch", "--dz", "off", "--net", "nat,forward=0:23/http")
	m.Expect("port 23")
	stranger := guesttest.StartCommand(t, exec.Command("telnet", strings.Split(forwardTo(m, "23"), ":")...))
	m.Send("\r")
	stranger.Expect("login: ")
	stranger.Send("root\r")
	stranger.Expect("Login incorrect")
	m.Kill()
}

// The user replaces /etc/rc while root can log in, so that nothing in the guest will put /etc/ttys back.
func editWhileOnNAT(t *testing.T, h *guesttest.Home, system string) {
	const ttys = "# Zoë’s\nconsole\t\"/etc/getty std.9600\"\tunknown\ton secure\nttyp0\tnone\tnetwork%s\nttyp1\tnone\tdumb"
	h.Run("fs", "put", system, h.Write("rc", "exit 0\n"), "/etc/rc")
	h.Run("fs", "put", system, h.Write("ttys", fmt.Sprintf(ttys, "\tsecure  # for NAT ")), "/etc/ttys")
	free, own := loopbackUDP(t)
	_, peer := loopbackUDP(t)
	try.Do(free.Close())
	for _, network := range []string{"nat,forward=0:23/http", fmt.Sprintf("udp=%d:%v", own.Port, peer)} {
		got := runWith(h, "", "run", system, "--net", network, "--", "sh", "-c", "cd /etc; cat ttys; echo rc.n* resolv.*")
		if got.Stdout != fmt.Sprintf(ttys, "")+"\nrc.n* resolv.*\n" {
			t.Errorf("%s: %+v", network, got)
		}
	}
}

func TestCatalogSystemsComeUpOnNAT(t *testing.T) {
	for system, media := range map[string]string{"4.3bsd": "4.3bsd/stand.gz", "quasijarus": "quasijarus/stand.Z"} {
		t.Run(system, func(t *testing.T) {
			t.Parallel()
			needPrograms(t, "telnet")
			guesttest.Media(t, media)
			h := guesttest.NewHome(t)
			const files = "cd /etc; echo *; cat rc rc.local ttys"
			before := h.Run("run", system, "--", "sh", "-c", files)

			m := h.Start("boot", system, "--dz", "off", "--net", "nat,forward=0:23,forward=0:21,forward=0:514")
			m.Login()
			m.Check("echo gateway >/.rhosts; echo 10.0.2.3 friend.invalid >>/etc/hosts", "")
			m.Check("cat /etc/resolv.conf", `.*nameserver 10\.0\.2\.3\s*`)
			for _, name := range []string{"gateway", "localhost", "friend.invalid"} {
				m.Check("ping "+name+" 56 1", ".*1 packets received.*")
			}
			guesttest.Dial(t, forwardTo(m, "21")).Expect(`220 vax FTP server`)
			if got := rsh(t, forwardTo(m, "514"), "hostname; ls /nonesuch"); got != "vax\nerrors: /nonesuch not found\n" {
				t.Errorf("rsh gave %q", got)
			}
			if system == "4.3bsd" || guesttest.Soaking() {
				goBackAndResume(t, h, m)
			} else {
				telnetIn(t, m)
				m.Quit()
			}

			if after := h.Run("run", system, "--", "sh", "-c", files); after != before {
				t.Errorf("a boot with no network finds /etc changed:\n%s", after)
			}
			if system == "4.3bsd" || guesttest.Soaking() {
				editWhileOnNAT(t, h, system)
			}
		})
	}
}

// The agent's own references to memory are no instruction's, and so cannot be timed.
func TestCommandsRunWhileTimeIsModelled(t *testing.T) {
	t.Parallel()
	h := guesttest.NewHome(t)
	if got := h.Run("run", guesttest.BSDDisk(t), "--single", "--mode", "timed", "--", "echo", "timed"); got != "timed\n" {
		t.Errorf("got %q", got)
	}
}
