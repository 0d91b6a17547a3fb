package sbi

// IPL is an interrupt priority level, 0 to 1F.
type IPL uint8

// Vector is an offset in the system control block.
type Vector uint16

// Line is one source of interrupts, with a fixed level and vector.
type Line struct {
	bus         *Bus
	level       IPL
	vector      Vector
	acknowledge func()
	raised      bool
}

// NewLine adds a source of interrupts. Within a level the lowest vector wins.
// When the processor takes the interrupt the line drops and acknowledge, if
// not nil, is called; it may raise the line again.
func (b *Bus) NewLine(level IPL, vector Vector, acknowledge func()) *Line {
	l := &Line{bus: b, level: level, vector: vector, acknowledge: acknowledge}
	b.lines[level] = append(b.lines[level], l)
	return l
}

// Set raises or withdraws the request.
func (l *Line) Set(raised bool) {
	l.raised = raised
	l.bus.requests &^= 1 << l.level
	if l.bus.highestPriority(l.level) != nil {
		l.bus.requests |= 1 << l.level
	}
}

// Raised reports whether the line is requesting an interrupt.
func (l *Line) Raised() bool { return l.raised }

// Requests returns a bit for each level at which an interrupt is requested.
func (b *Bus) Requests() uint32 { return b.requests }

// Acknowledge takes the interrupt with the highest priority at a level, which must have one.
func (b *Bus) Acknowledge(level IPL) Vector {
	l := b.highestPriority(level)
	l.Set(false)
	if l.acknowledge != nil {
		l.acknowledge()
	}
	return l.vector
}

func (b *Bus) highestPriority(level IPL) *Line {
	var best *Line
	for _, l := range b.lines[level] {
		if l.raised && (best == nil || l.vector < best.vector) {
			best = l
		}
	}
	return best
}
