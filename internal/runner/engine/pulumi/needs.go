package pulumi

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

func (x *execution) Needs() []engine.Need {
	if !x.task.Operation.ReachesResources() {
		return []engine.Need{x.fetchCLI}
	}
	return []engine.Need{x.fetchCLI, x.checkPlugins}
}

// checkPlugins leaves one that is missing for Pulumi to ask for: a linked SDK need not be used.
func (x *execution) checkPlugins(ctx context.Context) error {
	return x.engine.plugins.Check(ctx, x.linked)
}

// getCLI asks for Pulumi's language hosts only if something may run that is not a Go binary.
func (x *execution) getCLI(ctx context.Context) (pulumicli.CLI, error) {
	finder := x.engine.cli
	switch {
	case !x.task.Operation.ReachesResources():
		return finder.Get(ctx, pulumicli.Core)
	case x.needsLanguageHosts():
		return finder.Get(ctx, pulumicli.Everything)
	case x.to.backend.IsSelfManaged():
		return finder.Get(ctx, pulumicli.Core)
	}
	// Pulumi Cloud can require a policy pack of any stack. Most have none, and Pulumi stops if one cannot run.
	cli, err := finder.Get(ctx, pulumicli.Everything)
	if !errors.Is(err, pulumicli.ErrNoLanguageHosts) || ctx.Err() != nil {
		return cli, err
	}
	x.engine.report.Noticef("Going on, although a policy pack could not run: %v", err)
	return finder.Get(ctx, pulumicli.Core)
}

// needsLanguageHosts reports whether the program is the user's own, a policy pack is named, or a plugin is source code.
func (x *execution) needsLanguageHosts() bool {
	isPolicy := func(arg string) bool { return strings.HasPrefix(arg, "--policy-pack") }
	if x.hasSourceProgram() || slices.ContainsFunc(x.task.Args, isPolicy) {
		return true
	}
	return plugincache.Default().HasSource()
}

// hasSourceProgram reports whether there is a program, and it is no Go binary.
func (x *execution) hasSourceProgram() bool {
	return x.task.Program.Binary.Path == "" && x.task.Program.Dir != ""
}

// handover sends archives for a program whose language host is not planton, and may name checksums.
func (x *execution) handover() plugins.Handover {
	if x.hasSourceProgram() {
		return plugins.AsArchive
	}
	return plugins.InPlace
}

func (x *execution) fetchCLI(ctx context.Context) error {
	cli, err := x.getCLI(ctx)
	if err != nil {
		return err
	}
	if err := machine.CheckExecutable(cli.Path, "PLANTON_HOME"); err != nil {
		return err
	}
	x.cli = cli
	paths := anchor{moduleDir: x.task.ModuleDir}.variables()
	x.env = x.engine.cli.Env(append(paths, x.to.backend.Env(), "PYTHONDONTWRITEBYTECODE=1")...)
	if x.engine.pins.HasFile() {
		x.env = append(x.env, "PULUMI_IGNORE_AMBIENT_PLUGINS=true") // one on PATH would win over the locked one
	}
	if x.to.backend.IsSelfManaged() {
		// For what the stack's file cannot say, such as state that came from Pulumi Cloud.
		x.env = append(x.env, "PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER=true")
	}
	return nil
}
