package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/internal/host/image"
)

// A clone is a folder like any installed system's, with its catalog entry inside
// it. So it appears all at once, goes when its folder does, and needs nothing of its source's.

// maxName leaves room for a name in the address of a socket.
const maxName = 40

// Clone makes a system with a copy of another's disks and machine, which it installs first if necessary.
func (c *Catalog) Clone(ctx context.Context, from *System, name string) (*System, error) {
	if !plainName.MatchString(name) || len(name) > maxName || strings.HasSuffix(name, ".") {
		return nil, fmt.Errorf("%q cannot be a system's name, which is up to %d letters, digits and ._+-, and begins with a letter or a digit", name, maxName)
	}
	entry := bytes.TrimPrefix(from.text, []byte(byteOrderMark))
	if from.Origin == "" {
		entry = slices.Concat(fmt.Appendf(nil, "origin = %q\n", from.Name), entry)
	}
	s, err := parse(strings.ToLower(name), entry)
	if err != nil {
		return nil, err
	}
	dir, err := s.Dir()
	if err != nil {
		return nil, err
	}
	taken := fmt.Errorf("there is already a system called %s", s.Name)
	if Has(name) {
		return nil, taken
	}
	if _, err := c.Install(ctx, from, false); err != nil {
		return nil, err
	}
	unlock, err := c.lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if exists(dir) {
		return nil, fmt.Errorf("%w, in %s", taken, dir)
	}
	work, err := startWork(dir)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work) //nolint:errcheck // the next attempt clears it
	if from.BuiltIn() {
		err = s.buildDemo(work)
	} else {
		err = c.copySystem(ctx, from, work)
	}
	if err == nil {
		err = image.CreateFrom(filepath.Join(work, entryFile), true, bytes.NewReader(entry))
	}
	if err != nil {
		return nil, fmt.Errorf("%s was not cloned: %w", from.Name, err)
	}
	return s, publish(work, dir)
}

// copySystem copies an installed system's folder, while keeping any machine from writing its disks.
func (c *Catalog) copySystem(ctx context.Context, from *System, work string) error {
	dir, err := from.Dir()
	if err != nil {
		return err
	}
	unlock, err := c.lock(ctx, dir) // against a reset
	if err != nil {
		return err
	}
	defer unlock()
	config := host.NewConfig()
	if err := from.loadMachine(config); err != nil {
		return err
	}
	for _, medium := range writableDisks(config) {
		d, err := image.OpenDisk(medium.File, image.Options{ReadOnly: true})
		if err != nil {
			return err
		}
		defer d.Close() //nolint:errcheck // only read
		if err := host.CheckRescued(d, func(message string) { c.notef("%s", message) }); err != nil {
			return err
		}
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case ctx.Err() != nil:
			return errInterrupted
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(work, name), 0o700)
		}
		return image.Copy(filepath.Join(work, name), filepath.Join(dir, name))
	})
	if err != nil {
		return err
	}
	return checkOwnDisks(work)
}

func writableDisks(config *host.Config) []host.Medium {
	return slices.DeleteFunc(slices.Clone(config.Disks), func(m host.Medium) bool { return m.ReadOnly || m.File == "-" })
}

// checkOwnDisks refuses a machine that would write a disk outside its folder.
func checkOwnDisks(dir string) error {
	config := host.NewConfig()
	if err := config.SetTarget(filepath.Join(dir, machineFile)); err != nil {
		return err
	}
	for _, d := range writableDisks(config) {
		if inside, err := filepath.Rel(dir, d.File); err != nil || !filepath.IsLocal(inside) {
			return fmt.Errorf("both systems would write %s: keep it in the system's folder and give %s its bare name, or make it ro", d.File, machineFile)
		}
	}
	return nil
}

// Remove deletes an installed system's folder. A clone is then gone, and any other can be installed again.
func (c *Catalog) Remove(ctx context.Context, s *System) error {
	dir, err := s.Dir()
	if err != nil {
		return err
	}
	unlock, err := c.lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	if !s.Installed() {
		return errors.New(s.Name + " is not installed")
	}
	release, err := lockDisks(s, dir)
	if err != nil {
		return err
	}
	release() // Windows cannot rename a folder that has a file open
	// It is renamed first, so that an interruption does not leave half a system.
	gone := beside(dir, "partial")
	if err := cmp.Or(os.RemoveAll(gone), os.Rename(dir, gone)); err != nil {
		return err
	}
	return os.RemoveAll(gone)
}
