// Package version says which build of Belay is running.
package version

import "runtime/debug"

// release is set by the linker in make dist.
var release string

// String returns the release or, for any other build, what the go command recorded.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
