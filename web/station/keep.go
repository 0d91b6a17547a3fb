package station

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vax11/vax11/formats/snapshot"
	"github.com/vax11/vax11/machine"
)

// A save is one commit of the whole machine: its snapshot, and the chunks that its disks have changed
// since the last. So the two always agree, and a file that is only in the guest's buffers is kept too.

const (
	stateKey    = "state"
	snapshotKey = "snapshot"

	// savePeriod is the longest that work goes unsaved, and maxDirty the most chunks.
	savePeriod = 5 * time.Second
	maxDirty   = 512
	// promptPeriod spaces out the saves at a prompt once there have been promptBurst in quick succession.
	promptPeriod, promptBurst = time.Second, 20
)

// state is what the store holds beside the snapshot and the chunks.
type state struct {
	System  string
	Media   []record
	LastID  int
	Screens [][]byte
	Halted  bool
	At      time.Time
}

// keeper decides when to save.
type keeper struct {
	unsaved   bool
	since     time.Duration // when it became so, or when a save last failed
	commanded bool          // a line has been typed since the last save
	spent     time.Duration // of the allowance for saves at a prompt, as a time at which it will be whole again
	announced bool          // the page knows that there is unsaved work
	failure   string
	drop      []string // prefixes of the keys that are no longer wanted
}

// changed notes that there is something to save.
func (s *Station) changed() {
	if k := &s.keeper; !k.unsaved {
		k.unsaved, k.since = true, s.pace.Now()
	}
}

// changedByVisitor also tells the page. What the machine does by itself, it would do again from the last save.
func (s *Station) changedByVisitor() {
	if s.changed(); !s.keeper.announced && !s.vax.CPU.InPast() {
		s.keeper.announced = true
		s.page.Post(Event{Keeping: &Keeping{Unsaved: true, Error: s.keeper.failure}})
	}
}

// changedMachine is changedByVisitor for anything but typing.
func (s *Station) changedMachine() {
	s.changedByVisitor()
	s.keeper.commanded, s.meter.stale = true, true
}

// forget has the next save remove a medium's chunks, and returns true.
func (s *Station) forget(m *medium) bool {
	s.keeper.drop = append(s.keeper.drop, m.prefix())
	return true
}

// saveAtPrompt saves as a command ends, before its last output is shown.
func (s *Station) saveAtPrompt() {
	k, now := &s.keeper, s.pace.Now()
	prompted := func(screen *screen) bool {
		return len(screen.pending) > 0 && (screen.watch.AtPrompt() || bytes.HasSuffix(screen.pending, []byte("> ")))
	}
	if !k.commanded || k.failure != "" || k.spent > now+promptBurst*promptPeriod || s.waiting() > 0 ||
		s.vax.Console.Running() && !slices.ContainsFunc(s.screens(), prompted) && !s.meter.stale {
		return
	}
	k.commanded, k.spent = false, max(k.spent, now)+promptPeriod
	_ = s.save() // the page is told
}

func (s *Station) saveIfDue() {
	dirty := 0
	for _, m := range s.media {
		dirty += len(m.dirty)
	}
	if dirty > 0 {
		s.changed()
	}
	if k := &s.keeper; k.unsaved && (s.pace.Now()-k.since > savePeriod || dirty > maxDirty && k.failure == "") {
		_ = s.save() // the page is told
	}
}

func (s *Station) saveIfUnsaved() {
	if s.keeper.unsaved {
		_ = s.save() // the page is told
	}
}

// save commits everything. After a failure the last save is still whole, and the next save has all of this one's work.
func (s *Station) save() error {
	if s.vax.CPU.InPast() { // memory has gone back and the disks have not, so the last save must stand
		s.keeper.since = s.pace.Now()
		return nil
	}
	put, err := s.records()
	if err == nil {
		err = s.store.Commit(s.keeper.drop, put)
	}
	// A full store refuses a commit even if that would leave it emptier, so what is unwanted then goes first.
	if err != nil && put != nil && len(s.keeper.drop) > 0 && s.store.Commit(s.keeper.drop, nil) == nil {
		s.keeper.drop, err = nil, s.store.Commit(nil, put)
	}
	k := &s.keeper
	if k.unsaved, k.since, k.failure = err != nil, s.pace.Now(), ""; err != nil {
		k.failure = err.Error()
	} else {
		k.drop, k.announced = nil, false
		for _, m := range s.media {
			clear(m.dirty)
			m.trim()
		}
	}
	s.page.Post(Event{Keeping: &Keeping{k.unsaved, k.failure}})
	return err
}

