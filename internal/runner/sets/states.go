package sets

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// checkStates finds what would stop a run half-way, and only a look at some state can tell.
func (s *Set) checkStates(ctx context.Context, op engine.Operation) {
	var group errgroup.Group
	group.SetLimit(statesAtOnce)
	values := &resolver{}
	for _, m := range s.picked() {
		group.Go(func() error {
			if op == engine.Destroy {
				s.checkNotNeeded(ctx, m)
			}
			if op.Creates() {
				checkValuesAtHand(ctx, m, op, values)
			}
			// Pulumi refreshes with no program, and so with no input.
			if op == engine.Destroy || op == engine.Refresh && m.resource.Tool() != contract.PulumiTool {
				checkSecretsAtHand(ctx, m)
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
}

// checkValuesAtHand finds the references that no turn of this run can give a value.
func checkValuesAtHand(ctx context.Context, m *member, op engine.Operation, values *resolver) {
	for _, l := range m.settled {
		if l.producer.isPicked {
			continue
		}
		_, err := values.resolve(ctx, l)
		canWait := op == engine.Plan && !l.producer.isOutside() && errors.Is(err, errNotYet)
		if err != nil && !canWait {
			m.complain(l.problem(err))
		}
	}
}

// checkSecretsAtHand asks for no secret of a resource that is gone already.
func checkSecretsAtHand(ctx context.Context, m *member) {
	unread := m.about.Effective.Unread
	if unread == nil {
		return
	}
	deployed, err := isDeployed(ctx, m)
	m.complain(err)
	if deployed {
		m.complain(fmt.Errorf("%w\n  Without it, 'planton destroy --stack' can destroy what is in %s", unread, m.state))
	}
}

// checkNotNeeded keeps a destroy from pulling something out from under a resource that stays.
func (s *Set) checkNotNeeded(ctx context.Context, m *member) {
	for _, node := range s.graph.Before(m.node, graph.Down) {
		dependant := s.members[node]
		if dependant.isPicked {
			continue
		}
		deployed, err := isDeployed(ctx, dependant)
		m.complain(err)
		if deployed {
			const format = "%s is deployed, and needs %s: pick it too, or name just %s with -f to destroy that anyway"
			m.complain(fault.Refused(format, dependant.label(), m.label(), m.manifest.Where()))
		}
	}
}
