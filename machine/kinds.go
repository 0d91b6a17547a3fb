package machine

import (
	"fmt"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/rp"
	"github.com/vax11/vax11/devices/tm03"
	"github.com/vax11/vax11/devices/ts11"
	"github.com/vax11/vax11/devices/uda50"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/mba"
	"github.com/vax11/vax11/sbi"
	"github.com/vax11/vax11/uba"
)

// A kind is a row of the table of devices.
type kind struct {
	// installBase adds what a machine has of this kind before it has any drives. It may be nil.
	installBase func(*Machine)

	// The rest is for drives.
	family      Family
	limit       int // of drives
	controllers []drive.Controller
	slots       []sbi.TR // of the adaptors, each for eight drives
	csr         uba.Addr // of a UNIBUS controller
	// install makes a drive, and its controller if it is the first to need one.
	install func(m *Machine, d Drive, failed func(error)) mechanism
}

// controllers are those that several drives share. Each is nil until it is fitted.
type controllers struct {
	massbus map[sbi.TR]*mba.Adaptor
	tm03    *tm03.Formatter
	uda50   *uda50.Controller
}

// The MASSBUS adaptors of 1978, which are always there.
const diskSlot, tapeSlot sbi.TR = 8, 9

// kinds is every kind of device that a Config can ask for.
var kinds []kind

func init() {
	kinds = []kind{{
		installBase: func(m *Machine) {
			m.Lines = dz11.Fit(m.Unibus, m.config.Lines)
			m.Add(m.Lines)
		},
	}, {
		family: MassbusDisks, limit: 24, controllers: []drive.Controller{drive.RP, drive.RM}, slots: []sbi.TR{diskSlot, 10, 11},
		installBase: func(m *Machine) { m.massbus(diskSlot) },
		install: func(m *Machine, d Drive, failed func(error)) mechanism {
			disk := rp.New(m.massbus(d.Unit.Adaptor()), d.Unit.Plug(), drive.DiskNamed(d.Type))
			addPart(m, d.Unit.String(), disk)
			disk.OnError = failed
			return disk
		},
	}, {
		family: UnibusDisks, limit: 4, controllers: []drive.Controller{drive.UDA50}, slots: []sbi.TR{uba.FirstTR}, csr: uda50.Address,
		install: func(m *Machine, d Drive, failed func(error)) mechanism {
			c := &m.controllers
			if c.uda50 == nil {
				c.uda50 = uda50.New(m.Unibus)
				addPart(m, "UDA50", c.uda50)
			}
			disk := c.uda50.AddDrive(d.Unit.Plug(), drive.DiskNamed(d.Type))
			disk.OnError = failed
			return disk
		},
	}, {
		family: MassbusTapes, limit: 8, controllers: []drive.Controller{drive.TM03}, slots: []sbi.TR{tapeSlot},
		installBase: func(m *Machine) {
			f := tm03.New(m.massbus(tapeSlot), 0)
			addPart(m, "TM03", f)
			m.controllers.tm03 = f
		},
		install: func(m *Machine, d Drive, failed func(error)) mechanism {
			tape := m.controllers.tm03.AddTransport(d.Unit.Plug(), drive.TapeNamed(d.Type))
			tape.OnError = failed
			return tape
		},
	}, {
		family: UnibusTapes, limit: 1, controllers: []drive.Controller{drive.TS11}, slots: []sbi.TR{uba.FirstTR}, csr: ts11.Address,
		install: func(m *Machine, _ Drive, failed func(error)) mechanism {
			tape := ts11.New(m.Unibus)
			addPart(m, "TS11", tape)
			tape.OnError = failed
			return tape
		},
	}}
}

// massbus returns the adaptor in a slot, which it fits if need be.
func (m *Machine) massbus(slot sbi.TR) *mba.Adaptor {
	c := &m.controllers
	if c.massbus[slot] == nil {
		a := mba.New(m.Bus, m.RAM, slot)
		addPart(m, fmt.Sprintf("MASSBUS at TR%d", slot), a)
		c.massbus[slot] = a
	}
	return c.massbus[slot]
}

// addPart adds a device that takes no input, and is saved by its own methods.
func addPart[State any](m *Machine, name string, part interface {
	Snapshot() State
	Restore(State) error
}) {
	m.Add(devices.Basic{Called: name, Saved: snapshot.Of(part.Snapshot, part.Restore)})
}
