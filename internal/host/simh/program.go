package simh

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/vax11/vax11/mem"
)

// This file has the commands that load a program and run it.

func (r *reader) checkMemory(address uint32, length int) error {
	if int64(address)+int64(length) > int64(r.file.Memory) && !r.Given("mem") || length > maxMemory {
		return fmt.Errorf("it would pass the end of the %s of memory", mem.FormatSize(r.file.Memory))
	}
	return r.count(length)
}

// load copies a file byte for byte: unlike the console, SIMH does not skip an a.out header.
func (r *reader) load(text string) error {
	options, text := cutSwitches(text)
	name, text := cutName(text)
	more, text := cutSwitches(text)
	if options += more; options.has("rs") {
		return errors.New("there is no ROM to load; is this file for another VAX than the 11/780?")
	} else if name == "" {
		return errNoFile
	}
	var address uint32
	var err error
	if options.has("o") {
		address, err = number(text, 16, 32)
	}
	path := r.locate(name)
	if !exists(path) {
		return fmt.Errorf(`%s does not exist; a disk that has its own boot program needs only "vax11 boot DISK"`, path)
	}
	if err := cmp.Or(err, r.checkRead(path), checkRegular(path)); err != nil {
		return err
	}
	r.giveFile(path)
	info, err := os.Stat(path)
	if err == nil {
		err = r.checkMemory(address, int(info.Size()))
	}
	if err != nil {
		return err
	} else if info.Size() == 0 {
		return fmt.Errorf("%s is empty", path)
	}
	data, err := os.ReadFile(path)
	r.add(func(p *Player) error { return p.machine.Store(address, data) })
	return err
}

func (r *reader) loadFromFloppy(text string) error {
	name, text := cutWord(text)
	address, err := number(cmp.Or(text, "0"), 16, 32)
	if r.devices["cs"].units[0].File == "" && !r.Given("floppy") {
		return errors.New("nothing is attached to CS")
	}
	r.add(func(p *Player) error {
		data, err := p.machine.ReadFloppy(name)
		if err != nil {
			return err
		}
		return p.machine.Store(address, data)
	})
	return err
}

var registerName = pattern(`(?i)^(r\d|r1[0-4]|ap|fp|sp|pc|psl|[kesu]sp|is|scbb|pcbb|p[01][bl]r|s[bl]r|sisr|astlvl|mapen|pme)$`)

func isRegister(name string) bool { return registerName().MatchString(name) }

// SIMH's devices keep their delays in registers, and its console its escape key.
var tuningRegister = pattern(`(?i)^(\w*time|\w*wait|wru|stop_ioe)$`)

func (r *reader) deposit(text string) error {
	options, text := cutSwitches(text)
	target, text := cutWord(text)
	onDevice := false
	if d, _, _ := r.findDevice(target); d != nil && strings.ContainsAny(text, " \t") {
		onDevice = d.name != "cpu"
		more, rest := cutSwitches(text)
		options += more
		target, text = cutWord(rest)
	}
	more, text := cutSwitches(text)
	options += more
	switch {
	case tuningRegister().MatchString(target):
		return nil
	case onDevice:
		return errors.New("a device's registers cannot be deposited in")
	case text == "":
		return errors.New("it needs an address and a value")
	}
	radix, size := 16, 4
	for _, letter := range options {
		radix = cmp.Or(map[rune]int{'o': 8, 'd': 10, 'h': 16}[letter], radix)
		size = cmp.Or(map[rune]int{'b': 1, 'w': 2, 'l': 4}[letter], size)
	}
	value, err := number(text, radix, 8*size)
	err = cmp.Or(options.only("odhbwl"), err)
	for place := range strings.SplitSeq(target, ",") {
		if isRegister(place) {
			name := strings.Replace(strings.ToUpper(place)+" ", "IS ", "ISP", 1)
			r.add(func(p *Player) error { return p.machine.SetRegister(strings.TrimSpace(name), value) })
		} else {
			err = cmp.Or(err, r.fill(place, binary.LittleEndian.AppendUint32(nil, value)[:size]))
		}
	}
	return err
}

// fill deposits in ADDRESS, FIRST-LAST or FIRST/LENGTH.
func (r *reader) fill(place string, datum []byte) error {
	start, end, separator := place, "0", byte(0)
	if i := strings.IndexAny(place, "-:/"); i >= 0 {
		start, separator, end = place[:i], place[i], place[i+1:]
	}
	first, err := number(start, 16, 32)
	last, endErr := number(end, 16, 32)
	switch separator {
	case 0:
		last = first
	case '/':
		last += first - 1
	}
	if err != nil || endErr != nil || last < first {
		return fmt.Errorf("%q is not an address, a range of them or one of the 11/780's registers", place)
	}
	count := int(last-first)/len(datum) + 1
	r.add(func(p *Player) error { return p.machine.Store(first, bytes.Repeat(datum, count)) })
	return r.checkMemory(first, count*len(datum))
}

func (r *reader) reset(text string) error {
	if _, text = cutSwitches(text); text == "" || among(text, "all") {
		r.add(func(p *Player) error { p.reset(); return nil })
	} else if r.running {
		return errors.New("one device cannot be reset by itself")
	}
	return nil
}

// run is RUN, which resets the machine first, and GO, which does not.
func (r *reader) run(text string, reset bool) error {
	_, text = cutSwitches(text)
	word, rest := cutWord(text)
	if word != "" && !among(word, "until") {
		address, err := number(word, 16, 32)
		if err != nil {
			return err
		}
		r.add(func(p *Player) error { return p.machine.SetRegister("PC", address) })
		word, rest = cutWord(rest)
	}
	if word != "" {
		if !among(word, "until") || !isQuoted(rest) {
			return errors.New("only an address and UNTIL \"text\" may follow")
		} else if err := r.expect(rest); err != nil {
			return err
		}
	}
	return r.start(func(p *Player) error { return p.run(reset) })
}

var bootArguments = pattern(`(?i)^([^\s/]*)\s*(?:/(?:r5[:=])?(\S+))?$`)

func (r *reader) boot(text string) error {
	_, text = cutSwitches(text)
	parts := bootArguments().FindStringSubmatch(text)
	if parts == nil || parts[1] == "" {
		return errors.New("write it as BOOT RQ0 or BOOT RQ0/R5:flags")
	}
	flags, flagsErr := number(cmp.Or(parts[2], "0"), 16, 32)
	d, u, err := r.findDevice(parts[1])
	switch {
	case err != nil:
		return err
	case d.family == "":
		return errors.New("that is not a drive of ours; is this file for another VAX than the 11/780?")
	case r.Given("boot") || r.Given("halted") || u.refused:
	case u.File == "":
		return fmt.Errorf("nothing is attached to %s", strings.ToUpper(parts[1]))
	case r.isBlank(u.File) && !r.running:
		return fmt.Errorf("%s does not exist, and a blank one cannot be booted", u.File)
	}
	unit := u.Unit
	return cmp.Or(flagsErr, r.start(func(p *Player) error { return p.boot(unit, flags) }))
}

// start adds a step that runs the processor.
func (r *reader) start(do func(*Player) error) error {
	if r.inAction() {
		r.add(do)
		return nil
	}
	r.finishMachine()
	branches, err := r.expectedBranches()
	r.add(func(p *Player) error {
		p.branches = branches
		return do(p)
	})
	r.hasRun = true
	return err
}
