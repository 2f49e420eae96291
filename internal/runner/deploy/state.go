package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// State is a resource's state, opened to be read.
type State interface {
	Outputs(ctx context.Context, reveal bool) (engine.OutputValues, error)
	Resources(ctx context.Context) (int, error)
}

// Look opens a resource's state, with no program and no notices, and changes nothing.
// Where nothing has been deployed, it or the state's methods fail with [engine.ErrNoState].
func (r *Resource) Look(ctx context.Context, d Description, look func(State) error) error {
	r = r.reporting(report.Reporter{})
	var complaint bytes.Buffer
	turn := Turn{Operation: engine.Outputs, Options: r.job.Options}
	// The user's own may name the backend. The last spares a look at the schema, for what to hide.
	turn.Options.Args = append(slices.Clone(turn.Options.Args), "--show-secrets")
	turn.Options.LeaveBackend = true
	turn.Options.Confirm = false
	turn.Options.Stdin = nil
	turn.Options.Stdout = nil
	turn.Options.Stderr = &complaint

	err := r.look(ctx, d.reading, turn, look)
	if _, isTools := errors.AsType[*exec.ExitError](err); isTools && ctx.Err() == nil {
		return fmt.Errorf("%s cannot read the state: %s", r.Tool(), bytes.TrimSpace(complaint.Bytes()))
	}
	return err
}

func (r *Resource) look(ctx context.Context, in reading, turn Turn, look func(State) error) (err error) {
	if in.effective.Edited == nil {
		in, err = r.skim(ctx, turn)
	}
	if err != nil {
		return err
	}
	execution, err := open(ctx, r.engine(), r.taskOf(turn, in, engine.Program{}))
	if err != nil {
		return err
	}
	defer execution.Close()
	return look(execution)
}

// Neighbours returns what a resource that is only referred to would be, if it had been deployed beside r with
// no stack or state key of its own. There is one for each engine, r's first. None can be deployed.
func (r *Resource) Neighbours(ctx context.Context, kind, env, name string) (neighbours []*Resource, _ error) {
	edited, err := r.manifest.Edited(nil)
	if err != nil {
		return nil, err
	}
	other := contract.PulumiTool
	if r.Tool() == contract.PulumiTool {
		other = contract.TofuTool
	}
	m := edited.Neighbour(kind, env, name, r.ref.Source)
	for _, tool := range []contract.Tool{r.Tool(), other} {
		ref, err := r.project.Releases.ChooseFor(ctx, tool, kind, m.APIVersion)
		if err != nil {
			return nil, err
		}
		job := Job{Tool: tool}
		if tool == r.Tool() {
			job.Options.BackendConfig = r.job.Options.BackendConfig
			job.Options.Args = r.job.Options.Args
		}
		neighbours = append(neighbours, &Resource{
			job: job, project: r.project, manifest: m, ref: ref, reader: r.reader, guess: r.guess,
		})
	}
	return neighbours, nil
}

// Whereabouts is Place for a resource that has not been described.
func (r *Resource) Whereabouts(ctx context.Context) (string, error) {
	r = r.reporting(report.Reporter{})
	turn := Turn{Operation: engine.Cancel, Options: r.job.Options}
	in, err := r.skim(ctx, turn)
	if err != nil {
		return "", err
	}
	return r.place(ctx, r.taskOf(turn, in, engine.Program{}))
}

// Schema returns nil if the kind has none, or nothing names its release.
func (r *Resource) Schema(ctx context.Context) (*schema.Schema, error) {
	if r.ref.Tag == "" {
		return nil, nil
	}
	return r.findSchema(ctx, r.ref, cache.File{})
}
