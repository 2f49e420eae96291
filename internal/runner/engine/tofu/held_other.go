//go:build !unix

package tofu

// isHeld cannot tell here whether a process has a local state locked.
func isHeld(string) *bool { return nil }
