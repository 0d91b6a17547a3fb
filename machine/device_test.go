package machine_test

import (
	"strings"
	"testing"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/internal/testkit/try"
	"github.com/vax11/vax11/machine"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// counter is a toy UNIBUS board. Writing its one register loads it. It then counts
// up every millisecond, interrupts at zero, and adds whatever the host has for it.
type counter struct {
	devices.Basic
	timer    *sbi.Event
	overflow *uba.Request
	count    uint16
	fromHost uint16
}

const counterRegister = "2013EF80/W" // 767600 on the UNIBUS

func addCounter(m *machine.Machine) *counter {
	c := new(counter)
	c.Basic = devices.Basic{Called: "CT0", Description: "CT11\ta toy", Saved: snapshot.Variable(&c.count)}
	c.timer = m.Unibus.NewTimer("counter", func() { c.Write(0, c.count+1, uba.WholeWord) })
	c.overflow = m.Unibus.NewRequest(uba.BR4, 0o170)
	m.Unibus.Attach(0o767600, 2, c)
	m.Add(c)
	return c
}

func (c *counter) Read(off uba.Addr) uint16 { return c.Peek(off) }
func (c *counter) Peek(uba.Addr) uint16     { return c.count }
func (c *counter) Reset()                   { c.timer.Cancel() }

func (c *counter) Write(_ uba.Addr, v uint16, _ uba.Lanes) {
	c.count = v
	c.overflow.Set(v == 0)
	c.timer.After(sbi.Millisecond)
}

func (c *counter) Input(devices.Occasion) bool {
	c.count, c.fromHost = c.count+c.fromHost, 0
	return false
}

func wantCount(t *testing.T, v *vax, want string) {
	t.Helper()
	if got := v.command("EXAMINE " + counterRegister); !strings.HasSuffix(got, " "+want+"\n") {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestADeviceFromOutsideSurvivesASnapshot(t *testing.T) {
	first := build(t, machine.Config{})
	c := addCounter(first.Machine)
	first.command("DEPOSIT " + counterRegister + " 100")
	c.fromHost = 0x20
	first.RunFor(5*sbi.Millisecond + 1)
	wantCount(t, first, "0125")
	if got := strings.Fields(first.command("SHOW DEVICES")); !strings.Contains(strings.Join(got, " "), "CT0 CT11 a toy") {
		t.Errorf("SHOW DEVICES gives %q", got)
	}

	second := build(t, machine.Config{})
	addCounter(second.Machine)
	second.restore(t, first.save(t))
	wantCount(t, second, "0125")
	second.RunFor(3 * sbi.Millisecond)
	wantCount(t, second, "0128")
}

func TestANewDeviceSpoilsNoOldSnapshot(t *testing.T) {
	v := build(t, machine.Config{})
	old := v.save(t)
	addCounter(v.Machine)
	v.command("DEPOSIT " + counterRegister + " 100")
	v.restore(t, old)
	v.RunFor(sbi.Second)
	wantCount(t, v, "0000")
}

func TestABackgroundTimerLetsTheHostSleep(t *testing.T) {
	v := build(t, machine.Config{})
	addCounter(v.Machine)
	v.command("DEPOSIT " + counterRegister + " 0")
	if stop := v.Run(sbi.Second); !stop.Resting() || stop.Next != sbi.Millisecond || v.Now() != 0 {
		t.Errorf("stopped at %d with %+v", v.Now(), stop)
	}
}

func TestInterruptsGoBackToTheirOwnDevices(t *testing.T) {
	first := build(t, machine.Config{})
	addCounter(first.Machine)
	first.command("DEPOSIT " + counterRegister + " 0")
	try.Do(first.Load(machine.Drive{Unit: machine.Unit{Family: machine.UnibusDisks}, Type: "ra81"}))

	second := build(t, machine.Config{Drives: []machine.Drive{{Type: "ra81"}}})
	addCounter(second.Machine)
	second.restore(t, first.save(t))
	requests := second.Unibus.Snapshot().Requests
	if last := requests[len(requests)-1]; last.Vector != 0o170 || !last.Raised {
		t.Errorf("the counter's request is %+v", last)
	}
}
