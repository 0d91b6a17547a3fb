package timing

import (
	"fmt"
	"math/bits"
)

// Config is the sizes of the parts that speed the processor up.
type Config struct {
	Cache             int // bytes, or zero for none
	CacheWays         int
	TranslationBuffer int // entries
	InstructionBuffer int // bytes
	// Seed starts the sequence that chooses what to replace.
	Seed uint64
}

// Standard returns the 11/780's sizes.
func Standard() Config {
	return Config{Cache: 8 << 10, CacheWays: 2, TranslationBuffer: 128, InstructionBuffer: 8}
}

// Check says what is wrong with the sizes, if anything.
func (c Config) Check() error {
	for _, size := range []struct {
		what        string
		n, min, max int
		none        bool
	}{
		{"a cache of %d bytes", c.Cache, 256, 1 << 20, c.Cache == 0},
		{"a cache of %d ways", c.CacheWays, 1, 16, false},
		{"a translation buffer of %d entries", c.TranslationBuffer, 4, 1 << 14, false},
		{"an instruction buffer of %d bytes", c.InstructionBuffer, 4, 64, false},
	} {
		if !size.none && (size.n < size.min || size.n > size.max || bits.OnesCount(uint(size.n)) != 1) {
			return fmt.Errorf(size.what+" is not modelled: it must be a power of two from %d to %d", size.n, size.min, size.max)
		}
	}
	return nil
}
