package host

import (
	"errors"
	"slices"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/machine"
)

// openMedia opens the images that the configuration names, and gives each a drive.
func (s *session) openMedia() error {
	for i, medium := range slices.Concat(s.config.Disks, s.config.Tapes) {
		var v volume
		var err error
		if i < len(s.config.Disks) {
			v, err = s.openDisk(medium, nil, false)
		} else {
			v, err = s.openTape(medium, s.usualTape())
		}
		if err != nil {
			return err
		}
		if v.Unit != anyUnit {
			v.unit = machine.Unit{Family: machine.FamilyOf(v.Type), Number: v.Unit}
		}
		s.volumes = append(s.volumes, v)
	}
	placed, err := machine.Place(s.drives())
	if err != nil {
		return err
	}
	for i, d := range placed {
		if i == len(s.volumes) {
			s.volumes = append(s.volumes, emptyDrive(d.Unit, d.Type))
		}
		s.volumes[i].unit = d.Unit
	}
	if s.config.Floppy.File == "" {
		return nil
	}
	floppy, err := s.open(floppyUnit, "", s.config.Floppy)
	if err == nil {
		s.volumes = append(s.volumes, floppy)
	}
	return err
}

// usualTape returns the type for the next tape that names none. Systems on a
// UDA50 are nearly always installed from a TS11, and have their /dev/rmt* there.
func (s *session) usualTape() *drive.Tape {
	hasTS := slices.ContainsFunc(s.volumes, func(v volume) bool { return machine.FamilyOf(v.Type) == machine.UnibusTapes })
	if len(s.volumes) > 0 && machine.FamilyOf(s.volumes[0].Type) == machine.UnibusDisks && !hasTS {
		return drive.TS04
	}
	return drive.TE16
}

// volumeIn returns what is in a drive, or nil if there is no such drive.
func (s *session) volumeIn(unit machine.Unit) *volume {
	if i := slices.IndexFunc(s.volumes, func(v volume) bool { return v.unit == unit }); i >= 0 {
		return &s.volumes[i]
	}
	return nil
}

// drives returns the machine's drives, with what is in them.
func (s *session) drives() (drives []machine.Drive) {
	for _, v := range s.volumes {
		if v.unit != floppyUnit {
			drives = append(drives, v.drive())
		}
	}
	return drives
}

// closeMedia flushes every image to stable storage and lets go of it.
func (s *session) closeMedia() (err error) {
	for _, v := range s.volumes {
		err = errors.Join(err, v.close())
	}
	return err
}
