package simh

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/machine"
)

// A device is one of those that SIMH's 11/780 has.
type device struct {
	name string
	// set takes an option of SET that has no meaning for all devices. It may be nil.
	set func(r *reader, d *device, u *unit, o option) error
	// attach takes the rest of an ATTACH. It is nil if we lack the device.
	attach func(r *reader, d *device, u *unit, options switches, text string) error
	// unneeded are the options that we pass over.
	unneeded string
	// address and vector are where SIMH and we put a UNIBUS device.
	address, vector uint32

	// These are for drives.
	family machine.Family
	count  int    // of its units
	types  string // the first is the default

	units    []unit
	disabled bool
	moved    Position // where it was given another address or vector
}

// A unit is one of a device's drives.
type unit struct {
	Drive
	chosen     bool // a SET gave the Type
	noAutosize bool
	disabled   bool
	refused    bool // its ATTACH was
}

// An option is a word of a SET command, such as LINES=8.
type option struct {
	name, value string
	switches    switches
}

const (
	diskOptions = "badblock format"
	tapeOptions = "format capacity"
	mscpTypes   = "rd54 ra60 ra70 ra71 ra72 ra73 ra80 ra81 ra82 ra90 ra92 rc25 rd31 rd32 rd51 rd52 rd53 rrd40 cdrom " +
		"rx18 rx33 rx50 rd33 rcf25 ese20 ese52 ese56 ese58 rf30 rf31 rf35 rf71 rf72 rf73"
)

func newDevices() map[string]*device {
	list := []device{
		{name: "cpu", set: (*reader).setProcessor, unneeded: "idle noidle simhalt conhalt history instructions autoboot noautoboot"},
		{name: "uba", unneeded: "autoconfig noautoconfig"},
		{name: "tti", unneeded: "7b 8b 7p uc"},
		{name: "tto", unneeded: "7b 8b 7p uc"},
		{name: "todr", attach: attachNothing}, // the date is kept without a file
		{name: "clk", attach: attachNothing},
		{name: "dz", set: (*reader).setLines, attach: (*reader).attachLines, unneeded: "disconnect nolog", address: 0x2013E040, vector: 0xC0},
		{name: "lpt", attach: (*reader).attachPrinter, unneeded: "append eof", address: 0x2013FF4C, vector: 0x80},
		{name: "xu", set: (*reader).setEthernet, attach: (*reader).attachEthernet, unneeded: "type throttle stats", address: 0x2013F948, vector: 0x50},

		{name: "cs", family: Floppy.Family, count: 1},
		{name: "rp", family: machine.MassbusDisks, count: 8, types: "rp06 rp04 rp05 rp07 rm02 rm03 rm05 rm80", unneeded: diskOptions},
		{name: "rl", family: machine.RL11Disks, count: 4, types: "rl01 rl02", unneeded: diskOptions + " online offline nobrush brush open closed load unload", address: 0x2013F900, vector: 0x70},
		{name: "hk", family: machine.RK611Disks, count: 8, types: "rk06 rk07", unneeded: diskOptions, address: 0x2013FF20, vector: 0x88},
		{name: "rq", family: machine.UnibusDisks, count: 4, types: mscpTypes, unneeded: diskOptions + " drives uda50 uda50a kda50 krq50 kru50 klesi rux50 rqdx1 rqdx3 rqdx4", address: 0x2013F468},
		{name: "tu", family: machine.MassbusTapes, count: 8, types: "te16 tu45 tu77", unneeded: tapeOptions + " tm02 tm03"},
		{name: "ts", family: machine.UnibusTapes, count: 1, types: "ts11", unneeded: tapeOptions, address: 0x2013F550, vector: 0x94},
		{name: "tq", family: machine.TMSCPTapes, count: 4, types: "tu81 tk50 tk70", unneeded: tapeOptions + " tkuser", address: 0x2013F940},
	}
	devices := map[string]*device{}
	for _, d := range list {
		if d.family != "" {
			d.set, d.attach = (*reader).setDrive, (*reader).attachDrive
		}
		devices[d.name] = &d
	}
	// These need no setting up, or we lack them. Nothing depends on the second kind until it is attached.
	for name := range strings.FieldsSeq("tlb sbi mctl mba tmr tc tdc vh cr rk rqb rqc rqd ry xub dmc dup ch uw xq xqb") {
		devices[name] = &device{name: name, count: 64, set: func(*reader, *device, *unit, option) error { return nil }}
	}
	for _, d := range devices {
		d.units = make([]unit, max(1, d.count))
		for i := range d.units {
			d.units[i].Unit = machine.Unit{Family: d.family, Number: i}
			d.units[i].Type, _ = cutWord(d.types)
		}
	}
	return devices
}

