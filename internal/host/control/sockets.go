package control

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/vax11/vax11/internal/host/image"
	"github.com/vax11/vax11/internal/host/operator"
)

// PrivateFolder makes a folder inside the data folder that only its owner can enter.
func PrivateFolder(path ...string) (string, error) {
	data, err := image.DataDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(data, filepath.Join(path...))
	return dir, cmp.Or(os.MkdirAll(data, 0o777), os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700))
}

// ListenIn makes a socket for its owner alone, however long its folder's name. The caller removes it.
func ListenIn(dir, file string) (net.Listener, error) {
	listener, err := byShortPath(dir, file, operator.ListenPrivately)
	if err == nil {
		listener.(*net.UnixListener).SetUnlinkOnClose(false) // the path that it knows may have gone
	}
	return listener, err
}

// DialIn calls a socket that ListenIn made.
func DialIn(dir, file string) (net.Conn, error) {
	return byShortPath(dir, file, func(path string) (net.Conn, error) { return net.Dial("unix", path) })
}

// Abandoned reports whether an error of DialIn means that the listener has gone.
func Abandoned(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errRefused) }
