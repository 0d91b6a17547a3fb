package console

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/sbi"
)

// Space is an address space: memory, or a set of registers.
type Space uint8

// The address spaces.
const (
	Physical Space = iota
	Virtual
	General
	Internal
	status // the PSL, alone
)

func (s Space) isMemory() bool { return s == Physical || s == Virtual }

// MaxLocations is the most that one EXAMINE or DEPOSIT covers.
const MaxLocations = 1 << 20

// A location is a place to examine or deposit.
type location struct {
	space   Space
	address uint32
	size    int // in bytes
}

// plus returns the location n places on.
func (l location) plus(n int) location {
	if l.space.isMemory() {
		n *= l.size
	} else if l.size == 8 {
		n *= 2
	}
	l.address += uint32(n)
	return l
}

// reference is what *, +, - and @ refer to.
type reference struct {
	location
	datum uint32
}

// locations returns the first location that a request names, and how many there are.
func (c *Console) locations(r *request, text string) (l location, count int) {
	l = c.locate(text, r.oneOf(spaceQualifiers))
	if !l.space.isMemory() {
		l.size = 4
	}
	if l.size = r.size(l.size); !l.space.isMemory() && l.space != General && l.size == 8 {
		panic(incorrect(r.line, "that register is a longword"))
	}
	if text == "-" {
		l = l.plus(-1)
	}
	further := c.numberOr(r, qNext, 0)
	if further >= MaxLocations {
		panic(incorrect(r.line, "one command covers at most %X (hexadecimal) locations", MaxLocations))
	}
	return l, int(further) + 1
}

// locate reads an address. given is the space that a qualifier chose, or -1.
func (c *Console) locate(text string, given int) location {
	l := location{c.settings.Space, 0, c.settings.Size}
	named := func(space Space, address uint32) location {
		if given >= 0 && Space(given) != space {
			panic(incorrect(text, "it is a register, and not of that kind; %s+0 is the address that it holds", text))
		}
		return location{space, address, l.size}
	}
	if r, ok := isa.ParseReg(text); ok {
		return named(General, uint32(r))
	}
	if strings.EqualFold(text, "PSL") {
		return named(status, 0)
	}
	if r, ok := ipr.Named(text); ok {
		return named(Internal, uint32(r))
	}

	l.space = pick(given >= 0, Space(given), l.space)
	if text == "*" || text == "-" || text == "+" {
		if c.last.size != 0 {
			l = c.last.plus(pick(text == "+", 1, 0))
			l.space = pick(given >= 0, Space(given), l.space)
		}
		return l
	}
	e := c.expression(text)
	check(c.debug.Symbols.CheckRunning(e.Programs))
	if given < 0 && e.Virtual {
		l.space = Virtual
	} else if given < 0 && strings.HasPrefix(text, "*") {
		l.space = c.last.space
	}
	l.address = must(e.Value())
	if l.space.isMemory() && !e.Virtual && !strings.HasPrefix(text, "*") {
		l.address += c.settings.Relocation
	}
	return l
}

func (c *Console) examine(r *request) {
	l, count := c.locations(r, r.argOr(0, "+"))
	if r.has(qASCII) {
		c.examineString(l)
		return
	}
	for i := range count {
		at := l.plus(i)
		v := c.read(at)
		c.last = reference{at, uint32(v)}
		c.sayf("\t%c %s %s%s", "PVGIM"[at.space], c.format(uint64(at.address), 4), c.format(v, at.size), c.annotate(at, v))
	}
}

// examineString prints the text that ends at a NUL, or at the end of memory.
func (c *Console) examineString(l location) {
	const most = 256
	if !l.space.isMemory() {
		panic(incorrect("/ASCII", "only memory holds text"))
	}
	l.size = 1
	var text []byte
	err := attempt(func() {
		for b := c.read(l); b != 0 && len(text) < most; b = c.read(l.plus(len(text))) {
			text = append(text, byte(b))
		}
	})
	if text == nil {
		check(err)
	}
	c.last = reference{l.plus(len(text)), 0}
	c.sayf("\t%c %s %+q%s", "PV"[l.space], c.format(uint64(l.address), 4), text, c.annotate(l, 0))
}

