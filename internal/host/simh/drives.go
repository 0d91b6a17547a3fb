package simh

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/vax11/vax11/formats"
	"github.com/vax11/vax11/formats/disk"
	"github.com/vax11/vax11/machine"
)

// ourTypes stand in for drives of SIMH's that we lack. A guest uses them in the same way.
var ourTypes = map[string]string{"rp04": "rp05", "rm02": "rm03", "tk70": "tk50"}

func ourType(name string) string { return cmp.Or(ourTypes[name], name) }

func (r *reader) setDrive(d *device, u *unit, o option) error {
	switch keyword := abbreviated(o.name, "writeenabled writelocked locked protect unprotect autosize noautosize unit rauser ra8u"); {
	case among(o.name, d.types) && d.name == "tq": // all of its drives are alike
		for i := range d.units {
			d.units[i].Type = o.name
		}
	case among(o.name, d.types):
		u.choose(o.name)
	case keyword == "rauser" && d.name == "rq":
		return u.chooseSize(o)
	case keyword == "ra8u" && d.name == "rq":
		u.choose("ra82")
	case keyword == "unit":
		if o.value != strconv.Itoa(u.Unit.Number) {
			return errors.New("a drive's number cannot be changed")
		}
	case strings.HasSuffix(keyword, "autosize"):
		u.noAutosize = keyword == "noautosize"
	case keyword == "" || strings.HasPrefix(keyword, "ra"):
		return errUnknownOption
	default:
		locked := !among(keyword, "writeenabled unprotect")
		if changed := locked != u.ReadOnly; changed && u.File != "" && !locked {
			return errors.New("write-enable the drive before the ATTACH")
		} else if u.ReadOnly = locked; changed && u.File != "" {
			r.changeDrive(u, u.Drive)
		}
	}
	return nil
}

func (u *unit) choose(driveType string) {
	if u.File == "" { // or SIMH refuses, and goes on
		u.Type, u.chosen = driveType, true
	}
}

// chooseSize takes RAUSER=n, which is in millions of bytes, or with -L in sectors, or with -B in megabytes.
func (u *unit) chooseSize(o option) error {
	n, err := number(o.value, 10, 32)
	sectors := int64(n) * 1e6 / disk.SectorSize
	if o.switches.has("l") {
		sectors = int64(n)
	} else if o.switches.has("b") {
		sectors = int64(n) << 20 / disk.SectorSize
	}
	name := fmt.Sprintf("%s:%d", disk.AnySize, sectors)
	_, typeErr := disk.Named(name)
	u.choose(name)
	return cmp.Or(err, typeErr)
}

func (r *reader) attachDrive(d *device, u *unit, options switches, text string) (err error) {
	if options.has("f") {
		var format string
		if format, text = cutWord(text); !among(format, "auto simh vhd raw e11 tpc tar") || text == "" {
			return fmt.Errorf("%q is not followed by a file, or is not one of the formats SIMH, VHD, RAW, E11, TPC and TAR", format)
		}
	}
	if options.has("cdm") && !d.family.Tapes() {
		return errors.New(`-c, -d and -m are not supported; "vax11 disk convert" copies a disk, and --scratch leaves one unchanged`)
	}
	if err := options.only("renfqyavix"); err != nil || options.has("x") && d.family.Tapes() {
		return cmp.Or(err, options.only("renfqyav"))
	}
	if d.name == "cs" && r.Given("floppy") {
		return nil
	}
	drive := u.Drive
	drive.At, drive.File, drive.Type = r.at, r.locate(wholeName(text)), ourType(u.Type)
	drive.ReadOnly = u.ReadOnly || options.has("r") || u.chosen && among(u.Type, "cdrom rrd40")
	if d.name != "cs" && machine.FamilyOf(drive.Type) == "" {
		return fmt.Errorf("vax11 has no %s drive", strings.ToUpper(drive.Type))
	}
	info, statErr := os.Stat(drive.File)
	switch {
	case r.isBlank(drive.File):
	case !exists(drive.File) && !drive.ReadOnly && !options.has("e"):
		err = r.planBlank(drive)
	case statErr == nil && options.has("n") && info.Size() > 0 && !r.Force:
		err = fmt.Errorf("-n would erase %s; remove the file or the switch, or give --force", drive.File)
	default:
		if err = r.inspect(&drive, u); err == nil && options.has("n") && !drive.ReadOnly {
			drive.Replace, drive.Type = true, ourType(u.Type)
			err = r.planBlank(drive)
		}
	}
	u.At, u.File = drive.At, drive.File
	r.changeDrive(u, drive)
	return err
}

func (r *reader) isBlank(path string) bool {
	return slices.ContainsFunc(r.file.Blanks, func(d Drive) bool { return d.File == path })
}

func (r *reader) planBlank(d Drive) error {
	const most = 64
	if len(r.file.Blanks) == most {
		return fmt.Errorf("a file may make %d images", most)
	} else if d.Replace && r.running {
		return errors.New("-n may replace an image only before the processor first runs")
	}
	r.file.Blanks = append(r.file.Blanks, d)
	return r.checkBlank(d.File)
}

