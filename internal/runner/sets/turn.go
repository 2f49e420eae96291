package sets

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	"github.com/planton-mirror/planton-mirror/internal/upstream/fieldpath"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// takeTurn gives a result its status, unless it fails.
func (r *run) takeTurn(ctx context.Context, m *member, result *outcome.Resource) error {
	if reason := r.awaited(ctx, m); reason != "" {
		result.Status = outcome.Waiting
		result.Reason = reason
		return nil
	}
	values, unresolved := r.values.valuesFor(ctx, m)
	if unresolved != nil && r.op.Creates() {
		return unresolved
	}
	if unresolved != nil || m.about.Effective.Unread != nil {
		// Its producer may be gone, as it is when a destroy is run again. Then there may be nothing left to do.
		deployed, err := isDeployed(ctx, m)
		if err != nil || !deployed {
			result.Status = outcome.NotDeployed
			result.Reason = "its state is empty"
			return err
		}
	}

	done, err := r.perform(ctx, m, values, unresolved)
	result.Conclude(ctx, done.Changes, nil)
	if errors.Is(err, engine.ErrNoState) && !r.op.Creates() {
		result.Status = outcome.NotDeployed
		result.Reason = "it has no state"
		return nil
	}
	if missing := r.excuse(ctx, m, err); missing != nil {
		result.Status = outcome.Waiting
		result.Reason = fmt.Sprintf("its preview failed, and %s, which it needs, does not exist yet", missing.label())
		return nil
	}
	return err
}

func (r *run) perform(
	ctx context.Context, m *member, values map[string][]schema.Value, unresolved error,
) (deploy.Result, error) {
	log := r.watcher.Start(m.label())
	turn := deploy.Turn{Operation: r.op, Options: r.set.job.Options, Values: values}
	turn.Report.OnNotice = func(message string) { fmt.Fprintln(log, message) }
	turn.Options.Confirm = false
	turn.Options.ListChanges = true
	turn.Options.LeaveBackend = true
	turn.Options.Stdin = nil
	turn.Options.Stdout = log
	turn.Options.Stderr = log
	warnOfValues(turn, m, unresolved)
	return m.resource.Perform(ctx, turn)
}

// warnOfValues says which references have no value, and which take a secret to where no tool will guard it.
func warnOfValues(turn deploy.Turn, m *member, unresolved error) {
	if unresolved != nil {
		turn.Report.Notice(unresolved.Error())
	}
	for _, l := range m.settled {
		isSecret := slices.ContainsFunc(turn.Values[l.reference.Path], func(v schema.Value) bool { return v.Secret })
		if isSecret && !l.reference.IsSensitive && turn.Operation.Creates() {
			const format = "%s is not a sensitive field, so its state may hold in clear what it takes from %s"
			turn.Report.Noticef(format, l.reference.Path, l.producer.label())
		}
	}
}

// awaited says why a plan cannot know a value that a member needs. It is empty if it can know them all.
func (r *run) awaited(ctx context.Context, m *member) string {
	for _, l := range m.settled {
		output := l.path.InOutputs()
		if r.op != engine.Plan || output == nil || l.producer.isOutside() {
			continue
		}
		planned := r.results[l.producer.node]
		isIt := func(changed string) bool {
			path := fieldpath.Split(changed)
			return len(path) > 0 && path.StartsWith(output[:1])
		}
		mayMove := planned.Status == outcome.Waiting || slices.ContainsFunc(planned.Changes.Outputs, isIt)
		if mayMove || planned.Status != outcome.Unchanged && r.lacks(ctx, l) {
			return fmt.Sprintf("%s needs the output %s of %s, which is not known until that is applied",
				l.reference.Path, output, l.producer.label())
		}
	}
	return ""
}

func (r *run) lacks(ctx context.Context, l *link) bool {
	_, err := r.values.resolve(ctx, l)
	return errors.Is(err, errNotYet)
}

// excuse returns a member whose absence may be why a tool's preview has failed, as a cluster's or a CRD's would be.
func (r *run) excuse(ctx context.Context, m *member, failure error) *member {
	if _, isTools := errors.AsType[*exec.ExitError](failure); !isTools || r.op != engine.Plan {
		return nil
	}
	for _, node := range r.set.graph.Before(m.node, graph.Up) {
		if node >= len(r.set.members) || r.results[node].Status == outcome.Unchanged {
			continue
		}
		if deployed, err := isDeployed(ctx, r.set.members[node]); err == nil && !deployed {
			return r.set.members[node]
		}
	}
	return nil
}
