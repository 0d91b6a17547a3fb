package catalog

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/vax11/vax11/internal/host"
)

// Default is the system that is booted when none is named.
const Default = "4.3bsd"

// Configure sets config to boot a system, which it installs first if necessary. Flags that config
// has been given take precedence.
func (c *Catalog) Configure(ctx context.Context, config *host.Config, name string) error {
	s, err := Find(name)
	if err != nil {
		return err
	}
	config.System, config.Greeting = s.Name, s.Greeting
	if s.BuiltIn() {
		return configureDemo(config)
	}
	if _, err := c.Install(ctx, s, false); err != nil {
		return err
	}
	return s.loadMachine(config)
}

// loadMachine applies the machine file of an installed system to config.
func (s *System) loadMachine(config *host.Config) error {
	dir, err := s.Dir()
	if err != nil {
		return err
	}
	if !s.Installed() {
		return errors.New(s.Name + " is not installed: vax11 system install " + s.Name)
	}
	return config.SetTarget(filepath.Join(dir, machineFile))
}

// ConfigureDefault configures the Default system, or Demo if Default's files are unavailable.
func (c *Catalog) ConfigureDefault(ctx context.Context, config *host.Config) error {
	err := c.Configure(ctx, config, Default)
	if !errors.Is(err, ErrUnavailable) {
		return err
	}
	c.notef("%v", err)
	c.notef("starting the built-in %s system instead", Demo)
	return c.Configure(ctx, config, Demo)
}

// Disk returns the first disk of an installed system.
func (s *System) Disk() (string, error) {
	if s.BuiltIn() {
		return demoDisk()
	}
	config := host.NewConfig()
	if err := s.loadMachine(config); err != nil {
		return "", err
	}
	if len(config.Disks) == 0 {
		return "", errors.New(s.Name + " has no disk")
	}
	return config.Disks[0].File, nil
}

// State says how far a system is from booting: "built in", "installed",
// "fetched" when every file that it must have is here, or "not fetched".
func (c *Catalog) State(s *System) string {
	switch {
	case s.BuiltIn():
		return "built in"
	case s.Installed():
		return "installed"
	}
	for _, f := range s.Files {
		if path, _ := inCache(s, f); f.Optional == "" && c.inMedia(s, f) == "" && !exists(path) {
			return "not fetched"
		}
	}
	return "fetched"
}
