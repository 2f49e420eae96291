//go:build !linux && !darwin

package clientconfig

func isNoexec(string) bool { return false }
