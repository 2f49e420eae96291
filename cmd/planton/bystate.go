package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/states"
)

// takesState reports whether an operation can do with a state's name, in place of a manifest.
func takesState(op engine.Operation) bool {
	return op == engine.Outputs || op == engine.Destroy || op == engine.Cancel || op == engine.Remove
}

// addStateFlags follows all the other flags, since it changes what some say.
func (c *operation) addStateFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Lookup("stack").Usage += " With no manifest, a name that 'planton stacks' prints."
	if c.op == engine.Outputs {
		flags.StringVar(&c.kind, "kind", "",
			"With no manifest, the kind whose schema says which outputs are sensitive, or none.")
		cli.Once(cmd, "kind")
	}
	if c.op != engine.Destroy {
		return
	}
	if flags.Lookup("force") == nil {
		flags.Bool("force", false, "")
	}
	force := flags.Lookup("force")
	force.Hidden = false
	force.Usage = "With no manifest, skip delete hooks, and go on although the resources are not found."
}

// chooseByState decides whether the command names only a state. It goes by
// the flags that are passed, so that -f "$UNSET" is still an error.
func (c *operation) chooseByState(flags *pflag.FlagSet) error {
	manifestFlags := []string{"manifest", "iac-input", "stack-input", "input-dir", "kustomize-dir", "overlay"}
	options, in := &c.job.Options, c.job.Manifest
	namesState := options.Stack != "" || options.StateKey != ""
	c.isByState = takesState(c.op) && namesState && !slices.ContainsFunc(manifestFlags, flags.Changed)
	switch {
	case !c.isByState && c.kind != "":
		return fault.Invalid("--kind is for --stack with no manifest: drop it")
	case !c.isByState:
		return nil
	case in.ProviderConfig != "":
		return fault.Invalid("a provider configuration needs the manifest: name that with -f, " +
			"or give the credentials in the provider's own variables")
	case c.job.ModuleDir != "" || len(slices.Concat(in.Set, in.SetEnv, in.SetFile, c.only)) > 0:
		return fault.Invalid("--module-dir, --only, --set and its like need the manifest: name that with -f")
	}
	options.Force, _ = flags.GetBool("force") // not every command has it
	return nil
}

// runByState obeys the lock at or above the current folder.
func (c *operation) runByState(ctx context.Context, p *project.Project) (outcome.Run, error) {
	p, err := p.UnderLockOf("")
	if err != nil {
		return outcome.Run{}, err
	}
	return states.Run(ctx, p, c.op, states.Job{Tool: c.job.Tool, Kind: c.kind, Options: c.job.Options})
}
