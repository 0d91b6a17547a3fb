package clock

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/vax11/vax11/cpu/ipr"
	"github.com/vax11/vax11/sbi"
)

// What the kernels write: to start the timer, and on each tick.
const (
	start = overrun | interrupt | enable | transfer | run
	ack   = overrun | interrupt | enable | run
)

// rig stands in for the processor and the host.
type rig struct {
	*Clocks
	bus   *sbi.Bus
	wall  time.Duration
	ticks int
}

func newRig(followHost bool, microseconds uint32) *rig {
	r := &rig{bus: sbi.New()}
	r.Clocks = New(r.bus)
	if followHost {
		r.Follow(func() time.Duration { return r.wall })
	}
	r.WriteIPR(ipr.NICR, -microseconds)
	r.WriteIPR(ipr.ICCS, start)
	r.endMeasurement()
	return r
}

func (r *rig) get(reg ipr.Number) uint32 {
	v, _ := r.ReadIPR(reg)
	return v
}

func (r *rig) pass(d sbi.Cycle) { r.bus.Clock.AdvanceTo(r.bus.Clock.Now() + d) }

// serve is an idle kernel: it takes ticks until none is scheduled before limit.
func (r *rig) serve(limit sbi.Cycle) {
	for {
		if r.line.Raised() {
			r.bus.Acknowledge(level)
			r.pass(20)
			r.WriteIPR(ipr.ICCS, ack)
			r.ticks++
		}
		r.Poll()
		if next := r.bus.Clock.Next(); next < limit {
			r.bus.Clock.AdvanceTo(next)
		} else {
			return
		}
	}
}

