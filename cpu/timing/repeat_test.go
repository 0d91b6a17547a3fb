package timing_test

import (
	"bytes"
	"encoding/gob"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/vax11/vax11/cpu"
	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/sbi"
)

// busy does all that makes the processor start an instruction again or decode it
// afresh, under a clock whose handler notes where it struck.
const busy = `
	movl	$tick+1,*$scb+0xc0
	movl	$absent,*$scb+0x24
	movl	$change,*$scb+0x40
	mtpr	$0x9800,$4
	movl	$0xa4100001+15,*$usertable+4*0x3f0	# a page of device registers
	mtpr	$-1201,$25
	mtpr	$0x51,$24
	movl	$150,r11
	movl	$data,r10
turn:	bicl3	$~3,r11,r0
	subl2	r0,sp			# guards on the stack's alignment and on masks
	bicl3	$~7,r11,r1
	pushl	(r10)+
	movl	table[r1],r1
	calls	$1,(r1)
	addl2	r0,sp
	bicl3	$~63,r11,r1
	pushr	r1
	extzv	r1,r0,1(r10),r2
	insv	r11,r1,$20,*$data+0x1ff
	divl3	$3,(r10),r2
	bicl3	$~63,r11,r1
	popr	r1
	addl3	(r10),*$0x7e000,*$data+0x300	# the second of three references is to a device
	movb	r11,patch+1		# code that changes
	bicb2	$0xc0,patch+1
patch:	movl	$0,r2
	bicl2	$0x80000000,*$usertable+4*0x102
	mtpr	$0x20400,$58
	movc3	$3000,(r10),*$0x20001	# a long instruction that faults half way
	chmk	$1
	blbs	r11,1f
	movl	ticks,r2		# an idle loop
2:	cmpl	ticks,r2
	beql	2b
1:	movb	r11,straddle+5
	brw	straddle
back:	decl	r11
	jneq	turn
	halt

	.align	2
tick:	mtpr	$0xc1,$24
	incl	ticks
	mull2	$31,*$data+0x8000
	addl2	(sp),*$data+0x8000
	rei
	.align	2
absent:	bisl2	$0x80000000,*$usertable+4*0x102
	addl2	$8,sp
	rei
	.align	2
change:	tstl	(sp)+
	rei
table:	.long	f0,f1,f2,f3,f0,f2,f3,f1
f0:	.word	0
	ret
f1:	.word	0x0c0
	ret
f2:	.word	0x804
	mull3	4(ap),r11,r2
	ret
f3:	.word	0xffc
	ret
	.align	9
	.space	0x1fd
straddle: addl3	$0x12345678,(r10),r2	# its last bytes are in the next page, and change
	brw	back
	.align	9
ticks:	.long	0`

// outcome is all that a run leaves.
type outcome struct {
	Time      sbi.Cycle
	Registers [16]uint32
	Memory    uint32
	Stats     timing.Stats
	Usage     cpu.Usage
}

// finish runs until a halt or a time. Between slices of any length it calls
// meddle, which may go on with another rig.
func (r *rig) finish(limit sbi.Cycle, slice func() sbi.Cycle, meddle func(*rig) *rig) (o outcome) {
	for stop := cpu.Elapsed; stop != cpu.Halted && (stop != cpu.Elapsed || r.bus.Clock.Now() < limit); {
		switch stop = r.Run(min(r.bus.Clock.Now()+slice(), limit)); {
		case stop == cpu.Idle || stop == cpu.Finished:
			r.Skip(min(r.bus.Clock.Next(), limit))
			if r.bus.Clock.Now() >= limit {
				stop = cpu.Halted
			}
		case stop != cpu.Halted && meddle != nil:
			r = meddle(r)
		}
	}
	o = outcome{Time: r.bus.Clock.Now(), Registers: r.Snapshot().R, Memory: crc32.ChecksumIEEE(r.ram.Bytes())}
	o.Stats, o.Usage = r.Statistics()
	return o
}

