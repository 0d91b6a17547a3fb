package image

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// DataDir returns the folder for what guests write to, which cannot be downloaded
// again: installed systems and unpacked disks. It need not exist yet.
func DataDir() (string, error) {
	return userDir("XDG_DATA_HOME", func() (string, error) {
		switch runtime.GOOS {
		case "windows":
			return os.UserCacheDir() // local application data, which does not roam
		case "darwin":
			return os.UserConfigDir()
		}
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".local", "share"), err
	})
}

// CacheDir returns the folder for downloads. It need not exist yet.
func CacheDir() (string, error) {
	dir, err := userDir("XDG_CACHE_HOME", os.UserCacheDir)
	if runtime.GOOS == "windows" {
		dir = filepath.Join(dir, "cache") // the two folders share a parent there
	}
	return dir, err
}

// userDir lets the XDG variable decide on every host.
func userDir(variable string, usual func() (string, error)) (string, error) {
	dir := os.Getenv(variable)
	if !filepath.IsAbs(dir) {
		var err error
		if dir, err = usual(); err != nil {
			return "", fmt.Errorf("no folder for vax11's files (set %s): %w", variable, err)
		}
	}
	return filepath.Join(dir, "vax11"), nil
}
