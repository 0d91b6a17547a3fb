package image

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/formats/tape"
	"github.com/vax11/vax11/internal/printable"
)

// State is a medium's part of a snapshot.
type State struct {
	Digest  Digest // of the host's file
	Stamp   Stamp
	Scratch *disk.Scratch // nil if there are no scratch writes
}

// Digest is a hash of a file's contents. It is the same for any copy, sparse or
// not, and with or without SIMH's trailer or zeros at the end.
type Digest [sha256.Size]byte

// Stamp identifies one version of one file on one host. No program can set a change
// time, so a file that still has its stamp need not be read again.
type Stamp struct {
	Device, Inode uint64
	Size, Changed int64
}

// stampGrain is longer than a tick of the clock that hosts stamp files with.
// A second write within the same tick would leave the stamp as it was.
const stampGrain = 20 * time.Millisecond

// Snapshot flushes the file and records what it holds.
func (m *medium) Snapshot() (State, error) {
	if err := m.Sync(); err != nil {
		return State{}, err
	}
	var s State
	if !m.folder {
		if err := m.host.updateDigest(); err != nil {
			return State{}, printable.About(m.name, err)
		}
		s.Digest, s.Stamp = m.host.digest, m.host.stamp
	}
	if m.hasScratch() {
		s.Scratch = m.scratch.Scratch()
	}
	return s, nil
}

// Aside returns any scratch writes, so that Restore can give them back if the
// file is opened again. A folder is always read afresh.
func (m *medium) Aside() (*State, error) {
	if !m.hasScratch() || m.folder {
		return nil, nil
	}
	s, err := m.Snapshot()
	return &s, err
}

// Restore refuses a file that has changed since s was taken. Scratch writes
// come back as scratch writes, however the medium was opened.
func (m *medium) Restore(s State) error {
	if !m.folder {
		if s.Stamp != (Stamp{}) {
			m.host.digest, m.host.stamp = s.Digest, s.Stamp
		}
		if err := m.host.updateDigest(); err != nil {
			return printable.About(m.name, err)
		}
		if m.host.digest != s.Digest {
			return fmt.Errorf("%s %w", m.name, ErrChanged)
		}
	}
	switch {
	case s.Scratch != nil:
		o, err := m.host.under(s.Scratch)
		if err != nil {
			return printable.About(m.name, err)
		}
		if m.scratch == nil {
			m.opt.notify("%s was saved with scratch writes, so this run's writes to it are scratch too", m.name)
		}
		m.scratch = o
	case m.scratch != nil:
		m.scratch = disk.Over(m.host, m.host.size)
	}
	return nil
}

// under returns the file with a snapshot's scratch writes over it.
func (h *hostFile) under(s *disk.Scratch) (*disk.Memory, error) {
	return s.Over(h, max(h.size, h.capacity, tape.MaxSize))
}

func (h *hostFile) updateDigest() error {
	if h.saved != nil {
		return nil // it came with its digest
	}
	stamp := stampOf(h.file)
	if stamp == h.stamp && stamp != (Stamp{}) {
		return nil
	}
	if age := time.Since(time.Unix(0, stamp.Changed)); age < 0 {
		stamp = Stamp{} // a file server's clock is ahead, so its stamps cannot be trusted
	} else {
		time.Sleep(stampGrain - age)
	}
	digest, err := h.readDigest()
	if err == nil {
		h.digest, h.stamp = digest, stamp
	}
	return err
}

const chunkSize = snapshot.ChunkSize

var zeros [chunkSize]byte

func allZero(p []byte) bool {
	for len(p) > chunkSize && bytes.Equal(p[:chunkSize], zeros[:]) {
		p = p[chunkSize:]
	}
	return bytes.Equal(p, zeros[:min(len(p), chunkSize)])
}

func (h *hostFile) readDigest() (Digest, error) {
	return scan(h, h.size, h.nextData, func(int64, []byte) error { return nil })
}

// scan passes each chunk that is not zeros to visit, and returns the digest. That
// hashes two CRCs of each: it guards against accident, not forgery, and hosts
// compute these CRCs as fast as they can read.
func scan(r io.ReaderAt, size int64, nextData func(int64) int64, visit func(off int64, chunk []byte) error) (Digest, error) {
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	chunk := make([]byte, chunkSize)
	var sums []byte
	for off := int64(0); ; off += chunkSize {
		if off = nextData(off); off >= size {
			return sha256.Sum256(sums), nil
		}
		off -= off % chunkSize
		if _, err := r.ReadAt(chunk, off); err != nil {
			return Digest{}, err
		}
		if !allZero(chunk) {
			if err := visit(off, chunk); err != nil {
				return Digest{}, err
			}
			sums = binary.LittleEndian.AppendUint64(sums, uint64(off))
			sums = binary.LittleEndian.AppendUint32(sums, crc32.Checksum(chunk, castagnoli))
			sums = binary.LittleEndian.AppendUint32(sums, crc32.ChecksumIEEE(chunk))
		}
	}
}
