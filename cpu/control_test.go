package cpu

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// waiter works for a while and then idles, in a loop of several event points.
const waiter = `
	movl	$700,r0
1:	sobgtr	r0,1b
2:	movl	$3,r1
3:	sobgtr	r1,3b
	brb	2b`

func bareProcessor(t *testing.T, image []byte, timed bool) *CPU {
	ram := mem.NewRAM(programMemory)
	ram.Write(0, image)
	c := New(Config{Engine: Native, Eager: true}, sbi.New(), ram)
	t.Cleanup(c.Close)
	c.SetTimed(timed)
	c.bus.Attach(sbi.IOBase, mmu.PageSize, dial{&c.bus.Clock})
	return c
}

func TestStepsAndSnapshotsLeaveTheIdleSearchAlone(t *testing.T) {
	image := assemble(t, []byte(waiter))
	for _, timed := range []bool{false, true} {
		reference := bareProcessor(t, image, timed)
		if stop := reference.Run(sbi.Second); stop != Finished {
			t.Fatal(stop)
		}
		want, probes := reference.Snapshot(), 0
		for _, short := range []uint64{1, 2, 3, 5, 300} {
			stepped := bareProcessor(t, image, timed)
			for range want.Counts.Instructions - short {
				stepped.Step()
			}
			if stepped.idle.probing {
				probes++
			}
			resumed := bareProcessor(t, image, timed)
			resumed.bus.Clock.Sync(stepped.bus.Clock.Now())
			if err := resumed.Restore(stepped.Snapshot()); err != nil {
				t.Fatal(err)
			}
			for name, c := range map[string]*CPU{"stepped": stepped, "resumed": resumed} {
				if stop := c.Run(sbi.Second); stop != Finished || !reflect.DeepEqual(c.Snapshot(), want) {
					t.Errorf("timed %v, %s with %d to go: %v with %+v, want %+v", timed, name, short, stop, c.idle.IdleState, want.Idle)
				}
			}
		}
		if probes == 0 {
			t.Errorf("timed %v: stepping never ended in a probe", timed)
		}
	}
}

// NetBSD changes PCBB on the kernel's stack.
func TestTimeIsChargedToTheProcessThatUsedIt(t *testing.T) {
	c := bareProcessor(t, assemble(t, []byte(`
	movl	$0x800,sp
	mtpr	$0x1000,$16
	movl	$3000,r0
	bsbb	1f
	mtpr	$0x2000,$16
	movl	$1000,r0
	bsbb	1f
	halt
1:	sobgtr	r0,1b
	rsb`)), true)
	c.SetPSL(isa.PSLIPL)
	c.Run(sbi.Second)
	_, usage := c.Statistics()
	if first, second := usage.Processes[0x1000][isa.Kernel], usage.Processes[0x2000][isa.Kernel]; first < second*29/10 || first > second*31/10 || second == 0 {
		t.Errorf("the first loop is three times as long, but they took %d and %d cycles", first, second)
	}
}

func TestRestoreInPlace(t *testing.T) {
	for seed := range uint64(8) {
		timed := seed&1 != 0
		first := bareProcessor(t, assemble(t, randomProgram(seed)), timed)
		first.Run(100_000)
		state, now, memory := first.Snapshot(), first.bus.Clock.Now(), append([]byte(nil), first.ram.Bytes()...)
		first.Run(200_000)

		// This one has run another program, and stopped at a breakpoint with its user mode diverted.
		used := bareProcessor(t, assemble(t, randomProgram(seed+100)), true)
		used.Run(50_000)
		used.SetBreakpoints([]uint32{used.Reg(isa.PC)})
		used.Run(60_000)
		used.SetBreakpoints(nil)
		used.Intercept(func(u User) bool { u.SystemCall(36); return true }, true)
		used.SetTimed(timed)

		before, damaged := used.Snapshot(), state
		damaged.Timed = &TimedState{Model: before.Timed.Model}
		damaged.Timed.Model.Cache = nil
		if err := used.Restore(damaged); err == nil || !reflect.DeepEqual(used.Snapshot(), before) {
			t.Fatalf("a damaged state gave %v, or changed the processor", err)
		}

		used.bus.Clock.Sync(now)
		copy(used.ram.Bytes(), memory)
		if err := used.Restore(state); err != nil {
			t.Fatal(err)
		}
		used.Run(200_000)
		got := endingOf(used)
		if !timed {
			got.Timed = nil // it keeps its model, which is empty
		}
		if d := got.differs(endingOf(first)); d != "" {
			t.Errorf("program %d: %.2000s", seed, d)
		}
	}
}