func attachNothing(*reader, *device, *unit, switches, string) error { return nil }

// findDevice reads a name such as RQ or RQ1. The device is returned even if it has no such unit.
func (r *reader) findDevice(name string) (*device, *unit, error) {
	letters := strings.TrimRight(name, "0123456789")
	d := r.devices[strings.ToLower(letters)]
	if among(letters, "rx rxc") { // the floppy, before SIMH 4
		d = r.devices["cs"]
	}
	if d == nil {
		return nil, nil, fmt.Errorf("SIMH's 11/780 has no device %q; is this file for another machine?", name)
	}
	n, err := strconv.Atoi(cmp.Or(name[len(letters):], "0"))
	if err != nil || n >= len(d.units) {
		return d, nil, fmt.Errorf("the last unit is %s%d", strings.ToUpper(d.name), len(d.units)-1)
	}
	return d, &d.units[n], nil
}

var errUnknownOption = errors.New("is not an option that we know")

func (r *reader) set(text string) error {
	options, text := cutSwitches(text)
	name, text := cutWord(text)
	more, text := cutSwitches(text)
	options += more
	d, u, err := r.findDevice(name)
	if d == nil {
		if done, err := r.setSimulator(name, options, text); done {
			return err
		}
	}
	if err != nil && abbreviated(text, "disabled") != "" {
		return nil // it is absent already
	} else if err != nil {
		return err
	}
	for _, word := range fields(text) {
		o := option{switches: options}
		o.name, o.value, _ = strings.Cut(strings.ToLower(word), "=")
		if err := r.setOption(d, u, len(name) == len(d.name), o); errors.Is(err, errUnknownOption) {
			return fmt.Errorf("%q %w for %s", word, err, strings.ToUpper(d.name))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// setOption takes one option for a unit or, with whole, for its device.
func (r *reader) setOption(d *device, u *unit, whole bool, o option) error {
	switch keyword := abbreviated(o.name, "enabled disabled debug nodebug address vector autoconfigure"); {
	case keyword == "enabled" || keyword == "disabled":
		disabled, inUse := &u.disabled, u.File != ""
		if whole {
			disabled, inUse = &d.disabled, slices.ContainsFunc(d.units, func(u unit) bool { return u.File != "" })
		}
		*disabled = keyword == "disabled" && !inUse // SIMH refuses, and goes on
	case keyword == "address" && o.value != "" || keyword == "vector":
		const unibusAddress = 1<<13 - 1
		n, err := number(o.value, 16, 32)
		if usual := map[string]uint32{"address": d.address, "vector": d.vector}[keyword]; (n^usual)&unibusAddress != 0 {
			d.moved = r.at
		}
		return err
	case keyword == "debug" || keyword == "nodebug" || keyword == "autoconfigure" && d.family == "":
	case abbreviated(o.name, d.unneeded) != "":
	case d.set == nil:
		return errUnknownOption
	default:
		return d.set(r, d, u, o)
	}
	return nil
}

const defaultMemory, maxMemory = 8 << 20, 64 << 20

func (r *reader) setProcessor(_ *device, _ *unit, o option) error {
	switch {
	case o.name == "model" && among(strings.TrimPrefix(o.value, "vax"), "785 11/785"):
		r.notef("the machine is an 11/780, which runs the same programs")
	case o.name == "model" && among(strings.TrimPrefix(o.value, "vax"), "780 11/780"):
	case r.Given("mem") && strings.HasSuffix(o.name, "m"):
	case !among(o.name, "1m 2m 4m 8m 16m 32m 48m 64m 128m"):
		return errors.New("the 11/780's processor has no such setting; is this file for another machine?")
	case r.running:
		return errTooLate
	default:
		megabytes, _ := strconv.Atoi(strings.TrimSuffix(o.name, "m")) // one of those above
		if r.file.Memory = min(megabytes<<20, maxMemory); megabytes<<20 > maxMemory {
			r.notef("the machine has 64M of memory, which is the most that it can")
		}
	}
	return nil
}

// setSimulator takes a SET that names no device. It reports false if it is none of SIMH's.
func (r *reader) setSimulator(name string, options switches, text string) (bool, error) {
	const names = "console remote break nobreak default telnet notelnet log nolog debug nodebug throttle nothrottle clocks asynch noasynch " +
		"environment on noon verify verbose noverify noverbose message nomessage quiet noquiet prompt runlimit norunlimit noautosize idle noidle"
	var err error
	switch keyword := abbreviated(name, names); keyword {
	case "":
		return false, nil
	case "console":
		for _, word := range fields(text) {
			err = cmp.Or(err, r.setConsole(word))
		}
	case "telnet", "log":
		err = r.setConsole(keyword + "=" + wholeName(text))
	case "break":
		err = findCommand(keyword).do(r, text)
	case "default":
		err = r.changeFolder(text)
	case "environment":
		err = r.setVariable(options, text)
	case "runlimit":
		err = r.runLimit(text)
	case "throttle":
		r.notef("the machine runs at full speed; --mode real gives an 11/780's")
	}
	return true, err
}

func (r *reader) setConsole(word string) error {
	name, value, _ := strings.Cut(word, "=")
	switch abbreviated(name, "wru brk del pchar speed telnet notelnet serial noserial log nolog debug nodebug dbgint buffered nobuffered unbuffered") {
	case "":
		return fmt.Errorf("%q %w for the console", word, errUnknownOption)
	case "telnet", "serial":
		if _, _, isOption := strings.Cut(value, "="); isOption {
			return r.setConsole(value)
		} else if strings.ContainsAny(value, "0123456789") {
			r.notef("the console is not on %s: it is this terminal, and \"vax11 attach NAME --console\" reaches it from another", value)
		}
	case "log":
		if !among(value, "stdout stderr debug log") {
			return r.setFlag("log", func() (string, error) { return r.printout(wholeName(value), "log") })
		}
	}
	return nil
}

func (r *reader) attach(text string) error {
	options, text := cutSwitches(text)
	name, text := cutWord(text)
	more, text := cutSwitches(text)
	d, u, err := r.findDevice(name)
	switch {
	case err != nil:
		return err
	case text == "":
		return errNoFile
	case d.disabled || u.disabled:
		r.notef("%s is disabled, so nothing is attached to it, as in SIMH", strings.ToUpper(name))
		return nil
	case d.attach == nil:
		return fmt.Errorf("vax11 has no %s; %s", strings.ToUpper(d.name), cmp.Or(substitutes[d.name], "leave the line out if the guest can do without it"))
	case d.moved != Position{}:
		return fmt.Errorf("%v moves the device, and ours has a fixed address and vector", d.moved)
	}
	err = d.attach(r, d, u, options+more, text)
	u.refused = err != nil
	return err
}

var substitutes = map[string]string{
	"vh": "terminals go on DZ", "xq": "that is a MicroVAX's, and the 11/780's Ethernet is XU", "xub": "there is one Ethernet, XU",
	"rqb": "use RQ0 to RQ3", "rqc": "use RQ0 to RQ3", "rqd": "use RQ0 to RQ3",
}

func (r *reader) attachPrinter(_ *device, _ *unit, _ switches, text string) error {
	return r.setFlag("printer", func() (string, error) { return r.printout(wholeName(text), "printer") })
}

func (r *reader) detach(text string) error {
	if _, text = cutSwitches(text); among(text, "all") {
		for _, name := range slices.Sorted(maps.Keys(r.devices)) {
			for i := range r.devices[name].units {
				r.unload(r.devices[name], &r.devices[name].units[i])
			}
		}
		return nil
	}
	d, u, err := r.findDevice(text)
	if err == nil {
		r.unload(d, u)
	}
	return err
}

// unload empties a drive. Once the machine has been built, other devices stay attached until it stops.
func (r *reader) unload(d *device, u *unit) {
	switch {
	case u.File != "":
		u.File = ""
		r.changeDrive(u, u.Drive)
	case r.running:
	case d.name == "dz":
		r.lines.listeners, r.lines.dials = nil, nil
	default:
		delete(r.file.Flags, map[string]string{"lpt": "printer", "xu": "net"}[d.name])
	}
}

// finishMachine settles what the machine has, as the processor is about to run for the first time.
func (r *reader) finishMachine() {
	if r.running {
		return
	}
	r.running = true
	r.finishLines()
	r.finishEthernet()
	for name := range strings.FieldsSeq("rp rq hk rl tu ts tq cs") {
		r.finishDrives(r.devices[name])
	}
}
