//go:build !linux

package image

// holders knows of none: only Linux says who has a lock of this kind.
func holders(string) []process { return nil }
