package uba

import "github.com/vax11/vax11/sbi"

// Level is a bus request level.
type Level uint8

// The bus request levels.
const (
	BR4 Level = 4 + iota
	BR5
	BR6
	BR7

	numLevels = 4

	// ownLevel is where a jumper puts the adaptor's own interrupt.
	ownLevel = BR5
)

// IPL returns the level at which the adaptor passes a request on.
func (l Level) IPL() sbi.IPL { return 0x10 + sbi.IPL(l) }

// Vector is a UNIBUS device's interrupt vector.
type Vector uint16

// vectorAdaptor in a BRRVR says that the adaptor itself wants service.
const vectorAdaptor = 1 << 31

// Request is one of a device's interrupts.
type Request struct {
	adaptor *Adaptor
	level   Level
	s       RequestState
}

// RequestState is what can change in a Request.
type RequestState struct {
	Vector Vector
	Raised bool
	// Level and FirstVector are what it was made with, by which a snapshot knows it.
	// Level is 0 in the oldest snapshots, which go by the order alone.
	Level       Level
	FirstVector Vector
}

// NewRequest adds a source of interrupts. Within a level, the one that was added first is nearest
// to the adaptor and has priority. A request drops when it is granted.
func (a *Adaptor) NewRequest(level Level, vector Vector) *Request {
	r := &Request{a, level, RequestState{vector, false, level, vector}}
	a.requests = append(a.requests, r)
	return r
}

// SetVector is for a device whose vector is programmed.
func (r *Request) SetVector(v Vector) { r.s.Vector = v }

// Set raises or withdraws the request.
func (r *Request) Set(raised bool) {
	if r.s.Raised != raised {
		r.s.Raised = raised
		r.adaptor.update(r.level)
	}
}

// nextRequest returns the request that a grant at level would reach, or nil.
func (a *Adaptor) nextRequest(level Level) *Request {
	const enables = controlRequestIE | controlFieldSwitch
	if a.r.Control&enables != enables {
		return nil
	}
	for _, r := range a.requests {
		if r.s.Raised && r.level == level {
			return r
		}
	}
	return nil
}

// wantsService reports whether the adaptor has a reason of its own to interrupt.
func (a *Adaptor) wantsService(level Level) bool {
	r := &a.r
	return level == ownLevel &&
		(r.Control&controlToUnibusIE != 0 && r.Status&statusToUnibus != 0 ||
			r.Control&controlFromUnibusIE != 0 && r.Status&statusFromUnibus != 0 ||
			r.Control&controlConfigIE != 0 && r.Config&configEvents != 0)
}

// vector returns the contents of a level's receive vector register (BRRVR), which is zero if there
// is no request.
func (a *Adaptor) vector(level Level) uint32 {
	var v uint32
	if r := a.nextRequest(level); r != nil {
		v = uint32(r.s.Vector)
	}
	if a.wantsService(level) {
		v |= vectorAdaptor
	}
	return v
}

func (a *Adaptor) grant(level Level) {
	if r := a.nextRequest(level); r != nil {
		r.Set(false)
	}
}

func (a *Adaptor) update(level Level) {
	asking := a.nextRequest(level) != nil || a.wantsService(level)
	a.lines[level-BR4].Set(asking && a.r.Diagnostic&diagnosticNoInterrupt == 0)
}

func (a *Adaptor) updateAll() {
	for level := BR4; level <= BR7; level++ {
		a.update(level)
	}
}
