package timing

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// State is a model between instructions.
type State struct {
	Config       Config
	Cache        []uint32
	Translations [][2]Translation
	Stream       stream
	BusFree      Ticks
	Transfers    []sbi.DMA
	Random       uint64
	Stats        Stats
}

// stream is where the instruction buffer has got to.
type stream struct {
	Next  uint32 // the address after the last instruction
	Frame uint32 // the page that is being run
}

// Snapshot returns the model's state.
func (m *Model) Snapshot() State {
	return State{
		m.config, slices.Clone(m.cache.blocks), slices.Clone(m.tb.sets), stream{m.next, m.cache.frame(m.code)},
		m.bus.free, m.bus.snapshot(), uint64(m.random), m.Stats(),
	}
}

// Restore returns a model to the state that it had at a time. If that was of
// other sizes, only the statistics carry over.
func (m *Model) Restore(s State, now sbi.Cycle) error {
	if s.Config == m.config && !m.valid(&s, now) {
		return errors.New("the timing model's state is out of range")
	}
	m.Empty()
	m.random = random(m.config.Seed)
	if s.Config == m.config {
		m.refill(&s)
	}
	m.ClearStats()
	m.stats = s.Stats
	return nil
}

func (m *Model) refill(s *State) {
	for i, block := range s.Cache {
		if block != 0 {
			m.cache.put(&m.cache.blocks[i], block-1)
		}
	}
	copy(m.tb.sets, s.Translations)
	for _, d := range s.Transfers {
		m.Transfer(d)
	}
	m.next, m.code = s.Stream.Next, m.cache.row(s.Stream.Frame)
	m.bus.free, m.random = s.BusFree, random(s.Random)
}

func (m *Model) valid(s *State, now sbi.Cycle) bool {
	if len(s.Cache) != len(m.cache.blocks) || len(s.Translations) != len(m.tb.sets) {
		return false
	}
	soon, blocks := now+sbi.Millisecond, m.memory>>blockShift
	for i, block := range s.Cache {
		if block > blocks || block != 0 && (block-1)%m.cache.sets != uint32(i)/m.cache.ways {
			return false
		}
	}
	for _, set := range s.Translations {
		if (set[0].Offset|set[1].Offset)&mmu.OffsetMask != 0 {
			return false
		}
	}
	at := s.Stream
	return s.BusFree.Cycles() <= soon && at.Frame < m.memory && at.Frame&mmu.OffsetMask == 0
}
