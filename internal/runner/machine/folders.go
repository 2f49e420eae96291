// Package machine finds out what this machine's folders allow, and says how to mend what they do not.
package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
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

// CheckWorkspaces is CheckWritable for the folder below planton's home in which a tool runs.
// No temporary folder stands in for it, since what a failed run leaves there may be the only copy.
func CheckWorkspaces(dir string) error {
	err := CheckWritable(dir)
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return nil // any other trouble is met again, by a caller that can explain it
	}
	const format = "a run must write in %s, although the rest of planton's home may be read-only: " +
		"mount a volume there that outlasts the run, or set PLANTON_HOME to a copy that you can write (%w)"
	return fmt.Errorf(format, dir, err)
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
