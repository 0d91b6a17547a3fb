package host

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/vax11/vax11/internal/host/simh"
)

// maxTextFile is the limit on a machine's file and on a script.
const maxTextFile = 1 << 20

// Settings are flags by name, as TOML gives them: strings, numbers, booleans,
// times, and lists for the flags that can be repeated.
type Settings map[string]any

// Underlay applies the settings that have not been given as flags. Their disks
// and tapes go ahead of those from flags, and their files are relative to dir.
func (c *Config) Underlay(settings Settings, dir string) error {
	disks, tapes := c.Disks, c.Tapes
	c.Disks, c.Tapes = nil, nil
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if err := c.underlay(strings.ToLower(name), settings[name], dir); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	c.Disks, c.Tapes = append(c.Disks, disks...), append(c.Tapes, tapes...)
	return nil
}

func (c *Config) underlay(name string, value any, dir string) error {
	flag := c.flags.Lookup(strings.ReplaceAll(name, "_", "-"))
	if flag == nil {
		return errors.New(`no such setting; the keys are the flags of "vax11 boot"`)
	}
	repeatable := strings.HasSuffix(flag.Value.Type(), "Array")
	if flag.Changed && flag.Name != "disk" && flag.Name != "tape" {
		return nil
	}
	values, isList := value.([]any)
	if !isList || !repeatable {
		values = []any{value}
	}
	for _, value := range values {
		var text string
		switch value := value.(type) {
		case []any, map[string]any:
			return errors.New("write it as the flag's value would be written, in quotes")
		case time.Time:
			text = value.Format(time.RFC3339)
		default:
			text = fmt.Sprint(value)
		}
		if slices.Contains(pathSettings, flag.Name) {
			text = relativeTo(dir, text)
		}
		if err := flag.Value.Set(text); err != nil {
			if _, ok := errors.AsType[*strconv.NumError](err); ok && flag.Value.Type() == "bool" {
				err = errors.New("expected true or false")
			} else if ok {
				err = errors.New("expected a whole number")
			}
			return fmt.Errorf("%q: %w", text, err)
		}
		if flag.Name == "net" {
			c.Net.Capture = relativeTo(dir, c.Net.Capture)
		}
	}
	return nil
}

func relativeTo(dir, file string) string {
	if file == "" || file == noMedium || strings.HasPrefix(file, noMedium+",") || filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}

// load underlays a machine's file, or SIMH's.
func (c *Config) load(file string) error {
	text, err := readText(file)
	if err != nil {
		return err
	}
	c.file = file
	var settings Settings
	err = toml.Unmarshal(text, &settings)
	if (err != nil || len(settings) == 0) && simh.Is(file, text) {
		return c.loadSIMH(file)
	} else if err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			file = fmt.Sprintf("%s:%d", file, line)
		}
		return fmt.Errorf("%s: %w", file, err)
	}
	if err := c.Underlay(settings, filepath.Dir(file)); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func readText(file string) ([]byte, error) {
	data, err := readAtMost(file, maxTextFile)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func readAtMost(file string, limit Size) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(data) > int(limit) {
		return nil, fmt.Errorf("%s is longer than the limit of %v", file, limit)
	}
	return data, err
}
