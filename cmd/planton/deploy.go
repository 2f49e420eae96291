package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
)

// providers had a credentials flag each in upstream's CLI up to v0.3.29.
var providers = []string{
	"atlas", "auth0", "aws", "azure", "cloudflare", "confluent", "gcp", "kubernetes", "openfga", "snowflake",
}

const manifestUsage = "The manifest: a path, - for standard input, or a URL."

// inputFlags adds the flags beside -f that make up a job's input. The function that it returns completes the job.
func inputFlags(cmd *cobra.Command, job *runner.Job) func() error {
	flags := cmd.Flags()
	flags.StringVarP(&job.StackInput, "iac-input", "i", "", "A component's whole input, which gets no defaults.")
	stackInput := flags.String("stack-input", "", "The earlier name of --iac-input.")
	flags.StringVar(&job.InputDir, "input-dir", "", "A folder that holds target.yaml.")
	flags.StringVar(&job.KustomizeDir, "kustomize-dir", "", "A kustomize folder, with --overlay.")
	flags.StringVar(&job.Overlay, "overlay", "", "The overlay to build, from the folder overlays.")
	flags.StringVarP(&job.ProviderConfig, "provider-config", "p", "",
		"A file of provider credentials. --aws-provider-config and its like work too.")
	flags.StringArrayVar(&job.Set, "set", nil, "Change a field: spec.ports[0].name=http. Repeatable.")
	flags.StringVar(&job.ModuleDir, "module-dir", "",
		"Run the Pulumi program in this folder, in place of the published one.")
	var older []*string
	for _, provider := range providers {
		older = append(older, flags.String(provider+"-provider-config", "", ""))
		flags.Lookup(provider + "-provider-config").Hidden = true
		cli.Once(cmd, provider+"-provider-config")
	}
	cli.Once(cmd, "iac-input", "stack-input", "input-dir", "kustomize-dir", "overlay", "provider-config", "module-dir")
	return func() error {
		if *stackInput != "" && job.StackInput != "" && *stackInput != job.StackInput {
			return fault.Invalid("--stack-input is the earlier name of --iac-input: pass one of them")
		}
		job.StackInput = cmp.Or(job.StackInput, *stackInput)
		for _, path := range older {
			if *path != "" && job.ProviderConfig != "" && *path != job.ProviderConfig {
				const format = "a component takes one provider configuration, and both %s and %s are given"
				return fault.Invalid(format, job.ProviderConfig, *path)
			}
			job.ProviderConfig = cmp.Or(job.ProviderConfig, *path)
		}
		return nil
	}
}

func (a app) deployCommands() []*cobra.Command {
	const (
		plan    = "Show what apply would change"
		apply   = "Deploy a manifest"
		refresh = "Bring the stack's state in line with what is really there"
		destroy = "Delete the stack's resources"
		create  = "Create the manifest's stack"
	)
	group := &cobra.Command{Use: "pulumi", Short: "The same operations under Pulumi's names, and stack upkeep"}
	group.AddCommand(
		a.operation(runner.Init, create, "pulumi init"),
		a.operation(runner.Plan, plan, "pulumi preview"),
		a.operation(runner.Apply, apply, "pulumi up", "update"),
		a.operation(runner.Refresh, refresh, "pulumi refresh"),
		a.operation(runner.Destroy, destroy, "pulumi destroy"),
		a.operation(runner.Remove, "Delete the stack itself and its history", "pulumi delete", "rm"),
		a.operation(runner.Cancel, "Release a stack that an interrupted run left locked", "pulumi cancel"),
	)
	return []*cobra.Command{
		group,
		a.operation(runner.Init, create, "init"),
		a.operation(runner.Plan, plan, "plan", "preview"),
		a.operation(runner.Apply, apply, "apply"),
		a.operation(runner.Refresh, refresh, "refresh"),
		a.operation(runner.Destroy, destroy, "destroy", "delete"),
		a.operation(runner.Outputs, "Print the stack's outputs", "outputs"),
	}
}

func (a app) operation(op runner.Operation, short, words string, aliases ...string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   strings.TrimPrefix(words, "pulumi ") + " -f MANIFEST [-- PULUMI_ARGUMENTS]",
		Short: short, Aliases: aliases,
		Example: "planton " + words + " -f namespace.yaml --stack organization/demo/dev " +
			"--module-version " + exampleTag,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				const format = "unexpected argument %q: name the manifest with -f, and put Pulumi's arguments after --"
				return fmt.Errorf(format, args[0])
			}
			return nil
		},
	}
	var job runner.Job
	flags := cmd.Flags()
	flags.StringVarP(&job.Manifest, "manifest", "f", "", manifestUsage)
	complete := inputFlags(cmd, &job)
	flags.StringVar(&job.Stack, "stack", "",
		"ORG/PROJECT/STACK. It beats the manifest's annotations, and must agree with its labels.")
	flags.StringVar(&job.KubeContext, "kube-context", "", "The Kubernetes context, in place of the manifest's.")
	cli.Once(cmd, "manifest", "stack", "kube-context")
	flags.BoolVar(&job.KeepInput, "no-cleanup", false,
		"Leave the component's input, with any credentials, in the workspace.")
	yes := flags.BoolP("yes", "y", false, "Do not ask, even on a terminal.")
	// Upstream takes these on every operation, so pipelines pass them where they mean nothing.
	applies := map[string]bool{
		"diff":  op == runner.Plan || op == runner.Apply || op == runner.Refresh || op == runner.Destroy,
		"force": op == runner.Remove,
	}
	flags.Bool("diff", false, "Show the change to each property.")
	flags.Bool("force", false, "Delete a stack that still has resources.")
	flags.Lookup("diff").Hidden = !applies["diff"]
	flags.Lookup("force").Hidden = !applies["force"]
	if op == runner.Outputs {
		applies["json"], applies["show-secrets"] = true, true
		flags.Bool("json", false, "Print JSON.")
		flags.Bool("show-secrets", false, "Print secret and sensitive outputs too.")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.client()
		if err != nil {
			return err
		}
		if err := complete(); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(applies)) {
			if set, _ := flags.GetBool(name); set && applies[name] {
				job.Args = append(job.Args, "--"+name)
			}
		}
		keyboard := os.Stdin
		if job.Manifest == "-" || job.StackInput == "-" {
			if tty, err := os.Open("/dev/tty"); err == nil {
				defer tty.Close()
				keyboard = tty
			}
		}
		job.KubeCredentialCommand, _ = os.Executable() // a component that needs it says that it is missing
		job.Confirm = !*yes && cli.IsTerminal(keyboard) && cli.IsTerminal(os.Stdout)
		job.Args = append(job.Args, args...)
		job.Stdin = keyboard
		job.Stdout = os.Stdout
		job.Stderr = os.Stderr
		return runner.Run(cmd.Context(), c, op, job)
	}
	return cmd
}
