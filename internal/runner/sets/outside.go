package sets

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// statesAtOnce bounds the tools that run only to read a state.
const statesAtOnce = 8

// findOutside looks for the state of each resource that is referred to, and that the set lacks.
func (s *Set) findOutside(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(statesAtOnce)
	sought := map[*member]bool{}
	for _, m := range s.members {
		for _, l := range m.links {
			if l.err != nil || !l.producer.isOutside() || sought[l.producer] || l.path.InOutputs() == nil {
				continue
			}
			sought[l.producer] = true
			group.Go(func() error {
				l.producer.lost = s.seek(ctx, l.producer, m.resource)
				return nil
			})
		}
	}
	_ = group.Wait() // none fails
}

// seek looks where a resource's state would be if it named none: in its consumer's backend, with either engine.
func (s *Set) seek(ctx context.Context, m *member, consumer *deploy.Resource) error {
	candidates, err := consumer.Neighbours(ctx, m.kind, m.env, m.name)
	if err != nil {
		return err
	}
	own, _ := consumer.Whereabouts(ctx) // its own turn reports that it has none
	var tried []string
	for i, candidate := range candidates {
		err := s.adopt(ctx, m, candidate, own)
		if err == nil {
			return nil
		}
		// A state that is there and cannot be read must not give way to an older one of the other engine's.
		isFailure := !errors.Is(err, errNotThere) && (i == 0 || errors.Is(err, artifact.ErrUnavailable))
		if isFailure || ctx.Err() != nil {
			return fmt.Errorf("read the state of %s, which is not in the set: %w", m.label(), err)
		}
		reason, _, _ := strings.Cut(err.Error(), "\n")
		tried = append(tried, fmt.Sprintf("\n  With %s: %s", candidate.Tool(), reason))
	}
	const format = "%s is not in the set, and its state cannot be found%s%s\n  %s"
	return fault.Invalid(format, m.label(), m.hint, strings.Join(tried, ""), nameItToo)
}

var errNotThere = errors.New("not there")

// adopt takes a candidate for the resource that m stands for, if it has outputs. own is the consumer's state.
func (s *Set) adopt(ctx context.Context, m *member, candidate *deploy.Resource, own string) error {
	place, err := candidate.Whereabouts(ctx)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), ": ") // its advice is for that resource's own deploy
		return fault.New(errNotThere, "%s", cause)
	}
	if place == own {
		return fault.New(errNotThere, "the flags name %s, which is the manifest's own", place)
	}
	found, err := readOutputs(ctx, candidate, deploy.Description{})
	if errors.Is(err, engine.ErrNoState) || err == nil && len(found.shown) == 0 {
		return fault.New(errNotThere, "there are no outputs at %s", place)
	}
	if err != nil {
		return err
	}
	m.resource = candidate
	m.outputs = found
	m.about.Schema, _ = candidate.Schema(ctx) // without it, every output counts as secret
	s.report.Noticef("Reading %s, which is not in the set, from %s", m.label(), place)
	return nil
}
