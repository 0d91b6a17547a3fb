//go:build !linux

package image

// holders returns nothing, because only Linux says who has a lock of this kind.
func holders(string) []string { return nil }
