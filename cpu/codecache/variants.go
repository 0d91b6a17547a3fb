package codecache

import "github.com/vax11/vax11/cpu/micro"

const (
	// maxLinked is how many variants may follow one another from a guard. Any more are found by a table.
	maxLinked = 8
	// maxVariants is how many that table holds for a page: enough for two of each entry mask.
	// After that an instruction is decoded each time.
	maxVariants = 8192
)

// failure is a guard, and the value that made it fail.
type failure struct {
	guard *micro.Op
	seen  uint64 // as wide as the pointer, since a key with no padding is far quicker to hash
}

// Variant returns the variant for a guard that has just failed, if it is too deep to be given a Link.
// Otherwise it returns nil.
func (c *Cache) Variant(guard *micro.Op) *micro.Op {
	p := c.runnable(guard.PC)
	if guard.Depth() < maxLinked || guard.Attr&micro.Alone != 0 || p == nil {
		return nil
	}
	f := failure{guard: guard}
	if guard.Cond == micro.Eql {
		f.seen = uint64(c.s.R[guard.A] & guard.ImmA)
	}
	variant := p.variants[f]
	if variant == nil && len(p.variants) < maxVariants && !c.full() {
		r := micro.Restart(c.s, guard)
		if r.Depth, r.Short = maxLinked, true; p.variants == nil {
			p.variants = map[failure]*micro.Op{}
		}
		variant = c.keep(p, r)
		p.variants[f] = variant
	}
	return variant
}
