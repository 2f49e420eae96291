package pulumicli

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// Home returns Pulumi's own home folder.
func Home() string {
	// Pulumi goes by the account's home and not by $HOME, and in CI containers the two differ.
	own, _ := os.UserHomeDir()
	if account, err := user.Current(); err == nil && account.HomeDir != "" {
		own = account.HomeDir
	}
	home, _ := filepath.Abs(cmp.Or(os.Getenv("PULUMI_HOME"), filepath.Join(own, ".pulumi")))
	return home
}

// CheckHome fails unless Pulumi can write in its home folder, and run the plugins in it.
func CheckHome() error {
	// Pulumi notes there which stack is selected.
	if err := machine.CheckWritable(filepath.Join(Home(), "workspaces")); err != nil {
		return fmt.Errorf("write in Pulumi's home folder: %w; set PULUMI_HOME to a folder that you can write", err)
	}
	plugins := filepath.Join(Home(), "plugins")
	if err := machine.CheckExecutable(plugins, "PULUMI_HOME"); err != nil {
		return err
	}
	// Plugins that are already there, as in an image, may be meant to be read-only.
	if present, _ := os.ReadDir(plugins); len(present) > 0 {
		return nil
	}
	if err := machine.CheckWritable(plugins); err != nil {
		return fmt.Errorf("no plugin can be installed: %w; set PULUMI_HOME to a folder that you can write", err)
	}
	return nil
}