// format writes a number in the default radix, as wide as its size may need.
func (c *Console) format(v uint64, size int) string {
	widest := strconv.FormatUint(^uint64(0)>>(64-8*size), c.settings.Radix)
	return fmt.Sprintf("%0*s", len(widest), strings.ToUpper(strconv.FormatUint(v, c.settings.Radix)))
}

// annotate returns what follows a value: its symbol, or the meaning of its bits.
func (c *Console) annotate(l location, v uint64) string {
	var note string
	switch l.space {
	case Virtual:
		note = c.debug.Symbols.Label(l.address)
	case General:
		note = c.debug.Symbols.Label(uint32(v))
	case status:
		note = isa.PSL(v).String()
	}
	return pick(note == "", "", "  "+note)
}

// read returns the contents of a location, or refuses if it does not exist.
func (c *Console) read(l location) uint64 {
	var v uint32
	switch l.space {
	case General:
		if l.size == 8 { // a pair, as instructions take it
			return c.read(location{General, l.address, 4}) | c.read(location{General, l.address + 1, 4})<<32
		}
		if l.address > uint32(isa.PC) {
			panic(refusef("there is no general register %X", l.address))
		}
		v = c.cpu.Reg(isa.Reg(l.address))
	case status:
		if l.address != 0 {
			panic(refusef("nothing lies beside the PSL"))
		}
		v = uint32(c.cpu.PSL())
	case Internal:
		var ok bool
		if v, ok = c.cpu.PeekIPR(ipr.Number(l.address)); !ok {
			if c.bus.IPROwner(ipr.Number(l.address)) != nil {
				c.needDevices()
			}
			panic(refusef("processor register %X does not exist, or cannot be read", l.address))
		}
	default:
		return c.readMemory(l)
	}
	return uint64(v) & (1<<(8*l.size) - 1)
}

// physical returns the address of each of a location's bytes, since it may
// cross a page. A device register has just one.
func (c *Console) physical(l location) (addresses []sbi.Addr, device bool) {
	for i := range uint32(l.size) {
		pa := sbi.Addr(l.address + i)
		if l.space == Virtual {
			t, err := c.cpu.Translate(l.address + i)
			if pa = t.PA; err != nil {
				panic(refusef("MEM-MAN FAULT: virtual address %08X: %w", l.address+i, err))
			}
		}
		switch {
		case i == 0 && pa >= sbi.IOBase && pa <= sbi.AddrMask:
			c.needDevices()
			if _, ok := c.bus.Peek(pa, sbi.Size(l.size)); l.size > 4 || !ok {
				panic(refusef("no device answers to %d bytes at %08X; adaptors take longwords, and the UNIBUS words", l.size, uint32(pa)))
			}
			return []sbi.Addr{pa}, true
		case pa > sbi.AddrMask:
			panic(refusef("%08X is not a physical address; /V takes a virtual one", uint32(pa)))
		case !c.ram.Holds(pa, 1):
			panic(refusef("there is no memory at %08X; it ends at %08X", uint32(pa), c.ram.Size()-1))
		}
		addresses = append(addresses, pa)
	}
	return addresses, false
}

func (c *Console) readMemory(l location) uint64 {
	addresses, device := c.physical(l)
	if device {
		v, _ := c.bus.Peek(addresses[0], sbi.Size(l.size))
		return uint64(v)
	}
	var data [8]byte
	for i, pa := range addresses {
		c.ram.Read(pa, data[i:i+1])
	}
	return binary.LittleEndian.Uint64(data[:])
}

// Deposits counts the DEPOSIT commands, which can start a device with the processor halted.
func (c *Console) Deposits() int { return c.deposits }

