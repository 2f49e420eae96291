package backend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

const probePatience = 30 * time.Second

// Probe describes the backend that Find returns, and fails if Pulumi cannot open it. It creates and installs nothing.
func (f Finder) Probe(ctx context.Context) (string, error) {
	b, err := f.Find(ctx, "")
	if err != nil {
		return "", err
	}
	described := fmt.Sprintf("%s, from %s", b, b.From)
	if b.LacksStateDir() {
		described += "; the first plan or apply creates it"
		if pulumicli.HasPasswdEntry() {
			return described, nil
		}
		// Pulumi may still be unable to look up its user, which any folder will show.
		standIn, err := machine.MakeTempDir()
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(standIn)
		b.URL = "file://" + filepath.ToSlash(standIn)
	}
	pulumi, _, _ := f.CLI.Locate(ctx) // the CLI has a check of its own
	if pulumi.Path == "" {
		return described + "; not opened, since Pulumi is not installed yet", nil
	}
	if err := machine.CheckExecutable(pulumi.Path, "PLANTON_HOME"); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, pulumi.Path, "whoami", "--non-interactive")
	cmd.Env = f.CLI.Env(b.Env())
	out, err := cmd.CombinedOutput()
	if err == nil {
		return described, nil
	}
	printed := cmp.Or(string(bytes.TrimSpace(out)), err.Error())
	if err := pulumicli.ExplainAccount(printed); err != nil {
		return "", err
	}
	return "", fmt.Errorf("%s: %s\nFix: check the URL and its credentials with 'pulumi login'", described, printed)
}

// LacksStateDir reports whether the backend is a folder that does not exist yet.
func (b Backend) LacksStateDir() bool {
	dir, ok := b.StateDir()
	if !ok {
		return false
	}
	_, err := os.Stat(dir)
	return errors.Is(err, fs.ErrNotExist)
}
