package timing

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/cpu/mmu"
	"github.com/vax11/vax11/sbi"
)

// State is a model between instructions.
type State struct {
	Cache        []uint32
	Translations [][2]Translation
	Stream       stream
	BusFree      Ticks
	Transfers    []sbi.DMA
	Random       uint64
	Stats        Stats
}

// Snapshot returns the model's state.
func (m *Model) Snapshot() State {
	return State{
		slices.Clone(m.cache.blocks), slices.Clone(m.tb.sets), m.stream,
		m.bus.free, slices.Clone(m.bus.transfers), uint64(m.random), m.Stats(),
	}
}

// Restore returns a model of the same sizes to the state that it had at a time.
func (m *Model) Restore(s State, now sbi.Cycle) error {
	if len(s.Cache) != len(m.cache.blocks) || len(s.Translations) != len(m.tb.sets) {
		return errors.New("the cache or the translation buffer is of another size")
	}
	if !m.possible(&s, now) {
		return errors.New("the timing model's state is out of range")
	}
	m.Empty()
	for i, block := range s.Cache {
		if block != 0 {
			m.cache.blocks[i], m.cache.present[block-1] = block, cached
		}
	}
	copy(m.tb.sets, s.Translations)
	for _, d := range s.Transfers {
		m.Transfer(d)
	}
	m.ClearStats()
	m.stream, m.bus.free, m.random, m.stats = s.Stream, s.BusFree, random(s.Random), s.Stats
	m.run(s.Stream.Frame)
	return nil
}

func (m *Model) possible(s *State, now sbi.Cycle) bool {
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
	return s.BusFree.Cycles() <= soon && at.Arrives <= soon && at.Awaited <= blocks && at.Frame < m.memory && at.Frame&mmu.OffsetMask == 0
}
