package profile

import (
	pprof "github.com/google/pprof/profile"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/cpu/timing"
	"github.com/vax11/vax11/debug"
)

// Misses are not sampled: each is charged to its instruction. That happens in the middle of
// the instruction, and too often to follow the stack, so these samples have no callers.

// missKinds says which value each kind of miss adds to, and gives its label.
var missKinds = [timing.NumMisses]struct {
	value int
	label string
}{
	timing.ReadMiss:             {cacheMisses, "data"},
	timing.FetchMiss:            {cacheMisses, "instruction"},
	timing.DataTranslationMiss:  {translationMisses, "data"},
	timing.FetchTranslationMiss: {translationMisses, "instruction"},
	timing.TableTranslationMiss: {translationMisses, "table"},
}

// A site is an instruction. In process space it has the code around it, since
// another program may have other code at that address.
type site struct {
	pc   uint32
	mode isa.AccessMode
	code [debug.SampleSize]byte
}

// recentSite remembers a site's samples, which are slow to find.
type recentSite struct {
	site
	samples [timing.NumMisses]*pprof.Sample
}

const recentSites = 1 << 16

func (r *Recorder) miss(kind timing.Miss, pc uint32) {
	if r.debugger.InPast() {
		return // it has been counted
	}
	s := site{pc: pc, mode: r.cpu.PSL().Current()}
	if pc < mmu.SystemBase {
		r.debugger.Read(pc&^(debug.SampleSize-1), r.code[:])
		s.code = r.code
	}
	recent := &r.recent[(pc^pc>>16)%recentSites]
	if recent.site != s {
		*recent = recentSite{site: s}
	}
	if recent.samples[kind] == nil {
		frame := debug.Frame{PC: pc, Mode: s.mode}
		if pc < mmu.SystemBase && r.debugger.Live() { // the microcode of an exception has already changed the mode
			frame.Mode = isa.User
		}
		r.frames = append(r.frames[:0], frame)
		recent.samples[kind] = r.sampleOfFrames(missKinds[kind].label)
	}
	recent.samples[kind].Value[missKinds[kind].value]++
}

// followPrograms forgets the recent sites if their names may have changed.
func (r *Recorder) followPrograms() {
	programs := r.debugger.Symbols.Programs()
	same := len(programs) == len(r.programs)
	for i := 0; same && i < len(programs); i++ {
		same = programs[i].File == r.programs[i].File
	}
	if !same {
		r.programs = programs
		clear(r.recent)
	}
}
