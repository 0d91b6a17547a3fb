package guest

import "github.com/vax11/vax11/formats/unixfs"

// System III and System V boot through sash, a shell that runs alone and only loads
// the kernel that it is told to. So the kernel is loaded directly. Whether the
// system then stays in single-user mode is up to its /etc/inittab.
var (
	systemIII = Family{Name: "System III", Memory: 4 << 20, NoLeapYears: true}
	systemV   = Family{Name: "System V", Memory: 4 << 20, NoLeapYears: true}
)

func identifySystemIII(b *bootDisk) (Family, bool) {
	if b.hasFormat(unixfs.SystemV) {
		return systemV, true
	}
	// Its super-block differs from 32V's only in totals, which other programs may not keep.
	return systemIII, b.hasFormat(unixfs.SystemIII) || b.hasFormat(unixfs.V7) && b.program("etc/inittab") != nil
}
