package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vax11/vax11/console"
	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/machine"
)

// parseUnit reads the name of a drive, and returns the options that its files take.
func parseUnit(text string) (machine.Unit, []string, error) {
	if strings.EqualFold(text, string(floppyUnit.Family)) {
		return floppyUnit, floppyOptions, nil
	}
	unit, err := machine.ParseUnit(text)
	if unit.Family.Tapes() {
		return unit, tapeOptions, err
	}
	return unit, diskOptions, err
}

// Attach implements console.Host. A drive that the machine lacks is added.
func (s *session) Attach(unitText, file string) error {
	unit, options, err := parseUnit(unitText)
	if err != nil {
		return err
	}
	medium, err := parseMedium(file, options)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", file, err)
	case medium.Unit != anyUnit:
		return fmt.Errorf("%s: the unit is %v, so leave out unit=", file, unit)
	}
	return s.attach(unit, medium)
}

func (s *session) attach(unit machine.Unit, medium Medium) error {
	old := cmp.Or(s.volumeIn(unit), &volume{})
	v, err := s.openInPlaceOf(old, unit, medium)
	if err != nil {
		return err
	}
	if s.unload(old); old.unit == unit {
		*old = v
	} else if s.volumes = append(s.volumes, v); unit != floppyUnit {
		s.terminal.Notef("%v is a new drive, which a kernel that probes for drives finds when it next boots", unit)
	}
	s.takeBack(v)
	return s.load(v)
}

func (s *session) openInPlaceOf(old *volume, unit machine.Unit, medium Medium) (v volume, err error) {
	open := func() error {
		v, err = s.open(unit, old.Type, medium)
		return err
	}
	if old.image != nil && image.SameFile(old.File, medium.File) {
		err = old.image.Reopen(open) // so that its own lock does not stand in the way
	} else {
		err = open()
	}
	if errors.Is(err, image.ErrLockLost) {
		s.unload(old)
	}
	for _, other := range s.volumes {
		if errors.Is(err, image.ErrInUse) && other.unit != unit && other.unit != floppyUnit && image.SameFile(other.File, medium.File) {
			return v, fmt.Errorf("%s: in use by this machine's %v; DETACH %[2]v first", medium.File, other.unit)
		}
	}
	return v, err
}

// Detach implements console.Host.
func (s *session) Detach(unitText string) error {
	unit, _, err := parseUnit(unitText)
	switch v := s.volumeIn(unit); {
	case err != nil:
		return err
	case v != nil && v.image != nil:
		s.unload(v)
		return nil
	case unit == floppyUnit:
		return errors.New("the floppy drive is empty")
	case v == nil:
		return fmt.Errorf("this machine has no %v", unit)
	}
	return fmt.Errorf("%v is empty", unit)
}

// load puts a volume in its drive.
func (s *session) load(v volume) error {
	if v.unit != floppyUnit {
		return s.vax.Load(v.drive())
	}
	floppy, _ := v.image.(console.Floppy) // nil empties the drive
	s.vax.Console.SetFloppy(floppy, v.File)
	return nil
}

// scratchWrites are those to an image that has been taken out of its drive. They
// last for the run, so it has them again if it is put back.
type scratchWrites struct {
	file  string
	state image.State
}

// unload empties a drive, and closes its image.
func (s *session) unload(v *volume) {
	if v.image == nil {
		return
	}
	old := *v
	if v.drive().Writable() && s.vax.Usage(v.unit).Writes > 0 && s.vax.Console.Debugger().Live() {
		s.notify(fmt.Sprintf("%s has left a running system: if it was still mounted, it lacks what had not been synced", v.File))
	}
	*v = emptyDrive(v.unit, v.Type)
	s.warn(s.load(*v))
	state, err := old.image.Aside()
	if state != nil && err == nil {
		s.detached = append(s.detached, scratchWrites{old.File, *state})
	}
	s.warn(errors.Join(err, old.close()))
}

// takeBack gives an image that is entering a drive what unload kept of it.
func (s *session) takeBack(v volume) {
	i := slices.IndexFunc(s.detached, func(w scratchWrites) bool { return w.file == v.File || image.SameFile(w.file, v.File) })
	if i < 0 || v.image == nil {
		return
	}
	err := v.image.Restore(s.detached[i].state)
	if errors.Is(err, image.ErrChanged) {
		err = fmt.Errorf("%s has changed since it was detached, so the scratch writes to it no longer apply", v.File)
	}
	s.warn(err)
	s.detached = slices.Delete(s.detached, i, i+1)
}