// inspect looks at an existing file. It settles the drive's type, and whether the guest may write.
func (r *reader) inspect(d *Drive, u *unit) error {
	const cost = 1 << 20
	if err := cmp.Or(r.checkRead(d.File), r.count(cost)); err != nil {
		return err
	}
	r.giveFile(d.File)
	switch info, err := os.Stat(d.File); {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder, which only --tape and --floppy take", d.File)
	case !info.Mode().IsRegular() && !d.ReadOnly:
		return fmt.Errorf("%s is not an ordinary file, so a SIMH file may attach it only with -r", d.File)
	case !info.Mode().IsRegular(): // one of the host's own drives
		return nil
	}
	file, err := os.Open(d.File)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	contents, size, err := identify(file)
	if err != nil {
		return fmt.Errorf("%s: %w", d.File, err)
	}
	isTape := d.Unit.Family.Tapes()
	if !r.Scratch && !contents.Compressed && !canWrite(d.File) || isTape && (contents.Tar || contents.Compressed) {
		d.ReadOnly = true
	}
	// A disk that is not full, and has no file system that we know, is at least whole sectors with a disk's name.
	mayBeDisk := !isTape && size%128 == 0 && contents.Kind == formats.KindDisk && namedAsImage(d.File)
	switch {
	case d.ReadOnly || r.Scratch && (contents.Image || contents.Compressed || mayBeDisk):
	case contents.Image || contents.Compressed || mayBeDisk && size > 0:
		err = r.checkOwn(d.File, "attach it with -r, or give --scratch to change no file or --force to allow it")
	case size == 0:
		err = r.checkBlank(d.File)
	default:
		return fmt.Errorf("%s does not seem to be an image, so the guest may not write it; attach it with -r, or name it *.dsk or *.tap if it is one", d.File)
	}
	if isTape || d.Unit == Floppy || err != nil {
		return err
	} else if contents.Compressed {
		if !u.chosen {
			d.Type = ""
		}
		return nil
	}
	pack, err := formats.OpenDisk(file, size)
	if err != nil {
		return fmt.Errorf("%s: %w", d.File, err)
	}
	r.autosize(d, u, pack)
	return nil
}

func identify(file *os.File) (_ formats.Contents, size int64, err error) {
	size, seekErr := file.Seek(0, io.SeekEnd)
	unpacked, err := formats.Unpack(file, size)
	if err := cmp.Or(seekErr, err); err != nil {
		return formats.Contents{}, 0, err
	}
	contents, err := unpacked.Identify(file.Name())
	return contents, size, err
}

func canWrite(path string) bool {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	return err == nil && f.Close() == nil
}

// autosize lets an image choose its drive's type, unless the file has chosen one that suits it.
func (r *reader) autosize(d *Drive, u *unit, pack formats.Disk) {
	const excess = 1 << 20 // a drive takes an image that is this much too long
	given, _ := disk.Named(d.Type)
	guess, fits := pack.GuessType(), pack.Size <= given.Size()+excess
	ours := func(t *disk.Type) bool { return machine.FamilyOf(t.Name) == d.Unit.Family }
	types := guess.Types.Where(ours)
	larger := disk.All().Where(func(t *disk.Type) bool { return ours(t) && pack.Size <= t.Size() })
	switch {
	case u.noAutosize, u.chosen && fits && pack.Trailer == nil, slices.Contains(types, given) && !guess.Default:
		return
	case len(types) > 0 && !guess.Default:
		d.Type = types[0].Name
	case fits:
	case d.Unit.Family == machine.UnibusDisks:
		d.Type = disk.AnySize
	case len(larger) > 0:
		d.Type = slices.MinFunc(larger, func(a, b *disk.Type) int { return cmp.Compare(a.Size(), b.Size()) }).Name
	}
	if u.chosen && !strings.EqualFold(d.Type, given.Name) {
		r.notef("%s is not for an %v, so the drive's type is %s", d.File, given, d.Type)
	} else if !u.chosen && !guess.Certain {
		r.notef("taking the drive's type to be %s; a SET before this line chooses another", d.Type)
	}
}

// changeDrive records what a unit now holds: in the machine if that is still to be built, and otherwise as a step.
func (r *reader) changeDrive(u *unit, d Drive) {
	i := slices.IndexFunc(r.file.Drives, func(other Drive) bool { return other.Unit == d.Unit })
	if i < 0 {
		i, r.file.Drives = len(r.file.Drives), append(r.file.Drives, Drive{At: r.at, Unit: d.Unit, Type: d.Type})
	} else if d.File == r.file.Drives[i].File && u.At != r.at { // only the lock has changed
		d.Type = r.file.Drives[i].Type
	}
	if r.running {
		r.add(func(p *Player) error { return p.machine.Load(d) })
	} else if d.File == "" {
		r.file.Drives = slices.Delete(r.file.Drives, i, i+1)
	} else {
		r.file.Drives[i] = d
	}
}

// finishDrives adds the empty drives that matter. A kernel numbers drives as it finds them, so
// these are all that come before a loaded one, besides those that have been given a type. But not
// such an MSCP drive: as they boot, Tahoe's and later kernels wait two minutes for it to spin up.
func (r *reader) finishDrives(d *device) {
	has := func(u unit) bool {
		return slices.ContainsFunc(r.file.Drives, func(other Drive) bool { return other.Unit == u.Unit })
	}
	for i, u := range d.units {
		driveType := ourType(u.Type)
		wanted := u.chosen && d.family != machine.UnibusDisks || slices.ContainsFunc(d.units[i:], has)
		if wanted && !d.disabled && !u.disabled && !has(u) && machine.FamilyOf(driveType) != "" {
			r.file.Drives = append(r.file.Drives, Drive{At: r.at, Unit: u.Unit, Type: driveType})
		}
	}
}
