package runner

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// manage performs the operations that need only the stack's name.
func (d *deployment) manage(ctx context.Context, op Operation) error {
	d.job.Args = d.anchor().arguments(d.job.Args)
	if _, err := d.manifest.Build(manifest.Recipe{}); err != nil { // --set may change the steering keys
		return err
	}
	if err := d.settleContract(ctx, op); err != nil {
		return err
	}
	if err := d.steer(ctx); err != nil {
		return err
	}
	if err := d.findPulumi(ctx); err != nil {
		return err
	}
	err := d.manageStack(ctx, op)
	d.diagnose(ctx, err)
	return err
}

func (d *deployment) manageStack(ctx context.Context, op Operation) error {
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
	dir, err := clientconfig.MakeTempDir()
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

// settleContract improves on the guess from the manifest, at as little cost as the operation allows.
// For Outputs it also reads the schema, which says what is sensitive.
func (d *deployment) settleContract(ctx context.Context, op Operation) error {
	if d.job.ModuleDir == "" && contract.IsLabelled(d.ref.Source.Name, d.ref.Tag) {
		d.contract = contract.Labelled
	}
	if d.contract == contract.Labelled {
		return nil // those releases had no sensitive outputs either
	}
	surelyCurrent := d.contract == contract.Current || d.steering().ByAnnotations()
	mustMask := op == Outputs && !slices.Contains(d.job.Args, "--show-secrets")
	released := d.ref.Tag != "" && d.job.ModuleDir == ""
	switch {
	case mustMask && (surelyCurrent || released && d.ref.Source.HasManifests()):
		if err := d.readSchema(ctx); err != nil {
			return fmt.Errorf("find out which outputs are sensitive (--show-secrets prints them all without asking): %w", err)
		}
	case released && d.contract == contract.Moving:
		// These operations have always worked without the component, so they still do.
		if err := d.readSchema(ctx); err != nil {
			d.Noticef("Obeying both labels and annotations, since the release cannot be asked which it reads: %v", err)
		}
	}
	return nil
}

// readSchema takes the latest release's if no version is named.
func (d *deployment) readSchema(ctx context.Context) (err error) {
	ref := d.ref
	if ref.Tag == "" && d.job.ModuleDir == "" {
		ref, err = d.ChooseToRead(ctx, d.manifest.Kind, d.manifest.APIVersion)
		if err != nil {
			return err
		}
	}
	d.schema, err = d.ReadSchema(ctx, ref, d.job.ModuleDir, false)
	if d.schema == nil {
		return err
	}
	d.masker = mask.New(d.manifest.Secrets(d.schema))
	if ref.Tag == d.ref.Tag { // the latest may be of another contract than the stack's
		d.contract = d.schema.Contract(ref.Tag)
	}
	return nil
}
