package runner

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/project"
	"github.com/planton-mirror/planton-mirror/internal/source"
)

// lazyPlugins is the first CLI known to have --skip-plugin-pre-install.
const lazyPlugins = "v3.248.0"

// deploy performs the operations that involve the program or its providers.
func (d *deployment) deploy(ctx context.Context, op Operation) (err error) {
	if len(d.job.Set) == 0 { // otherwise the labels may yet change
		if err := d.chooseStack(); err != nil {
			return err
		}
	}
	// Rules are not checked on the way down: a stack must be removable even if its manifest no longer passes.
	creates := op == Plan || op == Apply
	if err := d.loadProgram(ctx, false, creates); err != nil {
		return err
	}
	defer d.program.Close()
	if len(d.job.Set) > 0 {
		if err := cmp.Or(d.labels().CheckProvisioner(), d.chooseStack()); err != nil {
			return err
		}
	}
	plugins, err := d.Plugins(d.ref, d.program.Binary.Path)
	if err != nil {
		return err
	}
	checks, checking := errgroup.WithContext(ctx)
	checks.Go(func() error { return d.CheckPlugins(checking, plugins) })
	checks.Go(func() error { return d.findPulumi(checking) })
	if err := checks.Wait(); err != nil {
		return err
	}

	w, err := d.openWorkspace(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	if err := d.addInputEnv(w); err != nil {
		return err
	}
	if d.Mirror() != nil || d.LockPath != "" || d.HasImported() {
		proxy, err := startPluginProxy(ctx, d.Project)
		if err != nil {
			return err
		}
		defer proxy.close()
		d.env = append(d.env, project.OverridesVariable+"="+source.PluginOverrides(proxy.url, false))
	}
	args := d.arguments(op)
	if semver.Compare(d.pulumi.Version, lazyPlugins) >= 0 && d.program.Binary.Path != "" {
		args = append(args, "--skip-plugin-pre-install")
	} else {
		// An older CLI installs whatever it is told of, used or not.
		plugins = slices.DeleteFunc(plugins, func(p source.Plugin) bool { return !plugincache.Default().Has(p) })
	}
	if d.program.Binary.Path != "" {
		runs := creates || slices.ContainsFunc(d.job.Args, func(arg string) bool { return strings.HasPrefix(arg, "--run-program") })
		host, err := startHost(&host{binary: d.program.Binary, stack: d.stack, plugins: plugins, env: d.env, dir: w.dir, mayRun: runs})
		if err != nil {
			return err
		}
		defer host.close()
		args = append(args, "--client="+host.address)
	}

	jobArgs, err := d.openStack(ctx, w, creates)
	if err != nil {
		return err
	}
	defer d.removeInput(w)
	if err := os.WriteFile(w.inputPath(), d.effective.Input, 0o600); err != nil {
		return err
	}
	return d.visibly(ctx, w.dir, append(args, jobArgs...)...)
}

func (d *deployment) arguments(op Operation) []string {
	args := []string{string(op), "--stack", d.stack.String()}
	switch {
	case op == Plan, d.job.Confirm && op != Refresh:
	case op == Apply:
		args = append(args, "--yes", "--skip-preview")
	default:
		args = append(args, "--yes")
	}
	return args
}

// addInputEnv tells the program where its input is, by the variables of every generation.
func (d *deployment) addInputEnv(w *workspace) error {
	kubeContext, err := d.labels().KubeContext()
	if d.job.KubeContext != "" {
		kubeContext, err = d.job.KubeContext, nil
	}
	if kubeContext != "" {
		d.env = append(d.env, "KUBE_CTX="+kubeContext)
	}
	d.env = append(d.env, "STACK_INPUT_FILE_PATH="+w.inputPath(), "STACK_INPUT_YAML_FILE="+w.inputPath())
	return err
}

func (d *deployment) removeInput(w *workspace) {
	if d.job.KeepInput {
		d.Noticef("Kept %s, which may hold credentials. With STACK_INPUT_YAML_FILE set to it, plain pulumi works in that folder", w.inputPath())
	} else {
		os.Remove(w.inputPath())
	}
}

// manage performs the operations that need only the stack's name.
func (d *deployment) manage(ctx context.Context, op Operation) error {
	if _, err := d.manifest.Build(nil, false, false); err != nil { // --set may change the labels
		return err
	}
	if err := d.chooseStack(); err != nil {
		return err
	}
	if err := d.findPulumi(ctx); err != nil {
		return err
	}
	name := d.stack.String()
	if op == Cancel || op == Outputs {
		// These must not wait for the run that holds the workspace.
		dir, err := os.MkdirTemp("", "planton-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		args := []string{"stack", "output", "--stack", name}
		if op == Cancel {
			args = []string{"cancel", "--stack", name, "--yes"}
		}
		if err := d.writeProject(dir); err != nil {
			return err
		}
		if op == Outputs {
			if err := d.refuseWrongPassphrase(ctx, dir); err != nil {
				return err
			}
		}
		return d.visibly(ctx, dir, append(args, d.job.Args...)...)
	}
	w, err := d.openWorkspace(ctx)
	if err != nil {
		return err
	}
	defer w.close()
	if op == Init {
		return d.initStack(ctx, w)
	}
	args := []string{"stack", "rm", "--stack", name}
	if !d.job.Confirm {
		args = append(args, "--yes")
	}
	if err := d.refuseWrongPassphrase(ctx, w.dir); err != nil {
		return err
	}
	return d.visibly(ctx, w.dir, append(args, d.job.Args...)...)
}
