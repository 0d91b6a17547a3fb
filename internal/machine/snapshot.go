package machine

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/vax11/vax11/devices/rp"
	"github.com/vax11/vax11/internal/image"
	"github.com/vax11/vax11/mem"
	"github.com/vax11/vax11/sbi"
)

// A snapshot is image.SnapshotMagic, the format's version, a stream of gobs,
// and a CRC-32 of everything before it. First comes the layout, from which the
// machine is wired again, and then its parts' states.
const (
	// snapshotVersion must change when a State keeps its shape and changes its meaning.
	snapshotVersion uint32 = 1
	// maxSnapshot allows for the most memory and a few disks full of scratch writes.
	maxSnapshot = 1 << 30
)

// part is one of the states in a snapshot.
type part struct {
	name string
	// capture takes the state as it is now, and returns what will write it.
	capture func() func(*gob.Encoder) error
	restore func(*gob.Decoder) error
}

func stateful[State any](name string, p interface {
	Snapshot() State
	Restore(State) error
}) part {
	return part{
		name,
		func() func(*gob.Encoder) error {
			state := p.Snapshot()
			return func(e *gob.Encoder) error {
				if err := encode(e, state); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				return nil
			}
		},
		func(d *gob.Decoder) error {
			s, err := decode[State](d)
			if err != nil {
				return err
			}
			return p.Restore(s)
		},
	}
}

// parts lists the states in the order in which they must be restored: the bus
// puts back every event and interrupt, and what follows it needs its time.
func (m *machine) parts() []part {
	parts := []part{stateful("memory", pages{m.ram}), stateful("memory controllers", m.memory)}
	for _, u := range m.units {
		if d, ok := u.mechanism.(*rp.Drive); ok {
			parts = append(parts, stateful(u.name.String(), d))
		}
	}
	parts = append(parts, stateful("TM03", m.formatter))
	for _, slot := range slices.Sorted(maps.Keys(m.massbus)) {
		parts = append(parts, stateful(fmt.Sprintf("MASSBUS at TR%d", slot), m.massbus[slot]))
	}
	if m.uda != nil {
		parts = append(parts, stateful("UDA50", m.uda))
	}
	if m.ts != nil {
		parts = append(parts, stateful("TS11", m.ts))
	}
	return append(parts,
		stateful("DZ11", m.lines),
		stateful("UNIBUS", m.unibus),
		stateful("SBI", m.bus),
		stateful("clocks", m.clocks),
		stateful("processor", m.cpu),
		stateful("console", m.console),
	)
}

// Save implements console.Machine.
func (m *machine) Save(file string, replace bool) error { return m.save(file, replace, m.capture()) }

// captured is the state of every part, at one moment.
type captured []func(*gob.Encoder) error

func (m *machine) capture() (states captured) {
	for _, p := range m.parts() {
		states = append(states, p.capture())
	}
	return states
}

func (m *machine) save(file string, replace bool, states captured) error {
	if err := m.checkOutput(file, isSnapshot); err != nil {
		return err
	}
	layout, err := m.layout(file)
	if err != nil {
		return err
	}
	err = image.Create(file, replace, func(f *os.File) error { return writeSnapshot(f, layout, states) })
	m.frozen = m.frozen || err == nil
	return err
}

func writeSnapshot(w io.Writer, layout *layout, states captured) error {
	data := bytes.NewBuffer(binary.LittleEndian.AppendUint32([]byte(image.SnapshotMagic), snapshotVersion))
	encoder := gob.NewEncoder(data)
	if err := encode(encoder, *layout); err != nil {
		return err
	}
	for _, write := range states {
		if err := write(encoder); err != nil {
			return err
		}
	}
	if data.Len()+crc32.Size > maxSnapshot {
		return fmt.Errorf("the scratch writes make the snapshot larger than the limit of %v", Size(maxSnapshot))
	}
	_, err := w.Write(withChecksum(data.Bytes()))
	return err
}

func withChecksum(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func (m *machine) buildFromSnapshot() error {
	file := m.config.Snapshot
	if err := m.config.checkForResuming(); err != nil {
		return err
	}
	if info, err := os.Stat(file); err == nil && info.Size() > maxSnapshot {
		return fmt.Errorf("%s is larger than a snapshot's limit of %v", file, Size(maxSnapshot))
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := m.readSnapshot(data); err != nil {
		return fmt.Errorf("cannot resume %s: %w", file, err)
	}
	return nil
}

func (m *machine) readSnapshot(data []byte) error {
	body, err := snapshotBody(data)
	if err != nil {
		return err
	}
	decoder := gob.NewDecoder(bytes.NewReader(body))
	layout, err := decode[layout](decoder)
	if err != nil {
		return err
	}
	if err := m.adopt(&layout); err != nil {
		return err
	}
	if err := m.wire(); err != nil {
		return err
	}
	for _, p := range m.parts() {
		if err := p.restore(decoder); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	m.drives.seen = nil // what the drives' own counts have become is no work of theirs
	m.meterDrives()
	m.frozen = true
	m.keptHostTime = false // the guest's date carries on from when it was saved
	return nil
}

// snapshotBody checks a snapshot's frame and returns what is inside it.
func snapshotBody(data []byte) ([]byte, error) {
	const versionSize = 4
	rest, ok := bytes.CutPrefix(data, []byte(image.SnapshotMagic))
	if !ok {
		return nil, errors.New("it is not a snapshot, or must be unpacked first")
	}
	if len(rest) < versionSize+crc32.Size {
		return nil, errors.New("it has been cut short")
	}
	if version := binary.LittleEndian.Uint32(rest); version != snapshotVersion {
		return nil, fmt.Errorf("its format is version %d, and this program reads version %d", version, snapshotVersion)
	}
	end := len(data) - crc32.Size
	if crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errors.New("its checksum is wrong: it is damaged or has been cut short")
	}
	return rest[versionSize : len(rest)-crc32.Size], nil
}

// pages is memory as a snapshot keeps it: only the pieces that are not zeros.
type pages struct{ ram *mem.RAM }

type piece struct {
	At   sbi.Addr
	Data []byte
}

const pieceSize = 4096

func (p pages) Snapshot() (pieces []piece) {
	var zeros [pieceSize]byte
	var at sbi.Addr
	for data := range slices.Chunk(p.ram.Bytes(), pieceSize) {
		if !bytes.Equal(data, zeros[:]) {
			pieces = append(pieces, piece{at, bytes.Clone(data)})
		}
		at += pieceSize
	}
	return pieces
}

func (p pages) Restore(pieces []piece) error {
	for _, piece := range pieces {
		if !p.ram.Write(piece.At, piece.Data) {
			return fmt.Errorf("there is none at %08X", uint32(piece.At))
		}
	}
	return nil
}
