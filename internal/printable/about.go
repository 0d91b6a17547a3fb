package printable

import (
	"fmt"
	"io/fs"
	"os"
)

// About puts the user's name for a file in front of an error, in place of the
// system call and path that the host reported.
func About(name string, err error) error {
	switch e := err.(type) { //nolint:errorlint // a wrapped one has been given its context already
	case nil:
		return nil
	case *fs.PathError:
		err = e.Err
	case *os.LinkError:
		err = e.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
