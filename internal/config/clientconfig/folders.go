package clientconfig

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

// CheckPulumiHome fails unless Pulumi can write in its home folder, and run the plugins in it.
func CheckPulumiHome() error {
	// Pulumi notes there which stack is selected.
	if err := checkWritable(filepath.Join(PulumiHome(), "workspaces")); err != nil {
		return fmt.Errorf("write in Pulumi's home folder: %w; set PULUMI_HOME to a folder that you can write", err)
	}
	plugins := filepath.Join(PulumiHome(), "plugins")
	if err := CheckExecutable(plugins, "PULUMI_HOME"); err != nil {
		return err
	}
	// Plugins that are already there, as in an image, may be meant to be read-only.
	if installed, _ := os.ReadDir(plugins); len(installed) > 0 {
		return nil
	}
	if err := checkWritable(plugins); err != nil {
		return fmt.Errorf("no plugin can be installed: %w; set PULUMI_HOME to a folder that you can write", err)
	}
	return nil
}

// checkWritable makes dir if it is missing.
func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Pulumi would take a folder for a plugin.
	probe, err := os.CreateTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	probe.Close()
	return os.Remove(probe.Name())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
