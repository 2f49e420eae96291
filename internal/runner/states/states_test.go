package states

import (
	"context"
	"errors"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestANameTellsItsEngine(t *testing.T) {
	for _, c := range []struct {
		stack, key  string
		named, want contract.Tool
	}{
		{stack: "organization/a/b", want: contract.PulumiTool},
		{stack: "prod/a/b.tfstate", want: contract.TofuTool},
		{key: "team/site", want: contract.TofuTool},
		{stack: "organization/a/b.tfstate", named: contract.PulumiTool, want: contract.PulumiTool},
		{stack: "team/site", named: contract.TerraformTool, want: contract.TerraformTool},
	} {
		job := Job{Tool: c.named, Options: engine.Options{Stack: c.stack, StateKey: c.key}}
		task := tk.Must(job.task(engine.Destroy))
		tk.Equal(t, "the tool of "+task.Stack, task.Ref.Tool, c.want)
		tk.Equal(t, "the name", task.Stack, c.stack+c.key)
	}
}

// listing is an engine that only lists.
type listing struct {
	engine.Engine
	name string
	err  error
}

func (l listing) States(context.Context, engine.Detail) (engine.Inventory, error) {
	if l.err != nil {
		return engine.Inventory{}, l.err
	}
	return engine.Inventory{Backend: "here", States: []engine.State{{Name: l.name}}}, nil
}

func TestOnlyAListShowsThatAStackIsAbsent(t *testing.T) {
	check := func(pulumi, tofu listing) error {
		return backends{contract.Pulumi: pulumi, contract.Terraform: tofu}.checkStack(t.Context(), "a/b/c")
	}
	none := listing{err: fault.New(engine.ErrNoBackend, "name a backend")}
	tk.OK(t, check(listing{name: "a/b/c"}, none))
	tk.OK(t, check(listing{err: errors.New("denied")}, none))
	tk.Is(t, check(listing{name: "a/b/d"}, none), artifact.ErrAbsent, "the nearest: a/b/d")
	tk.Is(t, check(none, listing{name: "a/b/c.tfstate"}), artifact.ErrAbsent, "the nearest: a/b/c.tfstate")
	tk.Is(t, check(none, none), engine.ErrNoBackend, "name a backend")
}
