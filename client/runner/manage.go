package runner

import (
	"context"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/manifest"
)

// manage performs the operations that need only the stack's name.
func (d *deployment) manage(ctx context.Context, op Operation) error {
	if _, err := d.manifest.Build(manifest.Recipe{}); err != nil { // --set may change the steering keys
		return err
	}
	if err := d.steer(); err != nil {
		return err
	}
	if err := d.findPulumi(ctx); err != nil {
		return err
	}
	if op == Cancel || op == Outputs {
		return d.manageBeside(ctx, op)
	}
	w, err := d.openWorkspace(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	if op == Init {
		return d.initStack(ctx, w)
	}
	if err := d.refuseWrongPassphrase(ctx, w.dir); err != nil {
		return err
	}
	args := []string{"stack", "rm", "--stack", d.stack.String()}
	if !d.job.Confirm {
		args = append(args, "--yes")
	}
	return d.visibly(ctx, w.dir, append(args, d.job.Args...)...)
}

// manageBeside performs the operations that must not wait for the run that holds the workspace.
func (d *deployment) manageBeside(ctx context.Context, op Operation) error {
	dir, err := os.MkdirTemp("", "planton-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := d.writeProject(dir); err != nil {
		return err
	}
	if op == Outputs {
		return d.showOutputs(ctx, dir)
	}
	return d.visibly(ctx, dir, append([]string{"cancel", "--stack", d.stack.String(), "--yes"}, d.job.Args...)...)
}
