package console

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/debug"
	"github.com/vax11/vax11/sbi"
)

// Space is what an address is an address of.
type Space uint8

// The spaces, of which the first four are in the order of spaceQualifiers.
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
func (c *Console) locations(r *request, text string) (l location, count int, err error) {
	space, err := r.oneOf(spaceQualifiers)
	if err != nil {
		return l, 0, err
	}
	if l, err = c.locate(text, space); err != nil {
		return l, 0, err
	}
	if l.size, err = r.size(l.size); err != nil {
		return l, 0, err
	}
	switch {
	case !l.space.isMemory() && l.size != 4 && !r.has("BYTE") && !r.has("WORD") && !r.has("QUAD"):
		l.size = 4
	case !l.space.isMemory() && l.space != General && l.size == 8:
		return l, 0, incorrect(r.line, "that register is a longword")
	}
	if text == "-" {
		l = l.plus(-1)
	}
	further, err := c.numberOr(r, "NEXT", 0)
	if further >= MaxLocations {
		return l, 0, incorrect(r.line, "one command covers at most %X (hexadecimal) locations", MaxLocations)
	}
	return l, int(further) + 1, err
}

// size returns the number of bytes that a request's qualifier gives.
func (r *request) size(otherwise int) (int, error) {
	i, err := r.oneOf(sizeQualifiers)
	if i < 0 {
		return otherwise, err
	}
	return 1 << i, err
}

// locate reads an address. given is the space that a qualifier chose, or -1.
func (c *Console) locate(text string, given int) (location, error) {
	l := location{c.settings.Space, 0, c.settings.Size}
	named := func(space Space, address uint32) (location, error) {
		if given >= 0 && Space(given) != space {
			return l, incorrect(text, "it is a register, and not of that kind; %s+0 is the address that it holds", text)
		}
		return location{space, address, l.size}, nil
	}
	if r, ok := isa.ParseReg(text); ok {
		return named(General, uint32(r))
	}
	if strings.EqualFold(text, "PSL") {
		return named(status, 0)
	}
	if r, ok := sbi.IPRNamed(text); ok {
		return named(Internal, uint32(r))
	}

	switch text {
	case "*", "-", "+":
		if c.last.size != 0 {
			if l = c.last.location; text == "+" {
				l = l.plus(1)
			}
		}
		if given >= 0 {
			l.space = Space(given)
		}
		return l, nil
	}
	e, err := c.expression(text)
	if err != nil {
		return l, err
	}
	if given >= 0 {
		l.space = Space(given)
	} else if e.Virtual {
		l.space = Virtual
	} else if strings.HasPrefix(text, "*") {
		l.space = c.last.space
	}
	l.address, err = e.Value()
	if l.space.isMemory() && !e.Virtual && !strings.HasPrefix(text, "*") {
		l.address += c.settings.Relocation
	}
	return l, err
}

func (c *Console) examine(r *request) error {
	text := "+"
	if len(r.args) > 0 {
		text = r.args[0].text
	}
	l, count, err := c.locations(r, text)
	if err != nil {
		return err
	}
	if r.has("ASCII") {
		return c.examineString(l)
	}
	for i := range count {
		at := l.plus(i)
		v, err := c.read(at)
		if err != nil {
			return err
		}
		c.last = reference{at, uint32(v)}
		c.sayf("\t%c %s %s%s", "PVGIM"[at.space], c.format(uint64(at.address), 4), c.format(v, at.size), c.annotate(at, v))
	}
	return nil
}

// examineString prints the text that ends at a NUL.
func (c *Console) examineString(l location) error {
	const most = 256
	if !l.space.isMemory() {
		return incorrect("/ASCII", "only memory holds text")
	}
	var text []byte
	for l.size = 1; len(text) < most; {
		b, err := c.read(l.plus(len(text)))
		if err != nil && text == nil {
			return err
		}
		if b == 0 {
			break
		}
		text = append(text, byte(b))
	}
	c.last = reference{l.plus(len(text)), 0}
	c.sayf("\t%c %s %+q%s", "PV"[l.space], c.format(uint64(l.address), 4), text, c.annotate(l, 0))
	return nil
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
	if note == "" {
		return ""
	}
	return "  " + note
}

func (c *Console) read(l location) (uint64, error) {
	var v uint32
	switch l.space {
	case General:
		if l.size == 8 { // a pair, as instructions take it
			high, err := c.read(location{General, l.address + 1, 4})
			low, lowErr := c.read(location{General, l.address, 4})
			return high<<32 | low, cmp.Or(lowErr, err)
		}
		if l.address > uint32(isa.PC) {
			return 0, fmt.Errorf("there is no general register %X", l.address)
		}
		v = c.cpu.Reg(isa.Reg(l.address))
	case status:
		if l.address != 0 {
			return 0, fmt.Errorf("nothing lies beside the PSL")
		}
		v = uint32(c.cpu.PSL())
	case Internal:
		var ok bool
		if v, ok = c.cpu.PeekIPR(sbi.IPR(l.address)); !ok {
			return 0, fmt.Errorf("processor register %X does not exist, or cannot be read", l.address)
		}
	default:
		return c.readMemory(l)
	}
	return uint64(v) & (1<<(8*l.size) - 1), nil
}

