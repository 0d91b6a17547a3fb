// Command prepare writes the system that the web page opens with, already booted, to standard
// output. That is 4.3BSD if VAX11_MEDIA has its files, and otherwise the demo.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/vax11/vax11/internal/catalog"
	"github.com/vax11/vax11/internal/host"
	"github.com/vax11/vax11/web/station"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "prepare:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	// The system is installed afresh, so that nobody's own work is published with it.
	dir, err := os.MkdirTemp("", "vax11-web-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := errors.Join(os.Setenv("XDG_DATA_HOME", dir), os.Setenv("XDG_CACHE_HOME", dir)); err != nil {
		return err
	}
	systems, config, name := catalog.Catalog{Media: os.Getenv("VAX11_MEDIA"), Offline: true, Messages: os.Stderr}, host.NewConfig(), catalog.Default
	if systems.Media == "" {
		name = catalog.Demo
	}
	if err := systems.Configure(context.Background(), config, name); err != nil {
		return err
	}
	disk, err := os.Open(config.Disks[0].File)
	if err != nil {
		return err
	}
	defer disk.Close() //nolint:errcheck // only read
	info, err := disk.Stat()
	if err != nil {
		return err
	}
	seed, err := station.Prepare(station.System{
		Name: name, Disk: io.NewSectionReader(disk, 0, info.Size()), DriveType: strings.ToUpper(config.Disks[0].Type), Memory: int(config.Memory),
	})
	if err == nil {
		_, err = os.Stdout.Write(seed)
	}
	return err
}
