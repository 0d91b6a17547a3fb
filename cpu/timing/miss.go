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

func (m *Model) report(kind Miss) {
	if m.onMiss != nil {
		m.onMiss(kind, m.next-1)
	}
}