// live passes host time in steps, with the kernel running.
func (r *rig) live(d, step time.Duration) {
	for end := r.wall + d; r.wall < end; {
		r.wall += step
		r.serve(sbi.Never)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func TestNoRoundingAccumulatesAt60Hz(t *testing.T) {
	const hour = 3600_000_000 / 16667
	r := newRig(false, 16667)
	r.serve(3600 * sbi.Second)
	want(t, "ticks on cycles", r.ticks, hour)

	r = newRig(true, 16667)
	r.live(time.Hour, 25*time.Millisecond)
	want(t, "ticks on the host's clock", r.ticks, hour)
}

func TestCountAgreesWithTheInterruptBit(t *testing.T) {
	r := newRig(false, 10000)
	want(t, "ICR at the start", int32(r.get(ipr.ICR)), -10000)
	r.bus.Clock.Sync(9999*sbi.Microsecond + 4)
	want(t, "ICR a cycle short", int32(r.get(ipr.ICR)), -1)
	want(t, "ICCS a cycle short", r.get(ipr.ICCS), enable|run)

	// The processor reads registers between the points at which events fire.
	r.bus.Clock.Sync(10003 * sbi.Microsecond)
	peeked, _ := r.PeekIPR(ipr.ICR)
	want(t, "peeked ICR", int32(peeked), -9997)
	want(t, "request after a peek", r.line.Raised(), false)
	want(t, "ICR after overflow", int32(r.get(ipr.ICR)), -9997)
	want(t, "ICCS after overflow", r.get(ipr.ICCS), interrupt|enable|run)
	want(t, "request", r.line.Raised(), true)
}

func TestOverrunOnCycles(t *testing.T) {
	r := newRig(false, 100)
	r.pass(sbi.Second + 30*sbi.Microsecond)
	want(t, "an event while the request stands", r.Scheduled(), false)
	want(t, "ICCS", r.get(ipr.ICCS), overrun|interrupt|enable|run)
	want(t, "ICR", int32(r.get(ipr.ICR)), -70)
	r.WriteIPR(ipr.ICCS, ack)
	want(t, "ICCS when cleared", r.get(ipr.ICCS), enable|run)
	want(t, "request when cleared", r.line.Raised(), false)
}

func TestStopStepAndRestart(t *testing.T) {
	r := newRig(false, 10)
	r.pass(8 * sbi.Microsecond)
	r.WriteIPR(ipr.ICCS, 0)
	r.pass(sbi.Second)
	want(t, "stopped ICR", int32(r.get(ipr.ICR)), -2)
	r.WriteIPR(ipr.ICCS, single)
	want(t, "stepped ICR", int32(r.get(ipr.ICR)), -1)
	r.WriteIPR(ipr.ICCS, single)
	want(t, "ICR after overflow", int32(r.get(ipr.ICR)), -10)
	want(t, "ICCS after overflow", r.get(ipr.ICCS), interrupt)
	want(t, "request while disabled", r.line.Raised(), false)
	r.WriteIPR(ipr.ICCS, enable|run)
	want(t, "request once enabled", r.line.Raised(), true)
	r.pass(3 * sbi.Microsecond)
	want(t, "restarted ICR", int32(r.get(ipr.ICR)), -7)
}

func TestLargestInterval(t *testing.T) {
	r := newRig(false, 0)
	r.pass(1<<32*sbi.Microsecond - 1)
	want(t, "request just before", r.line.Raised(), false)
	r.pass(1)
	want(t, "request", r.line.Raised(), true)
}

func TestTicksAreHeldNotMerged(t *testing.T) {
	r := newRig(true, 10000)
	r.wall = 205 * time.Millisecond
	r.Poll()
	r.pass(sbi.Second) // at a high IPL
	want(t, "ICR while ticks are held", int32(r.get(ipr.ICR)), -1)
	before := r.bus.Clock.Now()
	r.serve(sbi.Never)
	want(t, "ticks", r.ticks, 20)
	want(t, "ICR", int32(r.get(ipr.ICR)), -5000)
	if took := r.bus.Clock.Now() - before; took < 16*10*sbi.Millisecond {
		t.Errorf("20 ticks came in %d cycles, much faster than the hardware's", took)
	}
}

func TestCatchingUpIsBounded(t *testing.T) {
	r := newRig(true, 10000)
	r.wall = 10 * time.Minute
	r.live(time.Second, time.Millisecond)
	if r.ticks < 1900 || r.ticks > 2100 {
		t.Errorf("%d ticks in the first second after a pause, want about 2000", r.ticks)
	}
	r.live(59*time.Second, time.Millisecond)
	want(t, "ticks when caught up", r.ticks, 11*60*100)

	r.wall += 24 * time.Hour
	r.ticks = 0
	r.live(time.Minute, time.Millisecond)
	if r.ticks > 16*60*100+1 {
		t.Errorf("%d ticks after a day's pause, want at most a quarter of an hour's and the minute's own", r.ticks)
	}
	want(t, "TODR", r.get(ipr.TODR), uint32(r.wall/(10*time.Millisecond)))
}

func TestWritingBackALateTimeIsNoChange(t *testing.T) {
	r := newRig(true, 10000)
	var change sbi.Cycle
	r.OnSetTODR = func(c sbi.Cycle) { change = c }
	r.wall = 8 * time.Hour
	r.live(time.Second, time.Millisecond)
	for _, set := range []sbi.Cycle{0, 0, 60 * sbi.Second} {
		r.WriteIPR(ipr.TODR, uint32(sbi.Cycle(r.ticks)+set/todrUnit))
		if change < set-2*todrUnit || change > set+2*todrUnit {
			t.Errorf("moving the guest's time by %d cycles was taken for %d", set, change)
		}
		r.live(time.Second, time.Millisecond)
	}
}

func TestEarlyTicksAreRepaid(t *testing.T) {
	r := newRig(true, 10000)
	r.SetTODR(5000)
	for range 1000 {
		r.Hurry()
		r.serve(sbi.Never)
	}
	want(t, "early ticks", r.ticks, 1000)
	want(t, "TODR as the guest sees it", r.get(ipr.TODR), 6000)

	r.live(100*time.Second, 10*time.Millisecond)
	want(t, "ticks while repaying", r.ticks, 1000+9900)
	r.live(1900*time.Second, 10*time.Millisecond)
	want(t, "ticks when repaid", r.ticks, 2000*100)
}

func TestExtraTicksStandForNoTime(t *testing.T) {
	r := newRig(true, 10000)
	r.SetTODR(5000)
	for range 300 {
		interval, _ := r.ExtraTick()
		want(t, "the time to discount", interval, 10*sbi.Millisecond)
		r.serve(sbi.Never)
	}
	want(t, "extra ticks", r.ticks, 300)
	want(t, "TODR", r.get(ipr.TODR), 5000)
	r.live(10*time.Second, 10*time.Millisecond)
	want(t, "ticks ten seconds later", r.ticks, 300+1000)
}

func TestAProgramThatTimesAClockSeesItCountCycles(t *testing.T) {
	r := newRig(true, 10000)
	r.WriteIPR(ipr.ICCS, transfer|run)
	r.pass(4 * sbi.Millisecond)
	want(t, "ICR, with the host's clock still", int32(r.get(ipr.ICR)), -6000)
	before := r.get(ipr.TODR)
	r.pass(50 * sbi.Millisecond)
	want(t, "TODR's advance", r.get(ipr.TODR)-before, 5)

	r.pass(measurementTime)
	icr := r.get(ipr.ICR)
	r.pass(sbi.Second + 3*sbi.Millisecond)
	want(t, "ICR, once it is only being read", r.get(ipr.ICR), icr)
}

func TestAKernelThatReadsTODREverySecondGainsNoTime(t *testing.T) {
	r := newRig(true, 10000)
	for range 60 {
		r.live(time.Second, 10*time.Millisecond)
		r.get(ipr.TODR)
	}
	want(t, "ticks in a minute", r.ticks, 6000)
}

func TestTODRCountsWhileTheTimerIsStoppedAndWraps(t *testing.T) {
	r := newRig(false, 10000)
	r.Reset()
	r.WriteIPR(ipr.TODR, 0xFFFFFFFE)
	r.pass(59 * sbi.Millisecond)
	want(t, "TODR", r.get(ipr.TODR), 3)
}

func TestChangingTheTimeBaseKeepsTheRegisters(t *testing.T) {
	r := newRig(true, 10000)
	r.live(1234*time.Millisecond, time.Millisecond)
	r.Follow(nil)
	want(t, "ICR", int32(r.get(ipr.ICR)), -6000)
	want(t, "TODR", r.get(ipr.TODR), 123)

	bus := sbi.New()
	resumed := &rig{Clocks: New(bus), bus: bus, wall: time.Hour}
	resumed.Follow(func() time.Duration { return resumed.wall })
	if err := bus.Restore(r.bus.Snapshot()); err != nil {
		t.Fatal(err)
	}
	if err := resumed.Restore(r.Snapshot()); err != nil {
		t.Fatal(err)
	}
	resumed.live(5*time.Millisecond, time.Millisecond)
	want(t, "ticks before the first is due", resumed.ticks, 0)
	resumed.live(time.Millisecond, time.Millisecond)
	want(t, "ticks when it is", resumed.ticks, 1)
	want(t, "resumed TODR", resumed.get(ipr.TODR), 124)
}

// FuzzRegisters checks that no traffic makes a peek differ from the read after
// it, leaves a request with no cause, or gives a state that Restore refuses.
func FuzzRegisters(f *testing.F) {
	f.Add([]byte{1, 0xF0, 0xFF, 0xFF, 0xFF, 0, 0xD1, 0, 0, 0x80, 4, 200, 0, 0, 0, 6, 1, 0, 0, 0, 5, 0, 0, 1, 0, 7, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, ops []byte) {
		r := newRig(false, 10000)
		for ; len(ops) >= 5; ops = ops[5:] {
			v := binary.LittleEndian.Uint32(ops[1:])
			switch op := ops[0] % 9; op {
			case 4:
				r.pass(sbi.Cycle(v))
			case 5:
				r.wall += time.Duration(v) * time.Microsecond
				r.Poll()
			case 6:
				r.Follow([]func() time.Duration{nil, func() time.Duration { return r.wall }}[v&1])
			case 7:
				if r.line.Raised() {
					r.bus.Acknowledge(level)
				}
			case 8:
				if v&1 == 0 {
					r.Hurry()
				} else {
					r.ExtraTick()
				}
			default:
				r.WriteIPR(ipr.ICCS+ipr.Number(op), v)
			}
			reg := ipr.ICCS + ipr.Number(ops[0]>>6)
			peeked, _ := r.PeekIPR(reg)
			want(t, "peek", peeked, r.get(reg))
			if r.line.Raised() && !r.requesting() {
				t.Fatalf("a request stands with ICCS %08X", r.iccs)
			}
			if err := r.Restore(r.Snapshot()); err != nil {
				t.Fatal(err)
			}
		}
	})
}
