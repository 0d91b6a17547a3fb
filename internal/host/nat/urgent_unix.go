//go:build unix

package nat

import (
	"errors"
	"syscall"
)

// sendUrgent sends urgent data, or reports false if the socket has no room for it yet.
func sendUrgent(fd uintptr, p []byte) (bool, error) {
	err := syscall.Sendmsg(int(fd), p, nil, nil, syscall.MSG_OOB)
	return !errors.Is(err, syscall.EAGAIN), err
}
