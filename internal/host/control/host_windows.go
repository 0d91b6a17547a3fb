package control

import (
	"syscall"

	"golang.org/x/sys/windows"
)

const shortTempDir = "" // the usual one

const errRefused = windows.WSAECONNREFUSED

// Detached returns what cuts a new process off from our console.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
