package sets

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// RunAlone performs any operation on a set that [Set.IsAlone], with the tool on the job's own streams.
// If the tool fails, the error is its [exec.ExitError]. There is no summary if it was never reached.
func (s *Set) RunAlone(ctx context.Context, op engine.Operation) (outcome.Run, error) {
	began := time.Now()
	m := s.members[0]
	s.open(ctx, m)
	if m.resource == nil {
		return outcome.Run{}, s.problems(nothingRan)
	}
	turn := deploy.Turn{Operation: op, Options: s.job.Options, Report: s.report}
	if op.ReachesResources() && m.manifest.MayRefer() {
		var err error
		turn.Values, err = s.valuesAlone(ctx, m, turn)
		if err != nil {
			return outcome.Run{}, err
		}
	}
	mayShowSecret := op == engine.Outputs && !turn.Options.ShowsSecrets() && m.manifest.MayRefer()
	if mayShowSecret && m.resource.Ref().Tag != "" {
		turn.Secrets = s.secretsAlone(ctx, m)
	}

	done, err := m.resource.Perform(ctx, turn)
	result := resultOf(m)
	result.State = done.State
	result.Conclude(ctx, done.Changes, err)
	result.Took = time.Since(began)
	return outcome.Run{Operation: op, Resources: []outcome.Resource{result}, Took: result.Took}, err
}

func (s *Set) valuesAlone(ctx context.Context, m *member, turn deploy.Turn) (map[string][]schema.Value, error) {
	s.load(ctx, purpose{isStrict: turn.Operation.Creates()})
	if err := s.problems(nothingRan); err != nil {
		return nil, err
	}
	var unresolved error
	turn.Values, unresolved = (&resolver{}).valuesFor(ctx, m)
	if unresolved != nil && turn.Operation.Creates() {
		return nil, unresolved
	}
	warnOfValues(turn, m, unresolved)
	return turn.Values, nil
}

// secretsAlone gives up on a manifest with a problem, whose outputs can still be printed.
func (s *Set) secretsAlone(ctx context.Context, m *member) []string {
	s.load(ctx, purpose{})
	if len(m.problems) > 0 {
		return nil
	}
	return (&resolver{}).secretsOf(ctx, m)
}
