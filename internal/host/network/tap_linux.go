package network

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func openTAP(name string, deliver func([]byte), warn func(error)) (link, error) {
	const driver = "/dev/net/tun"
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	// It cannot be an os.File yet: polling does not work until it has an interface.
	fd, err := unix.Open(driver, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: driver, Err: err}
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	if err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err == nil {
		return newDatagrams(os.NewFile(uintptr(fd), name), deliver, warn), nil
	}
	_ = unix.Close(fd)
	switch {
	case errors.Is(err, unix.EPERM):
		return nil, fmt.Errorf(`you have no such device; root makes one with "ip tuntap add %s mode tap user $USER"`, name)
	case errors.Is(err, unix.EBUSY):
		return nil, errors.New("another program is using the device")
	case errors.Is(err, unix.EINVAL):
		return nil, errors.New("that interface is not a plain TAP device")
	}
	return nil, err
}
