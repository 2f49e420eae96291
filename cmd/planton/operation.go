package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// operations makes the commands of one tool. With no tool, each manifest chooses its own.
type operations struct {
	app  app
	tool contract.Tool
}

// operation is one such command, and what its flags fill.
type operation struct {
	op   runner.Operation
	tool contract.Tool
	job  runner.Job
	yes  bool
	// passed are the flags that become the tool's arguments, in this order.
	passed []string
}

func (o operations) command(op runner.Operation, short, name string, aliases ...string) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " -f MANIFEST [-- ARGUMENTS]", Short: short, Aliases: aliases,
		Example: o.example(name), Args: onlyAfterDash,
	}
	c := &operation{op: op, tool: o.tool, job: runner.Job{Provisioner: string(o.tool)}}
	complete := inputFlags(cmd, &c.job)
	c.addFlags(cmd)
	if o.tool.Engine() == contract.Pulumi {
		c.addPulumiFlags(cmd.Flags())
	}
	if o.tool != contract.PulumiTool {
		c.addTofuFlags(cmd)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := o.app.client()
		if err != nil {
			return err
		}
		if err := complete(); err != nil {
			return err
		}
		closeKeyboard, err := c.connect()
		if err != nil {
			return err
		}
		defer closeKeyboard()
		for _, name := range c.passed {
			if set, _ := cmd.Flags().GetBool(name); set {
				c.job.Args = append(c.job.Args, "--"+name)
			}
		}
		c.job.Args = append(c.job.Args, args...)
		c.job.KubeCredentialCommand, _ = os.Executable() // a component that needs it says that it is missing
		return runner.Run(cmd.Context(), client, op, c.job)
	}
	return cmd
}

func (o operations) example(name string) string {
	state := "--stack organization/demo/dev"
	if o.tool.Engine() == contract.Terraform {
		state = "--backend-url s3://state"
	}
	words := strings.TrimSpace(string(o.tool) + " " + name)
	return fmt.Sprintf("planton %s -f namespace.yaml %s --module-version %s", words, state, exampleTag)
}

func onlyAfterDash(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		const format = "unexpected argument %q: name the manifest with -f, and put the tool's arguments after --"
		return fmt.Errorf(format, args[0])
	}
	return nil
}

func (c *operation) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&c.job.Manifest, "manifest", "f", "", manifestUsage)
	flags.StringVar(&c.job.Stack, "stack", "",
		"ORG/PROJECT/STACK. It beats the manifest's annotations, and must agree with its labels. "+
			"For OpenTofu it starts the state's key, unless that is named.")
	flags.StringVar(&c.job.KubeContext, "kube-context", "", "The Kubernetes context, in place of the manifest's.")
	cli.Once(cmd, "manifest", "stack", "kube-context")
	flags.BoolVar(&c.job.KeepInput, "no-cleanup", false,
		"Leave the component's input, with any secrets, in the workspace.")
	flags.BoolVarP(&c.yes, "yes", "y", false, "Do not ask, even on a terminal.")
	if c.op == runner.Outputs {
		c.pass(flags, "json", "Print JSON.", true)
		c.pass(flags, "show-secrets", "Print secret and sensitive outputs too.", true)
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
	showsChanges := slices.Contains([]runner.Operation{runner.Plan, runner.Apply, runner.Refresh, runner.Destroy}, c.op)
	c.pass(flags, "diff", "Show the change to each property.", showsChanges)
	c.pass(flags, "force", "Delete a stack that still has resources.", c.op == runner.Remove)
}

func (c *operation) addTofuFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&c.yes, "auto-approve", false, "The same as --yes.")
	flags.StringVar(&c.job.BackendKey, "backend-key", "", "The name of OpenTofu's state in its bucket or folder.")
	cli.Once(cmd, "backend-key")
	flags.StringArrayVar(&c.job.BackendConfig, "backend-config", nil,
		"A NAME=VALUE setting for OpenTofu's backend, or a file of them. Repeatable.")
	flags.BoolVar(&c.job.Reconfigure, "reconfigure", false, "Have OpenTofu open its backend afresh.")
	flags.BoolVar(&c.job.Upgrade, "upgrade", false, "Take the newest version of each provider that no lock pins.")
	if c.op == runner.Plan {
		c.pass(flags, "destroy", "Have OpenTofu plan to delete everything.", true)
	}
}

// connect gives the job its streams, and decides whether the tool may ask.
func (c *operation) connect() (closeKeyboard func(), err error) {
	keyboard, closeKeyboard := os.Stdin, func() {}
	if c.job.Manifest == "-" || c.job.StackInput == "-" {
		if tty, err := os.Open("/dev/tty"); err == nil {
			keyboard, closeKeyboard = tty, func() { tty.Close() }
		}
	}
	canAsk := cli.IsTerminal(keyboard) && cli.IsTerminal(os.Stdout)
	changes := c.op == runner.Apply || c.op == runner.Destroy
	// Upstream's tofu commands have never gone ahead unasked, so a script may count on that.
	if changes && !canAsk && !c.yes && c.tool.Engine() == contract.Terraform {
		closeKeyboard()
		return nil, fault.Invalid("there is no terminal on which to ask for approval: pass --auto-approve")
	}
	c.job.Confirm = canAsk && !c.yes
	c.job.Stdin = keyboard
	c.job.Stdout = os.Stdout
	c.job.Stderr = os.Stderr
	return closeKeyboard, nil
}
