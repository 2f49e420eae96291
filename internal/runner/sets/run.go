package sets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
)

// run is one pass over a set. A member's turn writes only its own place in each list.
type run struct {
	set     *Set
	op      engine.Operation
	watcher outcome.Watcher
	values  resolver

	results []outcome.Resource
	errors  []error
	// stoppers are, for each member, the one whose failure keeps its dependants from running.
	stoppers []*member
}

// Run takes a set that has been checked through an operation, or through a plan for an apply.
// It returns what became of each member, and an error if any did not succeed.
func (s *Set) Run(ctx context.Context, op engine.Operation, atOnce int, watcher outcome.Watcher) (outcome.Run, error) {
	ctx = child.Detached(ctx)
	began := time.Now()
	nodes := len(s.graph.Nodes)
	r := &run{
		set: s, op: op, watcher: watcher,
		results: make([]outcome.Resource, nodes), errors: make([]error, nodes), stoppers: make([]*member, nodes),
	}
	watcher.Begin(op, s.Labels(op))
	s.graph.Walk(directionOf(op), atOnce, func(node int) { r.visit(ctx, node) })
	watcher.End()

	summary := outcome.Run{Operation: op, Took: time.Since(began)}
	for _, m := range s.inOrder(op) {
		summary.Resources = append(summary.Resources, r.results[m.node])
	}
	if err := ctx.Err(); err != nil {
		return summary, err
	}
	return summary, r.verdict(summary)
}

func directionOf(op engine.Operation) graph.Direction { return op == engine.Destroy }

// inOrder returns the picked members, as they would go one at a time.
func (s *Set) inOrder(op engine.Operation) (members []*member) {
	for _, node := range s.graph.Order(directionOf(op)) {
		if node < len(s.members) && s.members[node].isPicked {
			members = append(members, s.members[node])
		}
	}
	return members
}

// Labels names those that an operation is for, in its order.
func (s *Set) Labels(op engine.Operation) (labels []string) {
	for _, m := range s.inOrder(op) {
		labels = append(labels, m.label())
	}
	return labels
}

func (r *run) visit(ctx context.Context, node int) {
	for _, before := range r.set.graph.Before(node, directionOf(r.op)) {
		r.stoppers[node] = cmp.Or(r.stoppers[node], r.stoppers[before])
	}
	if node >= len(r.set.members) || !r.set.members[node].isPicked {
		return
	}
	m := r.set.members[node]
	result := resultOf(m)
	switch {
	case ctx.Err() != nil:
		result.Status = outcome.Skipped
		result.Reason = "the run was interrupted"
	case r.stoppers[node] != nil:
		result.Status = outcome.Skipped
		result.Reason = r.stoppers[node].label() + " failed"
	default:
		began := time.Now()
		r.errors[node] = r.takeTurn(ctx, m, &result)
		result.Took = time.Since(began)
	}
	if r.errors[node] != nil {
		result.Conclude(ctx, result.Changes, r.errors[node])
		r.stoppers[node] = m
	}
	r.results[node] = result
	r.watcher.Finish(result)
}

func resultOf(m *member) outcome.Resource {
	return outcome.Resource{
		Label: m.label(), Kind: m.kind, Name: m.name, Env: m.env, File: m.manifest.Where(),
		Tool: string(m.resource.Tool()), Version: m.resource.Ref().Tag, State: m.state,
	}
}

// verdict has the kind of the failures, if they all have the same.
func (r *run) verdict(summary outcome.Run) error {
	total := len(summary.Resources)
	if summary.Count(outcome.NotDeployed) == total {
		return engine.NoState("none of the set has a state, so the backend may not be the one that you mean")
	}
	failed := summary.Count(outcome.Failed)
	if failed == 0 {
		return nil
	}
	text := fmt.Sprintf("%d of %d resources failed", failed, total)
	if r.op != engine.Plan {
		text += "; the same command carries on from here"
	}
	failures := slices.DeleteFunc(slices.Clone(r.errors), func(err error) bool { return err == nil })
	if kind := fault.Shared(failures); kind != nil {
		return fault.New(kind, "%s", text)
	}
	return errors.New(text)
}
