package cpu

import (
	"reflect"
	"testing"

	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// Each loop starts with a stack, at IPL 0. Its variables are at 4000.
const (
	beforeLoop = "movl $0x8000,sp; mtpr $0,$18; brb 1f; .align 2\n1:"
	procedures = `
	.align 2
outer:	.word 0x0FC0
	movl	4(ap),r6; movl $7,r11; pushl r6; calls $1,inner; ret
inner:	.word 0x00C0
	subl2	$40,sp; movc5 $0,(sp),$0,$40,(sp); movl 4(ap),r7; ret`
)

func TestALoopWithNoNetEffectIsIdle(t *testing.T) {
	for name, c := range map[string]struct {
		loop string
		want Stop
	}{
		"calls that share the stack": {"pushl $1; calls $1,outer; pushl $2; calls $1,inner; brb 1b" + procedures, Idle},
		"a lock":                     {"bbssi $0,*$0x4000,1b; tstl *$0x4004; bbsc $0,*$0x4000,1b; halt", Idle},
		"a lock and the IPL":         {"mtpr $31,$18; bbssi $0,*$0x4000,2f\n2: bbcci $0,*$0x4000,3f\n3: mtpr $0,$18; brb 1b", Idle},
		"mostly at IPL 31":           {"mtpr $31,$18; movl $9,r0\n2: sobgtr r0,2b; mtpr $0,$18; brb 1b", Idle},
		"always at IPL 31":           {"mtpr $31,$18; pushl $1; calls $1,outer; brb 1b" + procedures, Finished},
		"a count up and down":        {"incl *$0x4000; bsbb 2f; decl *$0x4000; brb 1b\n2: rsb", Idle},
		"a flag that alternates":     {"xorl2 $1,*$0x4000; brb 1b", Idle},
		"a queue":                    {"movl $0x4000,r1; movl r1,(r1); movl r1,4(r1)\n2: insque 8(r1),(r1); remque *(r1),r0; brb 2b", Idle},
		"a scan of a table":          {"movl $0x4000,r1; movl $200,r0\n2: tstl (r1)+; sobgtr r0,2b; brb 1b", Idle},
		"a register's own value":     {"mtpr $4,$19; brb 1b", Idle},

		"a count in memory":        {"incl *$0x4000; brb 1b", Elapsed},
		"a count in a procedure":   {"pushl $1; calls $1,outer; incl *$0x4001; brb 1b" + procedures, Elapsed},
		"a count beyond the probe": {"movc5 $0,(sp),$1,$600,*$0x4000; movc5 $0,(sp),$0,$600,*$0x4000; incl *$0x5000; brb 1b", Elapsed},
		"a count in a stack's SP":  {"mfpr $3,r0; incl r0; mtpr r0,$3; clrl r0; brb 1b", Elapsed},
		"a rare count":             {"movl $30,r0\n2: sobgtr r0,2b; incl *$0x4000; brb 1b", Elapsed},
	} {
		image := assemble(t, []byte(beforeLoop+c.loop))
		for _, timed := range []bool{false, true} {
			limit := sbi.Second / 4
			if c.want == Idle && !timed {
				limit *= 100 // a long loop takes a while to find
			} else if c.want == Elapsed && timed {
				limit /= 4
			}
			var ends []State
			for _, engine := range []Engine{Portable, Native} {
				ram := mem.NewRAM(programMemory)
				ram.Write(0, image)
				cpu := New(Config{Engine: engine, Eager: true}, sbi.New(), ram)
				t.Cleanup(cpu.Close)
				cpu.SetTimed(timed)
				if got := cpu.Run(limit); got != c.want {
					t.Errorf("%s, timed %v, %v: %v, want %v", name, timed, engine, got, c.want)
				}
				ends = append(ends, cpu.Snapshot())
			}
			if !reflect.DeepEqual(ends[0], ends[1]) {
				t.Errorf("%s, timed %v: the engines end in different states", name, timed)
			}
		}
	}
}

// An idle guest takes a hundred interrupts a second, and must be found idle again soon after each.
func TestAKnownLoopIsFoundAgainAtOnce(t *testing.T) {
	c := bareProcessor(t, assemble(t, []byte(beforeLoop+"pushl $1; calls $1,outer; pushl $2; calls $1,outer; pushl $3; calls $1,inner; brb 1b"+procedures)), false)
	c.Run(sbi.Second)
	event := c.bus.Clock.NewTimer("tick", func() {})
	for i := range sbi.Cycle(50) {
		before := c.Instructions()
		event.After(i * 3)
		if stop := c.Run(c.bus.Clock.Now() + sbi.Second); stop != Idle || c.Instructions()-before > 400 {
			t.Fatalf("%v after %d instructions", stop, c.Instructions()-before)
		}
	}
}

func TestALoopIsFoundSoonAfterLongWork(t *testing.T) {
	c := bareProcessor(t, assemble(t, []byte(beforeLoop+"movl $60000000,r0\n2: sobgtr r0,2b\n3: pushl $1; calls $1,outer; pushl $2; calls $1,inner; brb 3b"+procedures)), false)
	if stop := c.Run(63 * sbi.Second); stop != Idle {
		t.Errorf("%v, three seconds after a minute's work", stop)
	}
}

// A loop that looks idle in the registers must not keep a busy guest on the slow path.
func TestProbesOfABusyLoopAreRare(t *testing.T) {
	c := bareProcessor(t, assemble(t, []byte(beforeLoop+"pushl $1; calls $1,outer; incl *$0x4000; brb 1b"+procedures)), false)
	const steps = 400_000
	probed := 0
	for range steps {
		if c.Step(); c.idle.probing {
			probed++
		}
	}
	if probed == 0 || probed > steps/100 {
		t.Errorf("%d instructions of %d were probed", probed, steps)
	}
}

func TestASnapshotsProbeIsChecked(t *testing.T) {
	c := bareProcessor(t, nil, false)
	for _, probe := range []IdleProbe{{Writes: -1}, {Writes: 1000}, {Writes: 1, Written: [128]Longword{{At: programMemory}}}} {
		state := c.Snapshot()
		state.Timed = &TimedState{Probe: &probe}
		if c.Restore(state) == nil {
			t.Errorf("a probe with %d writes was restored", probe.Writes)
		}
	}
}
