package pulumi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/workspace"
)

// States implements [engine.Keeper]. A folder and S3 are read without the CLI, which would write to an empty one.
func (e *Engine) States(ctx context.Context, detail engine.Detail) (engine.Inventory, error) {
	in, err := e.backends.Find(ctx, "")
	if errors.Is(err, backend.ErrNone) {
		return engine.Inventory{}, fault.New(engine.ErrNoBackend, "%w", err)
	}
	if err != nil {
		return engine.Inventory{}, err
	}
	from, err := e.backends.Files(ctx, in)
	if err != nil {
		return engine.Inventory{}, err
	}
	held := engine.Inventory{Backend: in.String()}
	if from == nil {
		held.States, err = e.askForStates(ctx, in)
	} else {
		held.States, err = e.readStates(ctx, from, detail)
	}
	return held, err
}

func (e *Engine) readStates(ctx context.Context, from bucket.Bucket, detail engine.Detail) ([]engine.State, error) {
	stacks, err := backend.Stacks(ctx, from)
	if err != nil {
		return nil, err
	}
	var states []engine.State
	byName := map[string]backend.Stack{}
	for _, stack := range stacks {
		states = append(states, engine.State{Name: stack.Name, Changed: stack.Changed, Locked: &stack.Locked})
		byName[stack.Name] = stack
	}
	if detail == engine.NamesOnly {
		return states, nil
	}
	err = bucket.Each(ctx, states, func(ctx context.Context, s *engine.State) (err error) {
		s.Resources, err = e.count(ctx, from, byName[s.Name])
		return err
	})
	return states, err
}

// count returns nil for a stack that is damaged, which is still listed.
func (e *Engine) count(ctx context.Context, from bucket.Bucket, stack backend.Stack) (*int, error) {
	text, err := stack.Checkpoint(ctx, from)
	if errors.Is(err, artifact.ErrAbsent) {
		return new(0), nil // it has just been removed
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", stack.Name, err)
	}
	var file struct {
		Checkpoint *struct {
			Latest struct{ Resources []struct{ Type string } }
		}
	}
	if json.Unmarshal(text, &file) != nil || file.Checkpoint == nil {
		e.report.Noticef("The resources of %s are not counted: it is damaged, or of another format", stack.Name)
		return nil, nil //nolint:nilerr // see above
	}
	count := 0
	for _, resource := range file.Checkpoint.Latest.Resources {
		if !isBookkeeping(resource.Type) {
			count++
		}
	}
	return &count, nil
}

// askForStates has Pulumi list a backend. Its counts include the stack itself, and the providers.
func (e *Engine) askForStates(ctx context.Context, in backend.Backend) ([]engine.State, error) {
	cli, err := e.cli.Get(ctx, pulumicli.Core)
	if err != nil {
		return nil, err
	}
	// Pulumi reads the nearest project, so it gets one that names no backend.
	folder, err := workspace.OpenTemporary(workspace.Spec{Stack: workspace.Stack{Project: noProject}, Backend: in})
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(cli.Path, "stack", "ls", "--all", "--json", "--fully-qualify-stack-names", "--non-interactive")
	cmd.Dir = folder.Dir
	cmd.Env = e.cli.Env(in.Env())
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := supervise(ctx, cmd); err != nil {
		return nil, fmt.Errorf("pulumi cannot list %s: %s", in, cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	var listed []struct {
		Name             string
		LastUpdate       time.Time
		UpdateInProgress *bool
		ResourceCount    *int
	}
	if err := json.Unmarshal(stdout.Bytes(), &listed); err != nil {
		return nil, fmt.Errorf("'pulumi stack ls' did not print a list for %s: %w", in, err)
	}
	var states []engine.State
	for _, s := range listed {
		states = append(states, engine.State{
			Name: s.Name, Resources: s.ResourceCount, Changed: s.LastUpdate, Locked: s.UpdateInProgress,
		})
	}
	return states, nil
}
