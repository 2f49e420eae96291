// Package deploy takes a manifest through an engine. This file reads in the order in which things happen.
package deploy

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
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

// Run performs an operation. p is under no lock yet, since the manifest's folder decides which applies.
func Run(ctx context.Context, p *project.Project, op engine.Operation, job Job) error {
	// The manifest leads to its lock, its release and its engine.
	r, err := read(ctx, p, job)
	if err != nil {
		return err
	}
	tool := engines.Of(r.project)[r.ref.Tool.Engine()]

	// The task is the program, and the input that the kind's schema makes of the manifest.
	task, done, err := r.task(ctx, tool, op)
	if err != nil {
		return err
	}
	defer done()
	return perform(ctx, tool, task, p.Report)
}

func perform(ctx context.Context, tool engine.Engine, task engine.Task, reporter report.Reporter) error {
	// The engine finds the state, and says what it needs.
	execution, err := tool.Begin(ctx, task)
	if err != nil {
		return err
	}
	defer execution.Close()
	if err := fetchAll(ctx, execution.Needs()); err != nil {
		return err
	}
	if err := execution.Prepare(ctx); err != nil {
		return err
	}

	// It runs. Outputs that only the schema calls sensitive are printed here, masked, and not by the tool.
	masksOutputs := len(task.HiddenOutputs) > 0
	if task.Operation == engine.Outputs && (masksOutputs || !execution.PrintsOutputs()) {
		return showOutputs(ctx, execution, task)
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
