//go:build !linux

package hostcode

// PreferHugePages does nothing on this host.
func PreferHugePages([]byte) {}
