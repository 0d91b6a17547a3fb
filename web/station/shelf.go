package station

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/vax11/vax11/devices/drive"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/machine"
)

// A disk or a tape that is in no drive is on the shelf, so nothing is lost by booting another.

// leavingLimit is how long a guest is given to write out its buffers.
const leavingLimit = 20 * time.Second

// withMedium calls f with the medium that a request names. A file is unpacked first, and is kept only if f succeeds.
func (s *Station) withMedium(r Request, f func(*medium) error) error {
	s.vax.Console.ToPresent() // the drives do not go back with the processor
	if r.File == nil {
		i := slices.IndexFunc(s.media, func(m *medium) bool { return m.ID == r.Medium })
		if i < 0 {
			return errors.New("that disk or tape has gone")
		}
		return f(s.media[i])
	}
	m, err := s.unpack(*r.File, r.DriveType)
	if err != nil {
		return err
	}
	if err = f(m); err != nil {
		s.remove(m)
	}
	return err
}

func (s *Station) mediumIn(unit machine.Unit) *medium {
	if i := slices.IndexFunc(s.media, func(m *medium) bool { return m.Unit == unit }); i >= 0 {
		return s.media[i]
	}
	return nil
}

// freeName numbers a name that the shelf already has, so that a visitor and ATTACH can tell the two apart.
func (s *Station) freeName(name string) string {
	free, ending := name, path.Ext(name)
	for n := 2; slices.ContainsFunc(s.media, func(m *medium) bool { return m.Name == free }); n++ {
		free = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, ending), n, ending)
	}
	return free
}

// remove takes a medium off the shelf for good.
func (s *Station) remove(m *medium) {
	s.media = slices.DeleteFunc(s.media, func(other *medium) bool { return other == m && s.forget(m) })
}

func (s *Station) discard(m *medium) error {
	if !m.shelved() {
		return fmt.Errorf("%s is in %v: eject it first", m.Name, m.Unit)
	}
	s.remove(m)
	return s.save()
}

func (s *Station) eject(m *medium) error {
	if m.shelved() {
		return nil
	}
	err := s.vax.Load(machine.Drive{Unit: m.Unit})
	if err == nil {
		m.Unit = machine.Unit{}
	}
	return err
}

// load puts a medium in a unit, and whatever was there on the shelf.
func (s *Station) load(m *medium, unit machine.Unit) error {
	if !m.shelved() {
		return fmt.Errorf("%s is already in %v", m.Name, m.Unit)
	}
	d, err := m.drive(unit)
	if err == nil {
		err = s.vax.Load(d)
	}
	if err != nil {
		return err
	}
	if old := s.mediumIn(unit); old != nil {
		old.Unit = machine.Unit{}
	}
	m.Unit = unit
	return nil
}

// mount puts a medium in an empty drive of its type. Failing that, a tape takes another's place and a disk gets a new drive.
func (s *Station) mount(m *medium) error {
	drives := s.vax.Drives()
	i := slices.IndexFunc(drives, func(d machine.Drive) bool { return d.Type == m.Type && !d.Loaded() })
	if i < 0 && m.isTape() {
		i = slices.IndexFunc(drives, func(d machine.Drive) bool { return d.Type == m.Type })
	}
	remark := ""
	if i < 0 {
		placed, err := machine.Place(append(drives, machine.Drive{Type: m.Type, Label: m.Name}))
		if err != nil {
			return err
		}
		drives, i, remark = placed, len(drives), " That drive is new, so the guest will find it when it is next booted."
	}
	err := s.load(m, drives[i].Unit)
	if err == nil {
		s.notify(Done, "%s is in %v, of type %s.%s%s", m.Name, m.Unit, m.Type, m.remark, remark)
	}
	return err
}

// drivesFor returns the drives of a machine that boots m, and the medium in each. A
// tape comes with the present disks, since it is there to install a system on one.
func (s *Station) drivesFor(m *medium) (drives []machine.Drive, media []*medium, err error) {
	media = []*medium{m}
	for _, other := range s.media {
		if m.isTape() && !other.isTape() && !other.shelved() {
			media = append(media, other)
		}
	}
	for i, one := range media {
		var unit machine.Unit
		if i > 0 {
			unit = one.Unit
		}
		d, err := one.drive(unit)
		if err != nil {
			return nil, nil, err
		}
		drives = append(drives, d)
	}
	// Guests look for drives only as they boot, so there is an empty one for a pack that comes later.
	drives, err = machine.Place(append(drives, machine.Drive{Type: drive.RP06.Name}))
	return drives, media, err
}

