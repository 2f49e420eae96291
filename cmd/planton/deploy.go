package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/client/runner"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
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
		"Run the Pulumi program or Terraform module in this folder, in place of the published one.")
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

// What the operations do.
const (
	planShort    = "Show what apply would change"
	applyShort   = "Deploy a manifest"
	refreshShort = "Bring the state in line with what is really there"
	destroyShort = "Delete the manifest's resources"
	outputsShort = "Print the outputs"
)

func (a app) deployCommands() []*cobra.Command {
	pulumi := operations{app: a, tool: contract.PulumiTool}
	group := &cobra.Command{Use: "pulumi", Short: "The same operations under Pulumi's names, and stack upkeep"}
	group.AddCommand(
		pulumi.command(runner.Init, "Create the manifest's stack", "init"),
		pulumi.command(runner.Plan, planShort, "preview"),
		pulumi.command(runner.Apply, applyShort, "up", "update"),
		pulumi.command(runner.Refresh, refreshShort, "refresh"),
		pulumi.command(runner.Destroy, destroyShort, "destroy"),
		pulumi.command(runner.Remove, "Delete the stack itself and its history", "delete", "rm"),
		pulumi.command(runner.Cancel, "Release a stack that an interrupted run left locked", "cancel"),
	)
	either := operations{app: a}
	return []*cobra.Command{
		group,
		a.tofuGroup(contract.TofuTool, "The same operations with OpenTofu, whatever the manifest names"),
		a.tofuGroup(contract.TerraformTool, "The same operations with the terraform on PATH"),
		either.command(runner.Init, "Create the manifest's stack, or make its module ready to plan", "init"),
		either.command(runner.Plan, planShort, "plan", "preview"),
		either.command(runner.Apply, applyShort, "apply"),
		either.command(runner.Refresh, refreshShort, "refresh"),
		either.command(runner.Destroy, destroyShort, "destroy", "delete"),
		either.command(runner.Outputs, outputsShort, "outputs"),
	}
}
