// Package version says which release of the program this is.
package version

import "runtime/debug"

// String returns the tag or pseudo-version that the go command recorded.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
