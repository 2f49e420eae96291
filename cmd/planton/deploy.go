package main

import (
	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// What the operations do.
const (
	planShort    = "Show what apply would change"
	applyShort   = "Deploy a manifest, or a set of them"
	refreshShort = "Bring the state in line with what is really there"
	destroyShort = "Delete the resources of a manifest, or of a set"
	outputsShort = "Print the outputs"
)

func (a app) deployCommands() []*cobra.Command {
	pulumi := operations{app: a, tool: contract.PulumiTool}
	group := &cobra.Command{Use: "pulumi", Short: "The same operations under Pulumi's names, and stack upkeep"}
	group.AddCommand(
		pulumi.command(engine.Init, "Create the manifest's stack", "init"),
		pulumi.command(engine.Plan, planShort, "preview"),
		pulumi.command(engine.Apply, applyShort, "up", "update"),
		pulumi.command(engine.Refresh, refreshShort, "refresh"),
		pulumi.command(engine.Destroy, destroyShort, "destroy"),
		pulumi.command(engine.Remove, "Delete the stack itself and its history", "delete", "rm"),
		pulumi.command(engine.Cancel, "Release a stack that an interrupted run left locked", "cancel"),
	)
	either := operations{app: a}
	return []*cobra.Command{
		group,
		a.tofuGroup(contract.TofuTool, "The same operations with OpenTofu, whatever the manifest names"),
		a.tofuGroup(contract.TerraformTool, "The same operations with the terraform on PATH"),
		either.command(engine.Init, "Create the manifest's stack, or make its module ready to plan", "init"),
		either.command(engine.Plan, planShort, "plan", "preview"),
		either.command(engine.Apply, applyShort, "apply"),
		either.command(engine.Refresh, refreshShort, "refresh"),
		either.command(engine.Destroy, destroyShort, "destroy", "delete"),
		either.command(engine.Outputs, outputsShort, "outputs"),
	}
}