func whole() sbi.Cycle { return sbi.Second }

func upTo(n int64) func() sbi.Cycle {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	return func() sbi.Cycle { return sbi.Cycle(1 + random.Int64N(n)) }
}

// resumed returns another rig in r's state.
func (r *rig) resumed() *rig {
	var file bytes.Buffer
	var state cpu.State
	if err := gob.NewEncoder(&file).Encode(r.Snapshot()); err != nil {
		r.t.Fatal(err)
	}
	if err := gob.NewDecoder(&file).Decode(&state); err != nil {
		r.t.Fatal(err)
	}
	next := emptyRig(r.t, r.config)
	next.program = r.program
	next.ram.Write(0, r.ram.Bytes())
	for _, err := range []error{next.bus.Restore(r.bus.Snapshot()), next.clocks.Restore(r.clocks.Snapshot()), next.Restore(state)} {
		if err != nil {
			r.t.Fatal(err)
		}
	}
	return next
}

func (r *rig) breakEverywhere() {
	var addresses []uint32
	for _, span := range r.program.Spans {
		addresses = append(addresses, span.Addr)
	}
	r.SetBreakpoints(addresses)
}

func TestNothingButTheProgramChangesACycle(t *testing.T) {
	const limit = 10 * sbi.Second
	want := newRig(t, standard, busy).finish(limit, whole, nil)
	if s := want.Stats; want.Time >= limit || s.Interrupts < 100 || s.Exceptions != 150 || s.RegisterReferences != 150 || want.Usage.Idle == 0 {
		t.Fatalf("the program did not do its work: %+v", want)
	}
	if got := want.Usage.Busy() + want.Usage.Idle; got != want.Time {
		t.Errorf("%d cycles are accounted for, of %d", got, want.Time)
	}

	cramped := standard
	cramped.CodeLimit = 1
	var sampled sbi.Cycle
	stops := 0
	for name, c := range map[string]struct {
		config  cpu.Config
		prepare func(*rig)
		slice   func() sbi.Cycle
		meddle  func(*rig) *rig
	}{
		"short slices":      {standard, nil, upTo(40), nil},
		"no room for code":  {cramped, nil, whole, nil},
		"code is forgotten": {standard, nil, upTo(3000), func(r *rig) *rig { r.SetBreakpoints(nil); return r }},
		"breakpoints":       {standard, (*rig).breakEverywhere, whole, nil},
		"watchpoints": {standard, func(r *rig) {
			r.SetWatchpoints([]cpu.Watch{{Address: stack - 0x1000, Size: 0x30000, Read: true, Write: true}})
		}, whole, nil},
		"a tracer": {standard, func(r *rig) { r.SetTracer(func(uint32) {}) }, whole, nil},
		"a profile": {standard, func(r *rig) {
			r.SetSampler(101, func(_ uint32, cycles sbi.Cycle) { sampled += cycles })
		}, whole, nil},
		"steps": {standard, nil, upTo(2000), func(r *rig) *rig {
			if turn, _ := r.program.Lookup("turn"); r.Reg(isa.PC) >= turn && r.Reg(isa.PC) < turn+80 {
				r.Step()
			}
			return r
		}},
		"snapshots": {standard, nil, upTo(60000), (*rig).resumed},
		"snapshots at breakpoints": {standard, (*rig).breakEverywhere, whole, func(r *rig) *rig {
			if stops++; stops%199 == 0 {
				r = r.resumed()
				r.breakEverywhere()
			}
			return r
		}},
	} {
		r := newRig(t, c.config, busy)
		if c.prepare != nil {
			c.prepare(r)
		}
		if got := r.finish(limit, c.slice, c.meddle); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: ended at cycle %d after %d instructions, not %d after %d",
				name, got.Time, got.Stats.Instructions, want.Time, want.Stats.Instructions)
		}
	}
	if lost := want.Usage.Busy() - sampled; lost < 0 || lost > 101 {
		t.Errorf("samples stand for %d cycles of %d", sampled, want.Usage.Busy())
	}
}

