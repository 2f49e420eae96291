package states

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// backends are the engines, as the keepers of states.
type backends map[contract.Engine]engine.Engine

// checkStack fails if Pulumi is known to have no stack of a name.
func (all backends) checkStack(ctx context.Context, name string) error {
	held, err := all[contract.Pulumi].States(ctx, engine.NamesOnly)
	if errors.Is(err, engine.ErrNoBackend) {
		// If only tofu has a backend, the name is a slip for one of its states.
		var tofusErr error
		held, tofusErr = all[contract.Terraform].States(ctx, engine.NamesOnly)
		if tofusErr != nil {
			return err
		}
	} else if err != nil || slices.Contains(namesIn(held), name) {
		return nil //nolint:nilerr // a stack may be open to someone who may not list them all
	}
	return engine.NoState("there is no stack %s in %s%s", name, held.Backend, all.hint(ctx, name))
}

// hint ends the message for a name that is not there.
func (all backends) hint(ctx context.Context, name string) string {
	var names []string
	for _, keeper := range all {
		held, _ := keeper.States(ctx, engine.NamesOnly) // the error stands without a hint
		names = append(names, namesIn(held)...)
	}
	return cmp.Or(spelling.Hint(name, names), "; 'planton stacks' lists what there is")
}

func namesIn(held engine.Inventory) (names []string) {
	for _, state := range held.States {
		names = append(names, state.Name)
	}
	return names
}
