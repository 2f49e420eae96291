package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

func (a app) tofuGroup(tool contract.Tool, short string) *cobra.Command {
	group := &cobra.Command{Use: string(tool), Short: short}
	o := operations{app: a, tool: tool}
	unlock := o.command(engine.Cancel, "Release a state that an interrupted run left locked", "force-unlock")
	unlock.Use = "force-unlock -f MANIFEST LOCK_ID"
	unlock.Example += " 9db590f1-b6fe-c5f2-2678-8804f089deba"
	unlock.Args = cobra.ExactArgs(1)
	group.AddCommand(
		o.command(engine.Init, "Fetch the module and its providers, and open its backend", "init"),
		o.command(engine.Plan, planShort, "plan"),
		o.command(engine.Apply, applyShort, "apply"),
		o.command(engine.Refresh, refreshShort, "refresh"),
		o.command(engine.Destroy, destroyShort, "destroy"),
		o.command(engine.Outputs, outputsShort, "outputs", "output"),
		unlock,
	)
	if tool == contract.TofuTool {
		group.AddCommand(a.loadVariablesCommand(), a.generateVariablesCommand())
	}
	return group
}

func (a app) loadVariablesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "load-tfvars -f MANIFEST", Short: "Print the variables that a manifest gives its module, secrets included",
		Example: "planton tofu load-tfvars -f namespace.yaml --module-version " + exampleTag,
	}
	job := deploy.Job{Tool: contract.TofuTool}
	complete := oneFlags(cmd, &job)
	cmd.RunE = a.withoutLock(func(ctx context.Context, p *project.Project, args []string) error {
		if err := complete(args); err != nil {
			return err
		}
		resource, err := deploy.OpenOne(ctx, p, job)
		if err != nil {
			return err
		}
		task, done, err := resource.Draft(ctx)
		if err != nil {
			return err
		}
		defer done()
		text, err := tofu.New(p).Variables(task)
		if err != nil {
			return err
		}
		_, err = os.Stdout.Write(text)
		return err
	})
	return cmd
}

func (a app) generateVariablesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "generate-variables KIND", Short: "Print a variables.tf for a module of your own",
		Example: "planton tofu generate-variables KubernetesNamespace --output-file variables.tf",
	}
	file := cmd.Flags().String("output-file", "", "Write to this file.")
	cli.Once(cmd, "output-file")
	return a.kindCommand(cmd, func(s *schema.Schema, _ string) error {
		if *file != "" {
			return atomicfile.WriteBytes(*file, 0o644, variables.Declare(s))
		}
		_, err := os.Stdout.Write(variables.Declare(s))
		return err
	})
}

// toolFlag is a flag that takes pulumi, tofu or terraform.
type toolFlag struct{ value contract.Tool }

func provisionerFlag(cmd *cobra.Command) *toolFlag {
	flag := &toolFlag{}
	cmd.Flags().Var(flag, "provisioner",
		"tofu or terraform, for what is deployed with 'planton tofu' or 'planton terraform'.")
	cli.Once(cmd, "provisioner")
	return flag
}

func (f *toolFlag) String() string { return string(f.value) }

func (f *toolFlag) Type() string { return "string" }

func (f *toolFlag) Set(text string) error {
	tool, ok := contract.ParseTool(text)
	if !ok {
		return errors.New("write pulumi, tofu or terraform")
	}
	f.value = tool
	return nil
}
