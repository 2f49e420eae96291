// Package states works on what a backend holds, with no manifest: it lists the states, and takes one by its name.
package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Entry is one state in a list.
type Entry struct {
	engine.State
	// Tool is pulumi or tofu.
	Tool contract.Tool `json:"engine"`
	// Backend is where the state is, with nothing secret.
	Backend string `json:"backend"`
}

// listers are the tools that stand for the engines in a list.
var listers = []contract.Tool{contract.PulumiTool, contract.TofuTool}

// List returns all the states of a tool's engine, sorted, or with no tool of every engine that has a backend.
// If one engine's cannot be listed, it returns none.
func List(ctx context.Context, p *project.Project, only contract.Tool) ([]Entry, error) {
	all := engines.Of(p)
	answers := make([]answer, len(listers))
	var asking sync.WaitGroup
	for i, tool := range listers {
		answers[i] = answer{tool: tool, err: engine.ErrNoBackend}
		if only == "" || only.Engine() == tool.Engine() {
			asking.Go(func() { answers[i].held, answers[i].err = all[tool.Engine()].States(ctx, engine.Counted) })
		}
	}
	asking.Wait()
	answers = slices.DeleteFunc(answers, func(a answer) bool { return errors.Is(a.err, engine.ErrNoBackend) })
	if err := checkWhole(answers); err != nil {
		return nil, err
	}
	var entries []Entry
	for _, a := range answers {
		p.Report.Noticef("%s has %d in %s", a.tool, len(a.held.States), a.held.Backend)
		for _, state := range a.held.States {
			state.Changed = state.Changed.UTC().Truncate(time.Second)
			entries = append(entries, Entry{State: state, Tool: a.tool, Backend: a.held.Backend})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Name, b.Name))
	})
	return entries, nil
}

// answer is what one engine says of its backend.
type answer struct {
	tool contract.Tool
	held engine.Inventory
	err  error
}

// checkWhole fails unless there are answers, and all are lists.
func checkWhole(answers []answer) error {
	if len(answers) == 0 {
		return fault.Invalid("no backend is named: pass --backend-url, such as s3://BUCKET or file://./state, " +
			"or for OpenTofu --backend-type and --backend-bucket\n" +
			"planton.yaml is read from the current folder upwards: if one further down names it, run this there")
	}
	var failures []error
	advice := ""
	for _, a := range answers {
		if a.err != nil {
			failures = append(failures, fmt.Errorf("cannot list the states of %s: %w", a.tool, a.err))
		} else {
			advice = fmt.Sprintf("\nFor those of %s alone, pass --provisioner %[1]s", a.tool)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("%w%s", errors.Join(failures...), advice)
}