// physical returns the address of each of a location's bytes, since it may
// cross a page. A device register has just one.
func (c *Console) physical(l location) (addresses []sbi.Addr, device bool, err error) {
	for i := range uint32(l.size) {
		pa := sbi.Addr(l.address + i)
		if l.space == Virtual {
			if pa, err = c.debug.Physical(l.address + i); err != nil {
				return nil, false, fmt.Errorf("MEM-MAN FAULT: %w", err)
			}
		}
		switch {
		case i == 0 && pa >= sbi.IOBase && pa <= sbi.AddrMask:
			if _, ok := c.bus.Peek(pa, sbi.Size(l.size)); l.size > 4 || !ok {
				return nil, false, fmt.Errorf("no device answers to %d bytes at %08X; adaptors take longwords, and the UNIBUS words", l.size, uint32(pa))
			}
			return []sbi.Addr{pa}, true, nil
		case pa > sbi.AddrMask:
			return nil, false, fmt.Errorf("%08X is not a physical address; /V takes a virtual one", uint32(pa))
		case !c.ram.Holds(pa, 1):
			return nil, false, fmt.Errorf("there is no memory at %08X; it ends at %08X", uint32(pa), c.ram.Size()-1)
		}
		addresses = append(addresses, pa)
	}
	return addresses, false, nil
}

func (c *Console) readMemory(l location) (uint64, error) {
	addresses, device, err := c.physical(l)
	if device {
		v, _ := c.bus.Peek(addresses[0], sbi.Size(l.size))
		return uint64(v), nil
	}
	var data [8]byte
	for i, pa := range addresses {
		c.ram.Read(pa, data[i:i+1])
	}
	return binary.LittleEndian.Uint64(data[:]), err
}

func (c *Console) deposit(r *request) error {
	l, count, err := c.locations(r, r.args[0].text)
	if err != nil {
		return err
	}
	v, err := c.datum(r.args[1].text, l.size)
	if err != nil {
		return err
	}
	return c.store(l, count, v)
}

// datum reads a value to deposit. A negative one may be cut to size.
func (c *Console) datum(text string, size int) (uint64, error) {
	if v, isNumber, err := debug.Number(text, c.settings.Radix, 8*size); isNumber {
		if err != nil {
			return 0, incorrect(text, "%v", err)
		}
		return v, nil
	}
	n, err := c.number(text)
	v := uint64(n)
	if strings.HasPrefix(text, "-") {
		v = uint64(int32(n))
	}
	if high := int64(v) >> (8*size - 1); high > 1 || high < -1 {
		return 0, incorrect(text, "%X does not fit in %d bits", n, 8*size)
	}
	return v & (^uint64(0) >> (64 - 8*size)), err
}

// store fills count locations, or none if one of them does not exist.
func (c *Console) store(l location, count int, v uint64) error {
	if l.space == Internal && count > 1 {
		return fmt.Errorf("processor registers are deposited one at a time")
	}
	// The map is read first, in case the deposit changes it.
	var addresses []sbi.Addr
	var toDevice bool
	for i := 0; i < count && l.space != Internal; i++ {
		if _, err := c.read(l.plus(i)); err != nil {
			return err
		}
		if l.space.isMemory() {
			more, device, _ := c.physical(l.plus(i))
			if i > 0 && device != toDevice {
				return fmt.Errorf("%08X and %08X are not both memory, nor both devices", l.address, l.plus(i).address)
			}
			addresses, toDevice = append(addresses, more...), device
		}
	}
	why := c.disturbance(AfterDeposit)
	for i, pa := range addresses {
		if toDevice {
			c.bus.Write(pa, sbi.Size(l.size), uint32(v))
		} else {
			c.ram.Write(pa, []byte{byte(v >> (8 * (i % l.size)))})
		}
	}
	for i := 0; i < count && !l.space.isMemory(); i++ {
		if err := c.setRegister(l.plus(i), v); err != nil {
			return err
		}
	}
	c.run.disturbance, c.last = why, reference{l.plus(count - 1), uint32(v)}
	return nil
}

func (c *Console) setRegister(l location, datum uint64) error {
	v := uint32(datum)
	if l.size == 8 {
		c.cpu.SetReg(isa.Reg(l.address+1), uint32(datum>>32))
	}
	if l.size < 4 {
		whole, _ := c.read(location{l.space, l.address, 4})
		v |= uint32(whole) >> (8 * l.size) << (8 * l.size)
	}
	switch l.space {
	case General:
		c.cpu.SetReg(isa.Reg(l.address), v)
	case status:
		if isa.PSL(v)&isa.PSLMBZ != 0 {
			return fmt.Errorf("%08X sets bits of the PSL that must be zero", v)
		}
		c.cpu.SetPSL(isa.PSL(v))
	default:
		if !c.cpu.SetIPR(sbi.IPR(l.address), v) {
			return fmt.Errorf("processor register %X does not exist, or does not take %08X", l.address, v)
		}
		if sbi.IPR(l.address) == sbi.MAPEN {
			c.run.mappedByHand = v&1 != 0
		}
	}
	return nil
}

// quadClear zeroes the aligned quadword that holds a physical address.
func (c *Console) quadClear(r *request) error {
	if len(r.args) == 0 {
		return incomplete(r.line, "QCLEAR needs an address; QUIT leaves")
	}
	pa, err := c.number(r.args[0].text)
	if err != nil {
		return err
	}
	return c.store(location{Physical, pa &^ 7, 8}, 1, 0)
}