// records returns all that the store lacks.
func (s *Station) records() (map[string][]byte, error) {
	put := map[string][]byte{}
	st := state{System: s.system, LastID: s.lastID, Halted: !s.vax.Console.Running(), At: time.Now()}
	for _, screen := range s.screens() {
		st.Screens = append(st.Screens, slices.Concat(screen.past, screen.pending))
	}
	for _, m := range s.media {
		st.Media = append(st.Media, m.record)
		for n := range m.dirty {
			put[m.key(n)] = m.cached[n]
		}
	}
	var saved, encoded bytes.Buffer
	if err := errors.Join(s.vax.Save(&saved), gob.NewEncoder(&encoded).Encode(st)); err != nil {
		return nil, err
	}
	put[stateKey], put[snapshotKey] = encoded.Bytes(), saved.Bytes()
	return put, nil
}

// open starts the machine that is in the store, or else the site's.
func (s *Station) open() error {
	records := map[string][]byte{}
	var err error
	for _, key := range []string{stateKey, snapshotKey} {
		if records[key], err = s.store.Get(key); err != nil {
			return fmt.Errorf("the saved machine cannot be read: %w", err)
		}
	}
	if records[stateKey] == nil {
		return s.afresh()
	}
	s.page.Post(Event{Keeping: &Keeping{}})
	return s.restore(records)
}

// afresh throws away all that the visitor has, and starts the site's system.
func (s *Station) afresh() error {
	seed, err := s.page.Seed()
	if err != nil {
		return err
	}
	records, err := decodeSeed(seed)
	if err == nil {
		err = s.restore(records)
	}
	if err == nil {
		s.keeper.drop = []string{""}
		s.changed()
	}
	return err
}

// restore starts a saved machine. Any chunks among the records are not yet in the store.
func (s *Station) restore(records map[string][]byte) error {
	var st state
	if err := gob.NewDecoder(bytes.NewReader(records[stateKey])).Decode(&st); err != nil {
		return fmt.Errorf("the saved machine is damaged: %w", err)
	}
	var media []*medium
	drives := map[machine.Unit]machine.Drive{}
	for _, r := range st.Media {
		m := newMedium(s.store, r)
		for n := range m.Chunks {
			if data := records[m.key(n)]; data != nil {
				m.cached[n], m.dirty[n] = data, true
			}
		}
		if (m.Unfinished || m.deleted()) && s.forget(m) {
			continue
		}
		if media = append(media, m); !m.shelved() {
			var err error
			if drives[m.Unit], err = m.drive(m.Unit); err != nil {
				return fmt.Errorf("%s: %w", m.Name, err)
			}
		}
	}
	saved, err := snapshot.Read(bytes.NewReader(records[snapshotKey]))
	var c *computer
	if err == nil {
		c, err = s.resume(saved, drives)
	}
	if err != nil { // the disks may still be of use
		s.report(fmt.Errorf("the saved machine cannot be resumed, so it is halted with its disks in their drives: %w", err))
		if c, err = s.build(machine.Config{Drives: slices.Collect(maps.Values(drives))}); err != nil {
			return err
		}
		st.Halted = true
		c.vax.Console.PowerUp()
	}
	for i, screen := range c.screens()[:min(len(st.Screens), len(c.screens()))] {
		screen.restore(st.Screens[i])
	}
	c.operator.ragged = !bytes.HasSuffix(c.operator.past, []byte("\n"))
	if c.guest.CatchUp(time.Since(st.At)); !st.Halted {
		c.vax.Console.Resume()
	}
	s.media, s.lastID = media, st.LastID
	s.adopt(c, st.System)
	return nil
}

// resume builds the halted computer that is in a snapshot, with media in its drives.
func (s *Station) resume(saved *snapshot.File, media map[machine.Unit]machine.Drive) (*computer, error) {
	config, err := machine.ConfigOf(saved)
	if err != nil {
		return nil, err
	}
	for i, d := range config.Drives {
		config.Drives[i] = cmp.Or(media[d.Unit], d)
	}
	c, err := s.build(config)
	if err != nil {
		return nil, err
	}
	if err := c.vax.RestoreFrom(saved); err != nil {
		return nil, errors.Join(err, c.vax.Close())
	}
	return c, nil
}
