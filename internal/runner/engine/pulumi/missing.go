package pulumi

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// checkNeedsNoProgram lets a destroy whose input lacks a value go on from the state alone, unless that has hooks.
func (x *execution) checkNeedsNoProgram(ctx context.Context) error {
	_, resources, err := x.savedResources(ctx)
	if err != nil {
		return err
	}
	if hook, _ := resources.firstDeleteHook(); hook != "" {
		return x.hookNeedsValue(hook)
	}
	x.engine.report.Noticef("Destroying from the state alone, because of %v", x.task.Missing)
	return nil
}

func (x *execution) hookNeedsValue(hook string) error {
	name := x.to.stack.InFull(x.to.backend)
	if x.to.stack.Org == "" && !x.to.backend.IsSelfManaged() {
		name = "ORG/" + name // only Pulumi Cloud knows which is meant
	}
	words := []string{"planton", "destroy", "--stack", name, "--force"}
	if url, _ := x.to.backend.Shareable(); url != "" {
		words = append(words, "--backend-url", url)
	}
	const format = "%w\nThe stack has the delete hook %s, which cannot run without that value. " +
		"Supply it, or skip the hooks with:\n  %s"
	return fmt.Errorf(format, x.task.Missing, hook, engine.CommandLine(words...))
}
