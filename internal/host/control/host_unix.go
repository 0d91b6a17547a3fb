//go:build unix

package control

import "syscall"

// shortTempDir is not TMPDIR, which on macOS takes half of a socket's address.
const shortTempDir = "/tmp"

const errRefused = syscall.ECONNREFUSED

// Detached returns what cuts a new process off from our terminal and session.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
