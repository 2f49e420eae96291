package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
)

// providers had a credentials flag each in upstream's CLI up to v0.3.29.
var providers = []string{
	"atlas", "auth0", "aws", "azure", "cloudflare", "confluent", "gcp", "kubernetes", "openfga", "snowflake",
}

const manifestUsage = "The manifest: a path, - for standard input, or a URL."

// inputFlags adds the flags beside -f that make up a job's input. The function that it returns completes the job.
func inputFlags(cmd *cobra.Command, job *deploy.Job) func() error {
	flags, in := cmd.Flags(), &job.Manifest
	flags.StringVarP(&in.StackInput, "iac-input", "i", "", "A component's whole input, which gets no defaults.")
	stackInput := flags.String("stack-input", "", "The earlier name of --iac-input.")
	flags.StringVar(&in.InputDir, "input-dir", "", "A folder that holds target.yaml.")
	flags.StringVar(&in.KustomizeDir, "kustomize-dir", "", "A kustomize folder, with --overlay.")
	flags.StringVar(&in.Overlay, "overlay", "", "The overlay to build, from the folder overlays.")
	flags.StringVarP(&in.ProviderConfig, "provider-config", "p", "",
		"A file of provider credentials. --aws-provider-config and its like work too.")
	flags.StringArrayVar(&in.Set, "set", nil, "Change a field: spec.ports[0].name=http. Repeatable.")
	flags.StringArrayVar(&in.SetEnv, "set-env", nil,
		"Give a field a secret from a variable: spec.password=DB_PASSWORD. Repeatable.")
	flags.StringArrayVar(&in.SetFile, "set-file", nil,
		"Give a field a secret from a file: spec.key=tls.key. Repeatable.")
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
		if *stackInput != "" && in.StackInput != "" && *stackInput != in.StackInput {
			return fault.Invalid("--stack-input is the earlier name of --iac-input: pass one of them")
		}
		in.StackInput = cmp.Or(in.StackInput, *stackInput)
		for _, path := range older {
			if *path != "" && in.ProviderConfig != "" && *path != in.ProviderConfig {
				const format = "a component takes one provider configuration, and both %s and %s are given"
				return fault.Invalid(format, in.ProviderConfig, *path)
			}
			in.ProviderConfig = cmp.Or(in.ProviderConfig, *path)
		}
		return nil
	}
}

// setFlags is inputFlags with an -f that takes a set. The function also takes further manifests.
func setFlags(cmd *cobra.Command, job *deploy.Job) func(further ...string) error {
	locations := cmd.Flags().StringArrayP("manifest", "f", nil,
		"A manifest or several: a file, a folder, - for standard input, or a URL. Repeatable.")
	complete := inputFlags(cmd, job)
	return func(further ...string) error {
		all := slices.Concat(*locations, further)
		if len(all) == 2 && all[0] == "" { // a wrapper's default, which the user's own -f replaces
			all = all[1:]
		}
		if len(all) > 1 && slices.Contains(all, "") {
			return fault.Invalid("one -f is empty, so the set may lack a part: is a variable not set?")
		}
		if len(all) > 0 {
			job.Manifest.Manifest = all[0]
			job.Manifest.Further = all[1:]
		}
		return complete()
	}
}

// oneFlags is inputFlags with an -f that takes one manifest, which may be the argument instead.
func oneFlags(cmd *cobra.Command, job *deploy.Job) func(args []string) error {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Flags().StringVarP(&job.Manifest.Manifest, "manifest", "f", "", manifestUsage)
	cli.Once(cmd, "manifest")
	complete := inputFlags(cmd, job)
	return func(args []string) error {
		if len(args) == 1 && job.Manifest.Manifest != "" {
			return fault.Invalid("name one manifest, with -f or as the argument")
		}
		job.Manifest.Manifest = cmp.Or(append(args, job.Manifest.Manifest)...)
		return complete()
	}
}