// boot starts a new machine from a medium. If that cannot be done, the old machine goes on.
func (s *Station) boot(m *medium, memory int) error {
	drives, media, err := s.drivesFor(m)
	if err != nil {
		return err
	}
	config := machine.Config{Memory: memory, Drives: drives}
	if s.computer != nil {
		config.Mode, config.Timing = s.vax.Mode(), s.vax.Timing()
		// A boot may date its disk, so it is tried on copies while the old system still has them.
		trial := config
		trial.Drives = overlaid(drives)
		c, err := s.start(trial, drives[0].Unit)
		if err != nil {
			return err
		}
		s.vax.Console.StopRecording()
		if err := errors.Join(c.vax.Close(), s.leave()); err != nil {
			return fmt.Errorf("%s was not booted, since the present system would lose work: %w; shut it down first", m.Name, err)
		}
	}
	c, err := s.start(config, drives[0].Unit)
	if err != nil {
		return err
	}
	for _, other := range s.media {
		other.Unit = machine.Unit{}
	}
	for i, one := range media {
		one.Unit = drives[i].Unit
	}
	s.adopt(c, m.System)
	s.notify(Done, "Booting %s from %v, of type %s.%s", m.Name, m.Unit, m.Type, m.remark)
	return nil
}

// overlaid returns drives whose disks begin as these do, but keep their writes to themselves.
func overlaid(drives []machine.Drive) []machine.Drive {
	drives = slices.Clone(drives)
	for i, d := range drives {
		if m, ok := d.Disk.(*medium); ok {
			over := disk.Over(m, m.Bytes)
			drives[i].Disk, over.Locked = over, m.Locked
		}
	}
	return drives
}

// leave has the guest write out all that it has, which is the end of it.
func (c *computer) leave() error {
	if !slices.ContainsFunc(c.vax.Drives(), machine.Drive.Writable) || c.vax.Console.Debugger().Ended() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), leavingLimit)
	defer cancel()
	return c.guest.Leave(ctx)
}

// synced returns a pack as it would be if the guest were left now. A copy of the machine is
// left in its place, so the visitor's goes on undisturbed.
func (s *Station) synced(unit machine.Unit) (io.ReaderAt, error) {
	state, err := s.vax.Snapshot()
	if err != nil {
		return nil, err
	}
	media := map[machine.Unit]machine.Drive{}
	for _, d := range overlaid(s.vax.Drives()) {
		if d.Tape != nil {
			if d, err = s.mediumIn(d.Unit).drive(d.Unit); err != nil {
				return nil, err
			}
		}
		media[d.Unit] = d
	}
	c, err := s.resume(state, media)
	if err != nil {
		return nil, err
	}
	if !s.vax.Console.Debugger().Ended() {
		err = c.leave()
	}
	return media[unit].Disk, errors.Join(err, c.vax.Close())
}

// download gives the visitor an image that vax11 and SIMH can use.
func (s *Station) download(m *medium) error {
	s.notify(Working, "Packing %s…", m.Name)
	var contents io.Reader = io.NewSectionReader(m, 0, m.Bytes)
	var unsynced error
	name := m.Name
	switch ending := strings.ToLower(path.Ext(name)); {
	case m.isTape() && ending != ".tap" && ending != ".tpc":
		name += ".tap"
	case ending == ".vhd":
		name = strings.TrimSuffix(name, path.Ext(name)) + ".dsk"
	}
	if kind, err := disk.Named(m.Type); err == nil && !kind.CD {
		var sectors io.ReaderAt = m
		if !m.shelved() && !m.Locked {
			var synced io.ReaderAt
			synced, unsynced = s.synced(m.Unit)
			sectors = cmp.Or(synced, sectors)
		}
		contents = io.MultiReader(io.NewSectionReader(sectors, 0, max(m.Bytes, kind.Size())), strings.NewReader(string(disk.NewTrailer(kind))))
	}
	name += ".gz"
	out := s.page.Download(name, true)
	if _, err := io.CopyBuffer(out, struct{ io.Reader }{contents}, make([]byte, 1<<20)); err != nil {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	if unsynced != nil {
		return fmt.Errorf("%s may lack the latest work: %w", name, unsynced)
	}
	s.notify(Done, "%s is in your downloads. To use it: vax11 boot %[1]s", name)
	return nil
}
