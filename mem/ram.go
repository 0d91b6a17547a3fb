// Package mem is main memory and its MS780 controllers.
package mem

import (
	"fmt"

	"github.com/vax11/vax11/sbi"
)

// MaxSize is the most memory that two controllers hold.
const MaxSize = 64 << 20

// Slack is how far past the end of memory the host may read, so that a search
// can take several bytes at a time.
const Slack = 16

// RAM is physical memory from address 0.
type RAM struct {
	bytes    []byte
	watchers []func(pa sbi.Addr, n int)
}

// NewRAM returns size bytes of zeros.
func NewRAM(size int) *RAM { return In(make([]byte, size, size+Slack)) }

// In returns RAM that uses the given memory, which must have Slack readable bytes after it.
func In(memory []byte) *RAM { return &RAM{bytes: memory} }

// Bytes returns memory itself. Only the processor may store into it directly.
func (r *RAM) Bytes() []byte { return r.bytes }

// Size returns the number of bytes of memory.
func (r *RAM) Size() int { return len(r.bytes) }

// Watch has f called after every Write, so that decoded code and the cache can drop what DMA has
// made stale.
func (r *RAM) Watch(f func(pa sbi.Addr, n int)) { r.watchers = append(r.watchers, f) }

// Holds reports whether n bytes from pa all exist.
func (r *RAM) Holds(pa sbi.Addr, n int) bool { return uint64(pa)+uint64(n) <= uint64(len(r.bytes)) }

// Read fills p from pa, or reports that not all of that memory exists.
func (r *RAM) Read(pa sbi.Addr, p []byte) bool {
	if !r.Holds(pa, len(p)) {
		return false
	}
	copy(p, r.bytes[pa:])
	return true
}

// Write stores p at pa on behalf of an adaptor or the console, or reports that
// not all of that memory exists.
func (r *RAM) Write(pa sbi.Addr, p []byte) bool {
	if !r.Holds(pa, len(p)) {
		return false
	}
	copy(r.bytes[pa:], p)
	for _, f := range r.watchers {
		f(pa, len(p))
	}
	return true
}

// FormatSize writes a size of memory as 512K or 8M.
func FormatSize(bytes int) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%dM", bytes>>20)
	}
	return fmt.Sprintf("%dK", bytes>>10)
}
