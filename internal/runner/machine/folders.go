// Package machine finds out what this machine's folders allow, and says how to mend what they do not.
package machine

import (
	"fmt"
	"os"
	"path/filepath"
)

// CheckExecutable fails if programs at or below path cannot run, for the way its file system is mounted.
// variable is what moves them elsewhere. path need not exist yet.
func CheckExecutable(path, variable string) error {
	existing := path
	for !Exists(existing) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	if !isNoexec(existing) {
		return nil
	}
	return fmt.Errorf("%s is on a file system that is mounted noexec: set %s to a folder in which programs may run",
		path, variable)
}

// CheckWritable fails unless a file can be made in dir, which it makes if it is missing.
func CheckWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The probe is a file, since a tool may take a folder for one of its plugins.
	probe, err := os.CreateTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	probe.Close()
	return os.Remove(probe.Name())
}

// Exists reports whether there is a file or a folder at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// EmptyDir makes dir anew, with nothing in it.
func EmptyDir(dir string, perm os.FileMode) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, perm)
}
