package cpu

import (
	"bytes"
	"testing"
	"unsafe"

	"github.com/vax11/vax11/cpu/native"
	"github.com/vax11/vax11/cpu/native/hostcode"
	"github.com/vax11/vax11/mem"
)

// strictSystem keeps the rules of arm64 under Linux and macOS on any host. The host itself kills the
// test if a page is written or run without leave. This checks the rest: that none has leave for both,
// and that none has leave to run until every byte written to it has been flushed.
type strictSystem struct {
	hostcode.ThisHost
	t       *testing.T
	memory  []byte
	flushed []byte // what the instruction cache would see
	seals   int
}

func (*strictSystem) Strict() bool { return true }

// PageSize is that of macOS, which is also a whole number of any other host's pages that tests run on.
func (s *strictSystem) PageSize() int { return max(16<<10, s.ThisHost.PageSize()) }

func (s *strictSystem) Map(size int, access hostcode.Access) (_ []byte, err error) {
	if access != hostcode.Write {
		s.t.Errorf("memory is mapped with access %b", access) // macOS allows only this without an entitlement
	}
	s.memory, err = s.ThisHost.Map(size, access)
	s.flushed = make([]byte, size)
	return s.memory, err
}

func (s *strictSystem) offset(part []byte) int {
	return int(uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(&s.memory[0])))
}

func (s *strictSystem) Flush(code []byte) {
	copy(s.flushed[s.offset(code):], code)
	s.ThisHost.Flush(code)
}

func (s *strictSystem) Protect(pages []byte, access hostcode.Access) error {
	switch at := s.offset(pages); {
	case at%s.PageSize() != 0 || access == hostcode.Write|hostcode.Execute:
		s.t.Fatalf("access %b is asked for at %X", access, at)
	case access == hostcode.Execute && !bytes.Equal(pages, s.flushed[at:][:len(pages)]):
		s.t.Fatalf("the pages at %X may run, but have not been flushed", at)
	case access == hostcode.Execute:
		s.seals++
	}
	return s.ThisHost.Protect(pages, access)
}

// There is little room, so code is also thrown away, unjoined and written over.
func TestCodeIsFlushedAndNeverBothWritableAndExecutable(t *testing.T) {
	if !NativeAvailable() {
		t.Skip("this host has no native engine")
	}
	defer func(old hostcode.System) { native.System = old }(native.System)
	cuts, seals := 0, 0
	for seed := range uint64(6) {
		system := &strictSystem{t: t}
		native.System = system
		image := assemble(t, randomProgram(seed))
		var endings []ending
		for _, config := range []Config{{}, {Engine: Native, Hot: 1, NativeLimit: 150_000}} {
			c := testMachine(t, config, mem.NewRAM(programMemory), image)
			runUntil(c, 1_000_000, 1_000_000)
			endings = append(endings, endingOf(c))
			if config.Engine == Native {
				cuts, seals = cuts+c.native.Cuts()-1, seals+system.seals // the first is when the processor starts
			}
		}
		if d := endings[1].differs(endings[0]); d != "" {
			t.Error(d)
		}
	}
	if cuts < 8 || seals < 5000 {
		t.Errorf("code was thrown away only %d times, and sealed %d times", cuts, seals)
	}
}
