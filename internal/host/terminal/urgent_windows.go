package terminal

import "syscall"

const soOOBInline = 0x100 // from winsock2.h

func setUrgentInline(fd uintptr) error {
	return syscall.SetsockoptInt(syscall.Handle(fd), syscall.SOL_SOCKET, soOOBInline, 1)
}
