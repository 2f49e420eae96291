package settings

import (
	"fmt"
	"os"
	"path/filepath"
)

// CheckExecutable fails if programs at or below path cannot run, for the way its file system is mounted.
// variable is what moves them elsewhere. path need not exist yet.
func CheckExecutable(path, variable string) error {
	existing := path
	for !exists(existing) && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	if !isNoexec(existing) {
		return nil
	}
	return fmt.Errorf("%s is on a file system that is mounted noexec: set %s to a folder in which programs may run",
		path, variable)
}

// CheckPulumiHome fails unless Pulumi can have its home folder, and run the plugins in it.
func CheckPulumiHome() error {
	if err := os.MkdirAll(PulumiHome(), 0o700); err != nil {
		return fmt.Errorf("make Pulumi's home folder: %w; set PULUMI_HOME to a folder that you can write", err)
	}
	return CheckExecutable(filepath.Join(PulumiHome(), "plugins"), "PULUMI_HOME")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
