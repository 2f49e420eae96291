package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// operations makes the commands of one tool. With no tool, each manifest chooses its own.
type operations struct {
	app  app
	tool contract.Tool
}

// operation is one such command, and what its flags fill.
type operation struct {
	op  engine.Operation
	job deploy.Job
	yes bool
	// passed are the flags that become the tool's arguments, in this order.
	passed []string

	// These are for a state that is named with no manifest.
	isByState bool
	kind      string

	// These are for a set.
	only   []string
	atOnce int
	// summary says how the run is summed up.
	summary summary
}

// takesSet reports whether an operation is one for several manifests too.
func takesSet(op engine.Operation) bool { return op.ReachesResources() || op == engine.Outputs }

func (o operations) command(op engine.Operation, short, name string, aliases ...string) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " -f MANIFEST [-- ARGUMENTS]", Short: short, Aliases: aliases,
		Example: o.example(name), Args: onlyAfterDash,
	}
	c := &operation{op: op, job: deploy.Job{Tool: o.tool}}
	complete := setFlags(cmd, &c.job)
	c.addFlags(cmd)
	if takesSet(op) {
		cmd.Use = name + " -f FILE|DIR... [-- ARGUMENTS]"
		cmd.Example += "\nplanton " + o.words(name) + " -f envs/prod"
		c.addSetFlags(cmd)
	} else {
		cmd.Flags().Lookup("manifest").Usage = manifestUsage
	}
	if o.tool.Engine() == contract.Pulumi {
		c.addPulumiFlags(cmd.Flags())
	}
	if o.tool != contract.PulumiTool {
		c.addTofuFlags(cmd)
	}
	if takesState(op) {
		c.addStateFlags(cmd)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := complete(); err != nil {
			return err
		}
		if err := c.chooseByState(cmd.Flags()); err != nil {
			return err
		}
		if cmd.Flags().Changed("only") && len(c.only) == 0 {
			return fault.Invalid("--only is empty, and would leave the whole set picked: is a variable not set?")
		}
		options := &c.job.Options
		for _, name := range c.passed {
			if set, _ := cmd.Flags().GetBool(name); set {
				options.Args = append(options.Args, "--"+name)
			}
		}
		options.Args = append(options.Args, args...)
		options.KubeCredentialCommand, _ = os.Executable() // a component that needs it says that it is missing
		return c.run(cmd.Context(), o.app)
	}
	return cmd
}

func (o operations) example(name string) string {
	state := "--stack organization/demo/dev"
	if o.tool.Engine() == contract.Terraform {
		state = "--backend-url s3://state"
	}
	return fmt.Sprintf("planton %s -f namespace.yaml %s --module-version %s", o.words(name), state, exampleTag)
}

func (o operations) words(name string) string { return strings.TrimSpace(string(o.tool) + " " + name) }

func onlyAfterDash(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		const format = "unexpected argument %q: name the manifest with -f, and put the tool's arguments after --"
		return fmt.Errorf(format, args[0])
	}
	return nil
}

func (c *operation) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.job.Options.Stack, "stack", "",
		"ORG/PROJECT/STACK. It beats the manifest's annotations, and must agree with its labels. "+
			"For OpenTofu it starts the state's key, unless that is named.")
	flags.StringVar(&c.job.Options.KubeContext, "kube-context", "",
		"The Kubernetes context, in place of the manifest's.")
	cli.Once(cmd, "stack", "kube-context")
	flags.BoolVar(&c.job.Options.KeepInput, "no-cleanup", false,
		"Leave the component's input, with any secrets, in the workspace.")
	flags.BoolVarP(&c.yes, "yes", "y", false, "Do not ask, even on a terminal.")
	if c.op == engine.Outputs {
		c.pass(flags, "json", "Print JSON.", true)
		c.pass(flags, "show-secrets", "Print secret and sensitive outputs too.", true)
	}
}

func (c *operation) addSetFlags(cmd *cobra.Command) {
	flags, options := cmd.Flags(), &c.job.Options
	flags.StringSliceVar(&c.only, "only", nil,
		"Pick a part of a set: NAME, KIND/NAME, ENV/KIND/NAME, a file or a folder, with * for any text. Repeatable.")
	flags.IntVar(&c.atOnce, "parallel", 10, "How many of a set's resources run side by side.")
	if c.op == engine.Outputs {
		return
	}
	flags.DurationVar(&options.LockTimeout, "lock-timeout", 0,
		"How long to wait for a state that another job has locked.")
	flags.BoolVar(&c.summary.asJSON, "json", false, "Print a summary as JSON, and the tool's log to standard error.")
	flags.StringVar(&c.summary.markdown, "markdown", "", "Write a summary for a pull request to this file.")
	cli.Once(cmd, "markdown")
	if c.op.Creates() {
		flags.BoolVar(&options.Refresh, "refresh", false, "Start from what is really deployed, and so find drift.")
	}
	if c.op == engine.Plan {
		flags.BoolVar(&c.summary.exitsByChanges, detailedExitCode, false,
			"Exit with 0 for no changes, 2 for changes, and never with 2 for a failure.")
		flags.BoolVar(&options.LeaveBackend, "no-create-stack", false,
			"Create nothing in the backend. The plan of a set never does.")
	}
}

// pass adds a flag that becomes the tool's. Upstream takes some on every
// operation, so pipelines pass them where they mean nothing: there they are hidden, and dropped.
func (c *operation) pass(flags *pflag.FlagSet, name, usage string, applies bool) {
	flags.Bool(name, false, usage)
	flags.Lookup(name).Hidden = !applies
	if applies {
		c.passed = append(c.passed, name)
	}
}

func (c *operation) addPulumiFlags(flags *pflag.FlagSet) {
	c.pass(flags, "diff", "Show the change to each property.", c.op.ReachesResources())
	c.pass(flags, "force", "Delete a stack that still has resources.", c.op == engine.Remove)
}

func (c *operation) addTofuFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&c.yes, "auto-approve", false, "The same as --yes.")
	flags.StringVar(&c.job.Options.StateKey, "backend-key", "", "The name of OpenTofu's state in its bucket or folder.")
	cli.Once(cmd, "backend-key")
	flags.StringArrayVar(&c.job.Options.BackendConfig, "backend-config", nil,
		"A NAME=VALUE setting for OpenTofu's backend, or a file of them. Repeatable.")
	flags.BoolVar(&c.job.Options.Reconfigure, "reconfigure", false, "Have OpenTofu open its backend afresh.")
	flags.BoolVar(&c.job.Options.Upgrade, "upgrade", false,
		"Take the newest version of each provider that no lock pins.")
	if c.op == engine.Plan {
		c.pass(flags, "destroy", "Have OpenTofu plan to delete everything.", true)
	}
}
