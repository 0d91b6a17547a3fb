package dz11

// regularLooks at equal intervals can only come from the guest's clock.
const regularLooks = 3

// polling works out whether the guest watches carrier. Drivers that ignore it
// still look on their way to setting DTR, so such a look counts only if it is
// one of a regular series.
type polling struct {
	looked, alone bool // in this tick; and DTR was not set afterwards

	age, interval int // ticks since the last look, and between it and the one before
	regular       int // how many intervals in a row have been the same
}

func (p *polling) look() { p.looked, p.alone = true, true }

// CarrierPolled is called at each of the guest's clock ticks, and reports
// whether it has polled carrier since the last.
func (b *Board) CarrierPolled() bool {
	p := &b.polling
	if p.age++; !p.looked {
		return false
	}
	if p.age != p.interval {
		p.regular = 0
	}
	p.looked, p.age, p.interval, p.regular = false, 0, p.age, p.regular+1
	return p.alone || p.regular > regularLooks
}
