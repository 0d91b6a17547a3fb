// Package mscp is the UDA50 disk controller and the TMSCP tape controller, with their drives. The host
// reaches either through two registers and a pair of rings in memory (the UQSSP port), and sends it
// packets on those rings. In this package, as in DEC's manuals, "the host" is the VAX.
//
// port.go and ring.go are the port, and controller.go and unit.go the part of the protocol that is the
// same for disks and tapes. The files named for disks and tapes have the rest.
//
// Modelled: initialisation with its wrap and poll tests, credits, attention and error log messages, every
// command of the basic protocols, each disk's seeks and rotation, and each tape's speed, density and end.
// Not modelled: the reordering of a drive's queue, bad block replacement (the controller says that it
// does that itself), forced errors, a tape's cache and error log, the host time-out and the diagnostic
// protocol. Where a real controller would ask the host to purge a data path, this one purges it.
package mscp
