//go:build !linux

package sandbox

// confine does nothing: only Linux enforces a limit on address space.
func confine() error { return nil }
