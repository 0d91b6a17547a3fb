// Package host runs a machine on this computer. It stands between packages
// machine and guest and everything that they leave out: settings, files and their
// locks, the terminal, sockets, signals and the wall clock.
//
// One goroutine, the one that calls Run, owns the machine. Others reach it
// through queues, and wake it.
package host
