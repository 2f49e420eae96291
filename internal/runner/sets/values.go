package sets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/fieldpath"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// outputs are a state's, in memory only.
type outputs struct {
	// shown has the tool's own secrets masked, and revealed has not.
	shown, revealed engine.OutputValues
}

func readOutputs(ctx context.Context, r *deploy.Resource, about deploy.Description) (found outputs, _ error) {
	err := r.Look(ctx, about, func(state deploy.State) (err error) {
		found.shown, err = state.Outputs(ctx, false)
		found.revealed = found.shown
		isMasked := func(value json.RawMessage) bool { return bytes.Contains(value, []byte(mask.Text)) }
		if err == nil && slices.ContainsFunc(slices.Collect(maps.Values(found.shown)), isMasked) {
			found.revealed, err = state.Outputs(ctx, true)
		}
		return err
	})
	return found, err
}

// isDeployed reports whether a member's state has anything in it.
func isDeployed(ctx context.Context, m *member) (bool, error) {
	var resources int
	err := m.resource.Look(ctx, m.about, func(state deploy.State) (err error) {
		resources, err = state.Resources(ctx)
		return err
	})
	if errors.Is(err, engine.ErrNoState) {
		return false, nil
	}
	return resources > 0, err
}

// resolver gives references their values. It reads each state once, so it is for one run, and
// must not be asked for a producer that has yet to have its turn. It is safe for concurrent use.
type resolver struct {
	states memo.Once[*member, outputs]

	// given are the secrets that have reached each member, from anywhere. It may export one with no mark.
	given memo.Once[*member, []string]
}

func (r *resolver) outputsOf(ctx context.Context, m *member) (outputs, error) {
	if m.isOutside() {
		return m.outputs, nil
	}
	return r.states.Get(m, func() (outputs, error) { return readOutputs(ctx, m.resource, m.about) })
}

// errNotYet means that a producer has no value for a reference, and might after an apply.
var errNotYet = errors.Join(artifact.ErrAbsent, errors.New("not yet"))

// resolve never returns an empty value.
func (r *resolver) resolve(ctx context.Context, l *link) ([]schema.Value, error) {
	if l.err != nil {
		return nil, l.err
	}
	if slices.ContainsFunc(l.values, func(v schema.Value) bool { return manifest.IsUnread(v.Text) }) {
		return nil, l.producer.about.Effective.Unread
	}
	if path := l.path.InOutputs(); path != nil {
		return r.fromState(ctx, l, path)
	}
	return l.values, nil
}

func (r *resolver) fromState(ctx context.Context, l *link, path fieldpath.Path) (values []schema.Value, _ error) {
	producer := l.producer
	found, err := r.outputsOf(ctx, producer)
	if errors.Is(err, engine.ErrNoState) || err == nil && len(found.shown) == 0 {
		return nil, fault.New(errNotYet, "%s has no outputs, or has not been applied", producer.label())
	}
	if err != nil {
		return nil, fmt.Errorf("read the outputs of %s: %w", producer.label(), err)
	}
	texts, err := fieldpath.OfObject(found.revealed).Find(path)
	if errors.Is(err, fieldpath.ErrEmpty) {
		names := strings.Join(slices.Sorted(maps.Keys(found.shown)), ", ")
		return nil, fault.New(errNotYet, "the output %s of %s %w; it has %s", path, producer.label(), err, names)
	}
	if err != nil {
		return nil, fault.Invalid("the output %s of %s %w", path, producer.label(), err)
	}
	shown, _ := fieldpath.OfObject(found.shown).Find(path) // it has none below a mask
	isSecret := l.isSensitive || !slices.Equal(shown, texts)
	for _, text := range texts {
		holdsInput := holdsAny(text, r.secretsOf(ctx, producer))
		values = append(values, schema.Value{Text: text, Secret: isSecret || holdsInput})
	}
	return values, nil
}

func holdsAny(text string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return strings.Contains(text, secret) && mask.CanMask(secret)
	})
}

// secretsOf returns a member's own secrets, and those that its references have, as far as they can be read.
func (r *resolver) secretsOf(ctx context.Context, m *member) []string {
	secrets, _ := r.given.Get(m, func() ([]string, error) { // it does not fail
		secrets := slices.Clone(m.about.Effective.Secrets)
		values, _ := r.valuesFor(ctx, m) // one with no value has no secret
		for _, value := range slices.Concat(slices.Collect(maps.Values(values))...) {
			if value.Secret {
				secrets = append(secrets, value.Text)
			}
		}
		return secrets, nil
	})
	return secrets
}

// valuesFor resolves all that it can of a member's references, and returns the problems of the rest.
func (r *resolver) valuesFor(ctx context.Context, m *member) (map[string][]schema.Value, error) {
	all := map[string][]schema.Value{}
	var problems []error
	for _, l := range m.settled {
		values, err := r.resolve(ctx, l)
		if err != nil {
			problems = append(problems, l.problem(err))
			continue
		}
		all[l.reference.Path] = values
	}
	return all, errors.Join(problems...)
}
