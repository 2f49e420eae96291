package sets

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/graph"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
)

// pick leaves picked the members that any of the patterns match. With none, it leaves all.
func (s *Set) pick(patterns []string) error {
	if len(patterns) == 0 {
		return nil
	}
	used := map[string]bool{}
	var names []string
	for _, m := range s.members {
		names = append(names, m.name)
		m.isPicked = false
		for _, pattern := range patterns {
			if m.matches(pattern) {
				m.isPicked = true
				used[pattern] = true
			}
		}
	}
	for _, pattern := range patterns {
		if !used[pattern] {
			const format = "--only %q picks nothing: write NAME, KIND/NAME, ENV/KIND/NAME or a file%s"
			return fault.Invalid(format, pattern, spelling.Suggest(path.Base(pattern), names))
		}
	}
	return nil
}

// matches takes the end of a label, or the manifest's file. A kind's case does not count.
func (m *member) matches(pattern string) bool {
	if m.manifest.Path != "" && manifest.SamePlace(pattern, m.manifest.Path) {
		return true
	}
	if pattern == m.name || pattern == m.label() {
		return true
	}
	parts := strings.Split(pattern, "/")
	words := []string{m.env, strings.ToLower(m.kind), m.name}
	if len(parts) > len(words) {
		return false
	}
	if len(parts) > 1 {
		parts[len(parts)-2] = strings.ToLower(parts[len(parts)-2])
	}
	return slices.EqualFunc(parts, words[len(words)-len(parts):], func(part, word string) bool {
		matched, _ := path.Match(part, word) // a malformed one picks nothing
		return matched
	})
}

// checkUnpicked looks at the states of those that are left out, where the operation depends on them.
func (s *Set) checkUnpicked(ctx context.Context, op engine.Operation) {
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
