// Package machine is a VAX-11/780 put together from its parts.
//
// It knows no host and no guest: it opens no file, socket or signal, and reads no
// clock. It is handed its media, its terminals and, if wanted, a source of time.
// Package guest knows how to boot a disk and to leave it safely. Its examples
// are whole programs, and formats/unixfs reads the files on a disk.
//
// One goroutine owns a Machine and all of its parts. Any number of machines may
// run in one process. Given the same input at the same cycles, and with clocks
// that count cycles, a run repeats exactly.
package machine
