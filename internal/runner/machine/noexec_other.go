//go:build !linux && !darwin

package machine

func isNoexec(string) bool { return false }
