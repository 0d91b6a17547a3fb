package dz11

// More than regularReads reads of carrier at equal intervals can only come from the guest's clock.
const regularReads = 3

// polling works out whether the guest watches carrier, which tells the host whether it will notice
// a hang-up. Drivers that ignore carrier still read it just before they set DTR, so a read that is
// followed by that counts only if it is one of a regular series.
type polling struct {
	read  bool // carrier has been read in this tick
	alone bool // DTR has not been written since that read

	age, interval int // ticks since the last read, and between the last two
	regular       int // how many intervals in a row have been the same
}

func (p *polling) noteRead() { p.read, p.alone = true, true }

// CarrierPolled is called at each of the guest's clock ticks, and reports
// whether it has polled carrier since the last.
func (b *Board) CarrierPolled() bool {
	p := &b.polling
	if p.age++; !p.read {
		return false
	}
	if p.age != p.interval {
		p.regular = 0
	}
	p.read, p.age, p.interval, p.regular = false, 0, p.age, p.regular+1
	return p.alone || p.regular > regularReads
}
