package runner

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// lazyPlugins is the first CLI known to have --skip-plugin-pre-install.
const lazyPlugins = "v3.248.0"

// deploy performs the operations that involve the program or its providers.
func (d *deployment) deploy(ctx context.Context, op Operation) (err error) {
	d.job.Args = d.anchor().arguments(d.job.Args)
	d.program, err = d.Program(ctx, d.ref, d.job.ModuleDir, false)
	if err != nil {
		return err
	}
	defer d.program.Close()
	if err := d.prepare(ctx, op); err != nil {
		return err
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
	d.env = append(d.env, d.componentEnv(op, w.inputPath())...)
	stopRouting, err := d.routePlugins(ctx)
	if err != nil {
		return err
	}
	defer stopRouting()
	args := d.arguments(op)
	if semver.Compare(d.pulumi.Version, lazyPlugins) >= 0 && d.program.Binary.Path != "" {
		args = append(args, "--skip-plugin-pre-install")
	} else {
		// An older CLI installs whatever it is told of, used or not.
		plugins = slices.DeleteFunc(plugins, func(p pulumidist.Plugin) bool { return !plugincache.Default().Has(p) })
	}
	if d.program.Binary.Path != "" {
		host, err := startHost(&host{
			binary: d.program.Binary, stack: d.stack, plugins: plugins, env: d.env, dir: w.dir,
			mayRun: d.runsProgram(op), masker: d.masker,
		})
		if err != nil {
			return err
		}
		defer host.close()
		args = append(args, "--client="+host.address)
	}
	err = d.runIn(ctx, w, op, args)
	d.diagnose(ctx, err)
	return err
}

// creates reports whether an operation may make the stack, and resources in it.
func (op Operation) creates() bool { return op == Plan || op == Apply }

// prepare builds the program's input, and chooses where the deploy goes.
func (d *deployment) prepare(ctx context.Context, op Operation) (err error) {
	d.schema, err = d.Schema(d.program, d.ref)
	if err != nil {
		return err
	}
	// Rules are not checked on the way down: a stack must be removable even if its manifest no longer passes.
	if err := d.buildInput(op.creates()); err != nil {
		return err
	}
	if d.schema != nil && d.runsProgram(op) {
		if _, err := d.schema.InputVariable(); err != nil {
			return err
		}
	}
	if d.program.Binary.Path != "" && d.runsProgram(op) {
		if err := clientconfig.CheckExecutable(d.program.Binary.Path, "PLANTON_HOME"); err != nil {
			return err
		}
	}
	return d.steer(ctx)
}

// runsProgram reports whether Pulumi will start the program, or work from state alone.
func (d *deployment) runsProgram(op Operation) bool {
	runs := op.creates() || op == Destroy && d.contract.DestroyRuns
	for _, arg := range d.job.Args {
		if strings.HasPrefix(arg, "--run-program") && !op.creates() {
			runs = arg != "--run-program=false"
		}
	}
	return runs
}

// runIn opens the stack in its workspace, and runs Pulumi there.
func (d *deployment) runIn(ctx context.Context, w *workspace, op Operation, args []string) error {
	jobArgs, err := d.openStack(ctx, w, op.creates())
	if err != nil {
		return err
	}
	defer d.removeInput(w)
	if err := os.WriteFile(w.inputPath(), d.effective.Input, 0o600); err != nil {
		return err
	}
	sensitive := d.sensitiveOutputs()
	if len(sensitive) > 0 {
		args = append(args, "--suppress-outputs")
	}
	if err := d.visibly(ctx, w.dir, append(args, jobArgs...)...); err != nil {
		return err
	}
	if op == Apply && len(sensitive) > 0 {
		d.reportOutputs(ctx, w.dir, sensitive)
	}
	return nil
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
	if op == Destroy && d.contract.DestroyRuns {
		args = append(args, "--run-program") // without it, delete hooks are skipped in silence
	}
	return args
}

// componentEnv tells the program of its input and its task, by the variables of every generation.
func (d *deployment) componentEnv(op Operation, inputPath string) (env []string) {
	for _, channel := range contract.Channels {
		env = append(env, channel.Path+"="+inputPath)
	}
	if op == Destroy {
		env = append(env, contract.OperationVariable+"=destroy")
	}
	if d.kubeContext != "" {
		env = append(env, contract.KubeContextVariable+"="+d.kubeContext)
	}
	if d.job.KubeCredentialCommand != "" {
		env = append(env, contract.KubeCommandVariable+"="+d.job.KubeCredentialCommand)
	}
	return env
}

func (d *deployment) removeInput(w *workspace) {
	if !d.job.KeepInput {
		os.Remove(w.inputPath())
		return
	}
	variable := contract.Channels[0].Path
	if d.schema != nil {
		own, _ := d.schema.InputVariable() // with none, the newest is the best guess
		variable = cmp.Or(own, variable)
	}
	d.Noticef("Kept %s, which may hold credentials. With %s set to it, plain pulumi works in that folder", w.inputPath(), variable)
}
