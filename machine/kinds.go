package machine

import (
	"fmt"

	"github.com/vax11/vax11/devices"
	"github.com/vax11/vax11/devices/deuna"
	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/devices/dz11"
	"github.com/vax11/vax11/devices/lp11"
	"github.com/vax11/vax11/devices/mscp"
	"github.com/vax11/vax11/devices/rk611"
	"github.com/vax11/vax11/devices/rl11"
	"github.com/vax11/vax11/devices/rp"
	"github.com/vax11/vax11/devices/tm03"
	"github.com/vax11/vax11/devices/ts11"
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
	deuna   *deuna.Board
	massbus map[sbi.TR]*mba.Adaptor
	tm03    *tm03.Formatter
	uda50   *mscp.UDA50
	tmscp   *mscp.TMSCP
	rk611   *rk611.Controller
	rl11    *rl11.Controller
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
		installBase: installEthernet,
	}, {
		installBase: func(m *Machine) {
			if m.config.Printer != nil {
				m.printer = lp11.New(m.Unibus, m.config.Printer)
				m.Add(m.printer)
			}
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
		family: UnibusDisks, limit: 4, controllers: []drive.Controller{drive.UDA50}, slots: []sbi.TR{uba.FirstTR}, csr: mscp.UDA50Address,
		install: func(m *Machine, d Drive, failed func(error)) mechanism {
			disk := fit(m, &m.controllers.uda50, "UDA50", mscp.NewUDA50).AddDrive(d.Unit.Plug(), drive.DiskNamed(d.Type))
			disk.OnError = failed
			return disk
		},
	}, {
		family: RK611Disks, limit: rk611.NumDrives, controllers: []drive.Controller{drive.RK611}, slots: []sbi.TR{uba.FirstTR}, csr: rk611.Address,
		install: func(m *Machine, d Drive, failed func(error)) mechanism {
			disk := fit(m, &m.controllers.rk611, "RK611", rk611.New).AddDrive(d.Unit.Plug(), drive.DiskNamed(d.Type))
			disk.OnError = failed
			return disk
		},
	}, {
		family: RL11Disks, limit: rl11.NumDrives, controllers: []drive.Controller{drive.RL11}, slots: []sbi.TR{uba.FirstTR}, csr: rl11.Address,
		install: func(m *Machine, d Drive, failed func(error)) mechanism {
			disk := fit(m, &m.controllers.rl11, "RL11", rl11.New).AddDrive(d.Unit.Plug(), drive.DiskNamed(d.Type))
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
	}, {
		family: TMSCPTapes, limit: 4, controllers: []drive.Controller{drive.TMSCP}, slots: []sbi.TR{uba.FirstTR}, csr: mscp.TMSCPAddress,
		install: func(m *Machine, d Drive, failed func(error)) mechanism {
			tape := fit(m, &m.controllers.tmscp, "TMSCP", mscp.NewTMSCP).AddDrive(d.Unit.Plug(), drive.TapeNamed(d.Type))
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

// fit returns the UNIBUS controller that is kept in place, which it makes if it is the first to need it.
func fit[State any, C interface {
	comparable
	selfSaving[State]
}](m *Machine, place *C, name string, newController func(*uba.Adaptor) C) C {
	var none C
	if *place == none {
		*place = newController(m.Unibus)
		addPart(m, name, *place)
	}
	return *place
}

// selfSaving is a device that is saved by its own methods.
type selfSaving[State any] interface {
	Snapshot() State
	Restore(State) error
}

// addPart adds a device that takes no input.
func addPart[State any](m *Machine, name string, part selfSaving[State]) {
	m.Add(devices.Basic{Called: name, Saved: snapshot.Of(part.Snapshot, part.Restore)})
}
