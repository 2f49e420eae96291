package deploy

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// task gathers all that the engine is told. The program is kept until done is called.
func (r *resource) task(
	ctx context.Context, tool engine.Engine, op engine.Operation,
) (_ engine.Task, done func(), _ error) {
	if !op.UsesProgram() {
		in, err := r.skim(ctx, op)
		if err != nil {
			return engine.Task{}, nil, err
		}
		return r.taskOf(op, in, engine.Program{}), func() {}, nil
	}
	program, err := tool.Program(ctx, r.ref, r.job.ModuleDir)
	if err != nil {
		return engine.Task{}, nil, err
	}
	// Rules are not checked on the way down: a stack must be removable even if its manifest no longer passes.
	in, err := r.build(ctx, program.Binary, op.Creates())
	if err != nil {
		program.Close()
		return engine.Task{}, nil, err
	}
	return r.taskOf(op, in, program), program.Close, nil
}

func (r *resource) taskOf(op engine.Operation, in reading, program engine.Program) engine.Task {
	task := engine.Task{
		Operation:    op,
		Ref:          r.ref,
		ModuleDir:    r.job.ModuleDir,
		Program:      program,
		Input:        in.effective.Input,
		Schema:       in.schema,
		Contract:     in.contract,
		Steering:     r.steering(in),
		ManifestDir:  r.manifest.Dir,
		SecretValues: mask.New(in.effective.Secrets),
		Options:      r.job.Options,
	}
	if in.schema != nil && !task.ShowsSecrets() {
		task.HiddenOutputs = in.schema.SensitiveOutputs()
	}
	return task
}

// skim is build for an operation that needs only the state's name. It makes no
// input, and improves on the guessed contract at as little cost as the operation allows.
func (r *resource) skim(ctx context.Context, op engine.Operation) (reading, error) {
	edited, err := r.manifest.Edited(nil) // --set may change the steering keys
	if err != nil {
		return reading{}, err
	}
	in := reading{contract: r.guess, effective: manifest.Effective{Edited: edited}}
	if r.job.ModuleDir == "" && contract.IsLabelled(r.ref.Source.Name, r.ref.Tag) {
		in.contract = contract.Labelled
	}
	if in.contract == contract.Labelled {
		return in, nil // those releases had no sensitive outputs either
	}

	isReleased := r.ref.Tag != "" && r.job.ModuleDir == ""
	surelyCurrent := in.contract == contract.Current || r.steering(in).ByAnnotations()
	mayHaveSensitive := surelyCurrent || isReleased && r.ref.Source.HasManifests()
	if op == engine.Outputs && !r.job.Options.ShowsSecrets() && mayHaveSensitive {
		better, err := r.withSchema(ctx, in)
		if err != nil {
			const format = "find out which outputs are sensitive (--show-secrets prints them all without asking): %w"
			return reading{}, fmt.Errorf(format, err)
		}
		return better, nil
	}
	if !isReleased || in.contract != contract.Moving {
		return in, nil
	}
	better, err := r.withSchema(ctx, in)
	if err != nil {
		// These operations have always worked without the component, so they still do.
		const format = "Obeying both labels and annotations, since the release cannot be asked which it reads: %v"
		r.project.Report.Noticef(format, err)
		return in, nil
	}
	return better, nil
}

// withSchema adds what the kind's schema tells. It takes the latest release's if no version is named.
func (r *resource) withSchema(ctx context.Context, in reading) (_ reading, err error) {
	ref := r.ref
	if ref.Tag == "" && r.job.ModuleDir == "" {
		ref, err = r.project.Releases.ChooseToRead(ctx, r.manifest.Kind, r.manifest.APIVersion)
		if err != nil {
			return in, err
		}
	}
	s, err := r.schemas.Find(ctx, schemas.Query{Ref: ref, ModuleDir: r.job.ModuleDir})
	if s == nil {
		return in, err
	}
	in.schema = s
	in.effective.Secrets = in.effective.Edited.Secrets(s)
	if ref.Tag == r.ref.Tag { // the latest may be of another contract than the stack's
		in.contract = s.Contract(ref.Tag)
	}
	return in, nil
}