func TestNoRequestOutlivesItsInstruction(t *testing.T) {
	for seed := range uint64(6) {
		c := testMachine(t, Config{Engine: Native, Eager: true}, mem.NewRAM(programMemory), assemble(t, randomProgram(seed)))
		c.SetWatchpoints([]Watch{{Address: dataPages, Size: 0x400, Write: true}})
		for i := range 300 {
			stop := c.Run(c.bus.Clock.Now() + 300)
			if c.op != nil || c.leave || c.trap != 0 {
				t.Fatalf("program %d, %v: %+v", seed, stop, c.control)
			}
			if i%10 == 0 {
				c.SetBreakpoints([]uint32{c.Reg(isa.PC)})
			}
		}
	}
}

func TestTheNativeEngineStartsOrSaysWhyNot(t *testing.T) {
	c := bareProcessor(t, nil, false)
	if started := c.Engine() == Native; started != (c.NativeError() == nil) || started != NativeAvailable() {
		t.Errorf("the engine is %v, and the error %v", c.Engine(), c.NativeError())
	}
}

// yielder is a device that stops the processor when it is given 1, as the console does when it is asked to reboot.
type yielder struct {
	dial
	c *CPU
}

func (y yielder) Write(_ uint32, _ sbi.Size, v uint32) bool {
	if v == 1 {
		y.c.Yield()
	}
	return true
}

func TestADeviceThatYieldsStopsTheProcessorAtOnce(t *testing.T) {
	for _, write := range []string{"movl r6,(r3)", "movc5 $4,(sp),$0,$4,(r3)"} {
		image := assemble(t, fmt.Appendf(nil, `
	movl	$0x4000,sp
	movl	$100,r6
1:	movl	$0x20000000,r3
	pushl	r6
	%s
	incl	r7
	sobgtr	r6,1b
	halt`, write))
		for _, config := range []Config{{}, {Engine: Native, Hot: 3}} {
			bus, ram := sbi.New(), mem.NewRAM(programMemory)
			ram.Write(0, image)
			c := newCPU(t, config, bus, ram)
			bus.Attach(sbi.IOBase, mmu.PageSize, yielder{dial{&bus.Clock}, c})
			if stop := c.Run(sbi.Second); stop != Yielded || c.Reg(7) != 99 {
				t.Errorf("%s on %v: %v after %d laps", write, c.Engine(), stop, c.Reg(7))
			}
		}
	}
}

// The first reference misses in the TLB and the second does not, which must make no difference.
func TestAFieldInOneByteSetsOffOnlyThatBytesWatchpoint(t *testing.T) {
	image := assemble(t, []byte("extzv $1,$3,*$0x4001,r0; extzv $1,$3,*$0x4001,r0; halt"))
	for address, want := range map[uint32]int{0x4000: 0, 0x4001: 2} {
		c, hits := bareProcessor(t, image, false), 0
		c.SetWatchpoints([]Watch{{Address: address, Size: 1, Read: true}})
		c.OnWatch(func(WatchHit) { hits++ })
		for c.Run(sbi.Second) == Watchpoint {
			continue
		}
		if hits != want {
			t.Errorf("a watchpoint at %X was hit %d times", address, hits)
		}
	}
}

// newCPU makes the check, which is that generated code ran.
func TestALoopBeforeAHaltIsCompiled(t *testing.T) {
	ram := mem.NewRAM(programMemory)
	ram.Write(0, assemble(t, []byte("movl $1000,r0; 1: incl r1; sobgtr r0,1b; halt")))
	if c := newCPU(t, Config{Engine: Native}, sbi.New(), ram); c.Run(sbi.Second) != Halted || c.Reg(1) != 1000 {
		t.Errorf("%d laps", c.Reg(1))
	}
}
