// Package machine wires the parts into a VAX-11/780 and runs it.
//
// It is the only package that knows them all, and it stands between them and
// the host: files, sockets, signals and the wall clock. One goroutine, the one
// that calls Run, owns every part. Others reach it through queues, and wake it.
package machine