func (c *Console) deposit(r *request) {
	c.deposits++
	l, count := c.locations(r, r.args[0].text)
	c.store(l, count, c.datum(r.args[1].text, l.size))
}

// datum reads a value to deposit. A negative one is truncated to the size.
func (c *Console) datum(text string, size int) uint64 {
	if v, isNumber, err := debug.Number(text, c.settings.Radix, 8*size); isNumber {
		if err != nil {
			panic(incorrect(text, "%v", err))
		}
		return v
	}
	n := c.number(text)
	v := pick(strings.HasPrefix(text, "-"), uint64(int32(n)), uint64(n))
	if high := int64(v) >> (8*size - 1); high > 1 || high < -1 {
		panic(incorrect(text, "%X does not fit in %d bits", n, 8*size))
	}
	return v & (^uint64(0) >> (64 - 8*size))
}

// store fills count locations, or none if one of them does not exist.
func (c *Console) store(l location, count int, v uint64) {
	undo := c.debug.Disturb(debug.AfterDeposit)
	fill := pick(l.space.isMemory(), c.fillMemory, c.fillRegisters)
	if err := attempt(func() { fill(l, count, v) }); err != nil {
		undo()
		check(err)
	}
	if l.space == Virtual {
		c.debug.Symbols.Deposited(l.address, count*l.size)
	}
	c.last = reference{l.plus(count - 1), uint32(v)}
}

func (c *Console) fillMemory(l location, count int, v uint64) {
	// All addresses are translated first, in case the deposit changes a page table.
	addresses, toDevice := c.physical(l)
	for i := 1; i < count; i++ {
		more, device := c.physical(l.plus(i))
		if device != toDevice {
			panic(refusef("%08X and %08X are not both memory, nor both devices", l.address, l.plus(i).address))
		}
		addresses = append(addresses, more...)
	}
	for i, pa := range addresses {
		if toDevice {
			c.bus.Write(pa, sbi.Size(l.size), uint32(v))
		} else {
			c.ram.Write(pa, []byte{byte(v >> (8 * (i % l.size)))})
		}
	}
}

func (c *Console) fillRegisters(l location, count int, v uint64) {
	if l.space == Internal && count > 1 {
		panic(refusef("processor registers are deposited one at a time"))
	}
	// Some processor registers can be written but not read, so they are not checked here.
	for i := 0; i < count && l.space != Internal; i++ {
		c.read(l.plus(i))
	}
	for i := range count {
		c.setRegister(l.plus(i), v)
	}
}

func (c *Console) setRegister(l location, datum uint64) {
	v := uint32(datum)
	if l.size == 8 {
		c.cpu.SetReg(isa.Reg(l.address+1), uint32(datum>>32))
	}
	if l.size < 4 { // the upper bytes are kept, or are zero in a register that cannot be read
		_ = attempt(func() { v |= uint32(c.read(location{l.space, l.address, 4})) >> (8 * l.size) << (8 * l.size) })
	}
	switch l.space {
	case General:
		c.cpu.SetReg(isa.Reg(l.address), v)
	case status:
		if isa.PSL(v)&isa.PSLMBZ != 0 {
			panic(refusef("%08X sets bits of the PSL that must be zero", v))
		}
		c.cpu.SetPSL(isa.PSL(v))
	default:
		if !c.cpu.SetIPR(ipr.Number(l.address), v) {
			panic(refusef("processor register %X does not exist, or does not take %08X", l.address, v))
		}
		if ipr.Number(l.address) == ipr.MAPEN {
			c.mappedByHand = v&1 != 0
		}
	}
}

// quadClear zeroes the aligned quadword that holds a physical address.
func (c *Console) quadClear(r *request) {
	if len(r.args) == 0 {
		panic(incomplete(r.line, "QCLEAR needs an address; QUIT leaves"))
	}
	c.store(location{Physical, c.number(r.args[0].text) &^ 7, 8}, 1, 0)
}
