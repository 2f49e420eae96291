package states

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// A state does not name its kind, and only the kind's schema may say that an output is sensitive.
// planton has tofu mark those in the state, but nothing tells its states from those of upstream's CLI, which does not.

// NoKind is the kind of a program that has no schema, whose state alone says what is secret.
const NoKind = "none"

func showOutputs(ctx context.Context, p *project.Project, from engine.Execution, task engine.Task, kind string) error {
	values, err := from.Outputs(ctx, task.ShowsSecrets())
	if err != nil {
		return err
	}
	if !task.ShowsSecrets() && kind != NoKind {
		task.HiddenOutputs, err = sensitive(ctx, p, task.Stack, kind, plainAmong(values))
	}
	if err != nil {
		return err
	}
	return deploy.ShowOutputs(ctx, read{Execution: from, values: values}, task)
}

// read is an execution whose outputs have been read.
type read struct {
	engine.Execution
	values engine.OutputValues
}

func (r read) Outputs(context.Context, bool) (engine.OutputValues, error) { return r.values, nil }

func (r read) PrintsOutputs() bool { return false }

// plainAmong returns the names of the outputs that the engine has not masked.
func plainAmong(values engine.OutputValues) []string {
	isMasked := func(name string) bool { return string(values[name]) == strconv.Quote(mask.Text) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(values)), isMasked)
}

// sensitive returns what the kind of a state hides. With no kind given, it tries the one in the state's name.
func sensitive(
	ctx context.Context, p *project.Project, state, kind string, outputs []string,
) (schema.SensitiveOutputs, error) {
	if len(outputs) == 0 {
		return nil, nil
	}
	if kind != "" {
		s, err := schemaOf(ctx, p, kind)
		if err != nil {
			return nil, fmt.Errorf("find out which outputs of %s are sensitive: %w\n%s", kind, err, withoutSchema)
		}
		return s.SensitiveOutputs(), nil
	}
	s, err := guessSchema(ctx, p, state, outputs)
	if err == nil {
		return s.SensitiveOutputs(), nil
	}
	const format = "cannot tell which outputs of %s are sensitive: %w\nPass the manifest's kind as --kind KIND. %s"
	if errors.Is(err, artifact.ErrAbsent) { // the state is not what is absent
		err = fault.Invalid("%s", err.Error())
	}
	return nil, fmt.Errorf(format, state, err, withoutSchema)
}

const withoutSchema = "--kind " + NoKind + " hides only what the state calls secret, and --show-secrets nothing"

// guessSchema takes the last word but one for the kind, as it is in a name that planton has derived for either engine.
// A manifest may name any stack, so the kind must also declare all of the outputs.
func guessSchema(ctx context.Context, p *project.Project, state string, outputs []string) (*schema.Schema, error) {
	kind := path.Base(path.Dir(state))
	if _, err := componentname.OfKind(kind); err != nil {
		return nil, fault.Invalid("its name has no kind in it")
	}
	s, err := schemaOf(ctx, p, kind)
	if err != nil {
		return nil, fmt.Errorf("with %s for its kind: %w", kind, err)
	}
	for _, output := range outputs {
		if !s.HasOutput(output) {
			return nil, fault.Invalid("it may not be a %s, which has no output %s", kind, output)
		}
	}
	return s, nil
}

// schemaOf takes the latest release's if no version is named. It never builds a component for it.
func schemaOf(ctx context.Context, p *project.Project, kind string) (*schema.Schema, error) {
	ref, err := p.Releases.Choose(ctx, kind, "")
	if err == nil && ref.Tag == "" {
		ref, err = latest(ctx, p, kind)
	}
	if err != nil {
		return nil, err
	}
	s, err := engines.Schemas(p).Find(ctx, schemas.Query{Ref: ref, Descriptors: true})
	if err == nil && s == nil {
		return nil, fault.Absent("%s %s has no schema for it", ref.Source.Name, ref.Tag)
	}
	return s, err
}

// latest does not let an outage lead to an old source, whose schemas call nothing sensitive.
func latest(ctx context.Context, p *project.Project, kind string) (releases.Ref, error) {
	ref, err := p.Releases.ChooseToRead(ctx, kind, "")
	if err == nil && p.Config.Source == "" && contract.IsLabelled(ref.Source.Name, ref.Tag) {
		return ref, fault.Invalid("%s %s may be older than the state: name its release with --module-version",
			ref.Source.Name, ref.Tag)
	}
	return ref, err
}
