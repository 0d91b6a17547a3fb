package guesttest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// KernelSources returns the path of 4.3BSD's srcsys.tar.gz, or an error that says how to supply it.
func KernelSources() (string, error) {
	path := cmp.Or(os.Getenv("VAX11_SRCSYS"), filepath.Join(os.Getenv("VAX11_MEDIA"), "4.3bsd", "srcsys.tar.gz"))
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("needs 4.3BSD's srcsys.tar.gz, in $VAX11_MEDIA/4.3bsd or named by VAX11_SRCSYS: %w", err)
	}
	return filepath.Abs(path)
}