func TestSwitchingModesCountsOnlyModelledTime(t *testing.T) {
	r := newRig(t, standard, "1: movl $1000,r0\n2: sobgtr r0,2b\nhalt\nbrb 1b")
	r.toHalt()
	before, _ := r.Statistics()
	r.SetTimed(false)
	r.Run(sbi.Never)
	r.SetTimed(true)
	r.Run(sbi.Never)
	after, usage := r.Statistics()
	if before.Instructions != 1002 || after.Instructions != 2005 || r.Instructions() != 3008 || usage.Busy() != r.bus.Clock.Now()-5*1003 {
		t.Errorf("%d and then %d instructions of %d, in %d cycles of %d",
			before.Instructions, after.Instructions, r.Instructions(), usage.Busy(), r.bus.Clock.Now())
	}
}

func TestImpossibleStatesAreRefused(t *testing.T) {
	r := newRig(t, standard, busy)
	r.Run(10000)
	for name, damage := range map[string]func(*timing.State){
		"a smaller cache":             func(s *timing.State) { s.Cache = s.Cache[1:] },
		"a block beyond memory":       func(s *timing.State) { s.Cache[0] = memorySize + 1 },
		"a block in the wrong set":    func(s *timing.State) { s.Cache[0] = 2 },
		"part of a page":              func(s *timing.State) { s.Translations[0][0].Offset = 8 },
		"code beyond memory":          func(s *timing.State) { s.Stream.Frame = memorySize },
		"a bus that is busy for ever": func(s *timing.State) { s.BusFree = 1 << 60 },
	} {
		state := r.Snapshot()
		damage(&state.Timed.Model)
		if r.resumed().Restore(state) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

// FuzzAnyCodeTakesTheSameTime runs bytes as a program in which every fault goes
// on to the next byte, once plainly and once with everything in its way.
func FuzzAnyCodeTakesTheSameTime(f *testing.F) {
	const prologue = `
		movl	$scb,r0
	1:	movl	$skip,(r0)+
		cmpl	r0,$scb+0x100
		blss	1b
		movl	$data,r6
		movl	$data+0x7f1,r7
		jmp	code
		.align	2
	skip:	mtpr	$0,$18
		movl	$0x9000,sp
		incl	next
		jmp	*next
	next:	.long	code
		.align	9
		.space	0x1f0
	code:`
	random := rand.New(rand.NewPCG(7, 80))
	for range 20 {
		code := make([]byte, 300)
		for i := range code {
			code[i] = []byte{byte(random.Uint32()), byte(random.Uint32()), 0x56, 0x66, 0x87, 3}[random.IntN(6)]
		}
		f.Add(code, uint16(random.Uint32()))
	}
	f.Fuzz(func(t *testing.T, code []byte, sizes uint16) {
		config := cpu.Config{Accelerator: sizes&1 == 0, Timing: timing.Config{
			Cache: 256 << (sizes >> 1 & 7) &^ 512, CacheWays: 1 << (sizes >> 4 & 3),
			TranslationBuffer: 4 << (sizes >> 6 & 7), InstructionBuffer: 4 << (sizes >> 9 % 5),
		}}
		run := func(hindered bool) outcome {
			r := newRig(t, config, prologue)
			start, _ := r.program.Lookup("code")
			r.ram.Write(sbi.Addr(start), code[:min(len(code), 4096)])
			if !hindered {
				return r.finish(20000, whole, nil)
			}
			r.SetTracer(func(uint32) {})
			return r.finish(20000, upTo(300), func(r *rig) *rig { r.SetBreakpoints(nil); return r })
		}
		if plain, hindered := run(false), run(true); !reflect.DeepEqual(plain, hindered) {
			t.Errorf("ended at cycle %d with %X, and at %d with %X", plain.Time, plain.Registers, hindered.Time, hindered.Registers)
		}
	})
}
