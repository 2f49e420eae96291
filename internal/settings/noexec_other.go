//go:build !linux && !darwin

package settings

func isNoexec(string) bool { return false }
