//go:build unix

package hostcode

import "golang.org/x/sys/unix"

func protection(access Access) int {
	return unix.PROT_READ | [...]int{Write: unix.PROT_WRITE, Execute: unix.PROT_EXEC, Write | Execute: unix.PROT_WRITE | unix.PROT_EXEC}[access]
}

// PageSize implements System.
func (ThisHost) PageSize() int { return unix.Getpagesize() }

// Map implements System.
func (ThisHost) Map(size int, access Access) ([]byte, error) {
	return unix.Mmap(-1, 0, size, protection(access), unix.MAP_PRIVATE|unix.MAP_ANON)
}

// Unmap implements System.
func (ThisHost) Unmap(memory []byte) { _ = unix.Munmap(memory) }

// Protect implements System.
func (ThisHost) Protect(pages []byte, access Access) error {
	return unix.Mprotect(pages, protection(access))
}
