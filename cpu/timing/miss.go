package timing

// Miss is a kind of miss, as Stats counts them.
type Miss uint8

// The misses: two of the cache, and three of the translation buffer.
const (
	ReadMiss Miss = iota
	FetchMiss
	DataTranslationMiss
	FetchTranslationMiss
	TableTranslationMiss
	NumMisses
)

// OnMiss has f, unless it is nil, told of each miss and of an address in the instruction that had it.
func (m *Model) OnMiss(f func(Miss, uint32)) { m.onMiss = f }

// missed counts a miss in one of the fields of m.stats.
func (m *Model) missed(count *uint64) {
	if *count++; m.onMiss != nil {
		m.reportMiss(count)
	}
}

func (m *Model) reportMiss(count *uint64) {
	s := &m.stats
	for kind, field := range [NumMisses]*uint64{&s.ReadMisses, &s.FetchMisses, &s.DataTranslationMisses, &s.FetchTranslationMisses, &s.TableTranslationMisses} {
		if field == count {
			m.onMiss(Miss(kind), m.stream.Next-1)
		}
	}
}
