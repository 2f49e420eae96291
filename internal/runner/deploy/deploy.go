// Package deploy takes a manifest through an engine. This file reads in the order in which things happen.
package deploy

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Job says what to deploy, and where.
type Job struct {
	Manifest manifest.Input
	// ModuleDir is a program to run in place of the published component.
	ModuleDir string
	// Tool, unless empty, is the one that the command names.
	Tool    contract.Tool
	Options engine.Options
}

// Turn is one operation on a resource.
type Turn struct {
	Operation engine.Operation
	Options   engine.Options
	// Values are those of its references, by the path of each one's field.
	Values map[string][]schema.Value
	// Secrets are masked too, beside those of the manifest and its values.
	Secrets []string
	// Report hears all that is said of it.
	Report report.Reporter
}

// Result is what a turn has done, even one that failed. It is empty unless the turn's options list changes.
type Result struct {
	Changes engine.Changes
	// State says where that is.
	State string
}

// Perform takes a turn. If the tool fails, the error is its own [exec.ExitError].
func (r *Resource) Perform(ctx context.Context, turn Turn) (result Result, err error) {
	r = r.reporting(turn.Report)
	tool := r.engine()

	// The task is the program, and the input that the kind's schema makes of the manifest.
	task, done, err := r.task(ctx, tool, turn)
	if err != nil {
		return result, err
	}
	defer done()
	if task.ListChanges {
		result.State, _ = r.place(ctx, task) // the engine meets any error again
	}

	downloads, stopRedirecting, err := r.redirect(&task)
	if err != nil {
		return result, err
	}
	defer func() { stopRedirecting(err != nil && ctx.Err() == nil) }()

	execution, err := open(ctx, tool, task, downloads...)
	if err != nil {
		return result, err
	}
	defer execution.Close()
	err = run(ctx, execution, task, turn.Report)
	result.Changes = execution.Changes()
	return result, err
}

// open has the engine find the state, fetches what it needs, and has it prepare. Close what it returns.
func open(ctx context.Context, tool engine.Engine, task engine.Task, more ...engine.Need) (engine.Execution, error) {
	execution, err := tool.Begin(ctx, task)
	if err != nil {
		return nil, err
	}
	err = fetchAll(ctx, append(execution.Needs(), more...))
	if err == nil {
		err = execution.Prepare(ctx)
	}
	if err != nil {
		execution.Close()
		return nil, err
	}
	return execution, nil
}

func run(ctx context.Context, execution engine.Execution, task engine.Task, reporter report.Reporter) error {
	// Outputs that only the schema calls sensitive are printed here, masked, and not by the tool.
	masksOutputs := len(task.HiddenOutputs) > 0
	if task.Operation == engine.Outputs && (masksOutputs || !execution.PrintsOutputs()) {
		return ShowOutputs(ctx, execution, task)
	}
	if err := execution.Run(ctx); err != nil {
		return err
	}
	if masksOutputs && task.Operation == engine.Apply && execution.PrintsOutputs() {
		reportOutputs(ctx, execution, task, reporter)
	}
	return nil
}

func fetchAll(ctx context.Context, needs []engine.Need) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, need := range needs {
		group.Go(func() error { return need(ctx) })
	}
	return group.Wait()
}
