package sets

import (
	"cmp"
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
			if l.err != nil || !l.producer.isOutside() {
				continue
			}
			l.producer.hint = cmp.Or(l.producer.hint, s.nearMiss(l.producer.kind, l.producer.env, l.producer.name))
			if sought[l.producer] || l.path.InOutputs() == nil {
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
	var tried []string
	for _, candidate := range candidates {
		found, err := readOutputs(ctx, candidate, deploy.Description{})
		if err == nil && len(found.shown) > 0 {
			m.resource = candidate
			m.outputs = found
			m.about.Schema, _ = candidate.Schema(ctx) // without it, every output counts as secret
			s.report.Noticef("Reading %s, which is not in the set, from its state in %s", m.label(), candidate.Tool())
			return nil
		}
		if errors.Is(err, artifact.ErrUnavailable) || ctx.Err() != nil {
			return fmt.Errorf("look for the state of %s: %w", m.label(), err)
		}
		tried = append(tried, fmt.Sprintf("\n  With %s, %s", candidate.Tool(), whyNot(err)))
	}
	const format = "%s is not in the set, and its state cannot be found%s%s\n  If it names its own stack or key: %s"
	return fault.Invalid(format, m.label(), m.hint, strings.Join(tried, ""), nameItToo)
}

// whyNot keeps what an engine says of the place, and drops its advice, which is for that resource's own deploy.
func whyNot(err error) string {
	if err == nil {
		return "its state has no outputs"
	}
	text, _, _ := strings.Cut(err.Error(), "\n")
	if errors.Is(err, engine.ErrNoState) {
		text, _, _ = strings.Cut(text, "; ")
	}
	return text
}
