package randomtest

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/vax11/vax11/cpu/isa"
	"github.com/vax11/vax11/internal/testkit/guesttest"
)

var record = flag.Bool("record", false, "run Open SIMH, which $SIMH names, and record its results again")

// The README beside the recordings describes their format.
const (
	recordings      = "../../testdata/simh/batch%d.txt.gz"
	recordedBatches = 10
)

// relativeTo makes zero the registers that a trial left alone, so that they compress. Doing it again undoes it.
func (o outcome) relativeTo(t *trial) outcome {
	for i, v := range t.regs {
		o.regs[i] ^= v
	}
	for i, v := range t.stacks {
		o.stacks[i] ^= v
	}
	return o
}

func (o *outcome) longs() []*uint32 {
	longs := []*uint32{&o.vector, &o.parameters[0], &o.parameters[1], &o.pc, (*uint32)(&o.psl), &o.astlvl, &o.sisr}
	for i := range o.regs {
		longs = append(longs, &o.regs[i])
	}
	for i := range o.stacks {
		longs = append(longs, &o.stacks[i])
	}
	return longs
}

func (o outcome) encode(t *trial) (data []byte) {
	o = o.relativeTo(t)
	for _, l := range o.longs() {
		data = appendLongs(data, *l)
	}
	return append(data, o.changes...)
}

func decodeOutcome(t *trial, data []byte) (o outcome) {
	for _, l := range o.longs() {
		*l, data = binary.LittleEndian.Uint32(data), data[4:]
	}
	o.changes = string(data)
	return o.relativeTo(t)
}

func (o outcome) checksum(t *trial) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(o.encode(t)))
}

func (b *batch) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(driver{memory: make([]byte, trialsAt)}.image(b)))
}

// recordBatch runs the peer. Our own results decide only which of its outcomes are written out in full.
func recordBatch(t *testing.T, d driver, seed uint64) {
	b := generate(seed)
	untrace(t, d, b)
	theirs, ours := runPeer(t, d, b), runOurs(t, portable, d, b, 0).outcomes
	text := fmt.Appendln(nil, b.digest())
	for i, trial := range b.trials {
		traced := "-"
		if trial.psl&isa.PSLT != 0 {
			traced = "T"
		}
		text = fmt.Appendf(text, "%s %s", traced, theirs[i].checksum(trial))
		if ours[i] != theirs[i] {
			text = fmt.Appendf(text, " %x", theirs[i].encode(trial))
		}
		text = append(text, '\n')
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, err := w.Write(text)
	if err := errors.Join(err, w.Close(), os.WriteFile(fmt.Sprintf(recordings, seed), packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// A recorded outcome is the peer's. Most are only a checksum.
type recorded struct {
	checksum string
	full     *outcome
}

// readBatch returns a batch as the peer ran it, and what came of each trial.
func readBatch(t *testing.T, seed uint64) (*batch, []recorded) {
	file := fmt.Sprintf(recordings, seed)
	must := func(err error) {
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
	packed, err := os.ReadFile(file)
	must(err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	must(err)
	text, err := io.ReadAll(r)
	must(err)
	digest, rest, _ := strings.Cut(strings.TrimSpace(string(text)), "\n")
	b, lines := generate(seed), strings.Split(rest, "\n")
	theirs := make([]recorded, min(len(lines), len(b.trials)))
	for i := range theirs {
		fields := strings.Fields(lines[i])
		if fields[0] != "T" {
			b.trials[i].psl &^= isa.PSLT
		}
		if theirs[i].checksum = fields[1]; len(fields) > 2 {
			data, err := hex.DecodeString(fields[2])
			must(err)
			full := decodeOutcome(b.trials[i], data)
			theirs[i].full = &full
		}
	}
	if len(lines) != len(b.trials) || b.digest() != digest {
		t.Fatalf("the trials are no longer those in %s: set SIMH, and run this test with -record", file)
	}
	return b, theirs
}

// disagreement says what is wrong with our outcome of a trial, or returns "".
func (r recorded) disagreement(t *trial, ours outcome) string {
	if ours.checksum(t) == r.checksum {
		return ""
	}
	if r.full == nil {
		return "only a checksum was recorded; TestAgainstSIMH shows the rest"
	}
	if _, ok := judge(t, ours, *r.full); !ok {
		return r.full.String()
	}
	return ""
}

func TestAgainstRecordedSIMH(t *testing.T) {
	t.Parallel()
	d := assembleDriver(t)
	for seed := range uint64(recordedBatches) {
		if *record {
			guesttest.Need(t, "SIMH")
			recordBatch(t, d, seed)
		}
		b, theirs := readBatch(t, seed)
		for _, engine := range engines() {
			failures := 0
			for i, ours := range runOurs(t, engine, d, b, 0).outcomes {
				if wrong := theirs[i].disagreement(b.trials[i], ours); wrong != "" {
					if failures++; failures <= 3 {
						t.Errorf("%s, batch %d, trial %d\n%v\n\tours   %v\n\ttheirs %s", engine, seed, i, b.trials[i], ours, wrong)
					}
				}
			}
			if failures > 0 {
				t.Errorf("%s, batch %d: %d trials disagree", engine, seed, failures)
			}
		}
	}
}

// This checks the checker. The processor is given a SUBL2 wherever the peer had an
// ADDL2, as if its opcode table were wrong.
func TestRecordingCatchesAPlantedFault(t *testing.T) {
	t.Parallel()
	b, theirs := readBatch(t, 0)
	planted := map[int]bool{}
	for i, trial := range b.trials {
		if !trial.is(isa.ADDL2) {
			continue
		}
		for j, p := range trial.patches {
			if p.offset == offset(trial.pc)&^3 {
				trial.patches[j].value ^= uint32(isa.ADDL2^isa.SUBL2) << (trial.pc % 4 * 8)
				planted[i] = true
			}
		}
	}
	caught := 0
	for i, ours := range runOurs(t, portable, assembleDriver(t), b, 0).outcomes {
		if planted[i] && theirs[i].disagreement(b.trials[i], ours) != "" {
			caught++
		}
	}
	// The rest fault before they add, or add zero.
	if caught == 0 || caught < len(planted)/3 {
		t.Errorf("%d of %d wrong instructions were noticed", caught, len(planted))
	}
	t.Logf("%d of %d", caught, len(planted))
}
