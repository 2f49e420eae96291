package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// task gathers all that the engine is told. The program is kept until done is called.
func (r *Resource) task(ctx context.Context, tool engine.Engine, turn Turn) (_ engine.Task, done func(), _ error) {
	op := turn.Operation
	if !tool.UsesProgram(op) {
		in, err := r.skim(ctx, turn)
		if err != nil {
			return engine.Task{}, nil, err
		}
		return r.taskOf(turn, in, engine.Program{}), func() {}, r.checkTool(in)
	}
	program, err := tool.Program(ctx, r.ref, r.job.ModuleDir)
	if err != nil {
		return engine.Task{}, nil, err
	}
	// Rules are not checked on the way down: a stack must be removable even if its manifest no longer passes.
	in, err := r.build(ctx, program.Binary, manifest.Recipe{Rules: op.Creates(), Values: turn.Values})
	if err == nil {
		err = r.checkTool(in)
	}
	if err == nil && op.Creates() {
		err = in.missing()
	}
	if err != nil {
		program.Close()
		return engine.Task{}, nil, err
	}
	return r.taskOf(turn, in, program), program.Close, nil
}

// missing says which values the input lacks.
func (in reading) missing() error { return errors.Join(in.effective.Unresolved, in.effective.Unread) }

// checkTool asks the manifest again, now that it is known where its release looks for steering keys.
func (r *Resource) checkTool(in reading) error {
	named, err := r.steering(in).Tool(r.job.Tool)
	if err != nil || named == "" || named == r.Tool() {
		return err
	}
	return fault.Invalid("the manifest's provisioner is %s, in a place that only its release's schema shows: "+
		"use 'planton %[1]s'", named)
}

func (r *Resource) taskOf(turn Turn, in reading, program engine.Program) engine.Task {
	task := engine.Task{
		Operation:    turn.Operation,
		Ref:          r.ref,
		ModuleDir:    r.job.ModuleDir,
		Identity:     in.effective.Edited.Identity(),
		Program:      program,
		Target:       in.effective.Target,
		Input:        in.effective.Input,
		Missing:      in.missing(),
		Schema:       in.schema,
		Contract:     in.contract,
		Steering:     r.steering(in),
		FormerState:  in.effective.Edited.FormerState(),
		ManifestDir:  r.manifest.Anchor,
		ManifestPath: r.manifest.Path,
		SecretValues: mask.New(slices.Concat(in.effective.Secrets, turn.Secrets)),
		Options:      turn.Options,
	}
	if exposed := in.effective.Exposed; len(exposed) > 0 && task.Operation.Creates() {
		const format = "%s is not sensitive in the kind's schema, so the state and outputs may hold its secret in clear"
		r.project.Report.Noticef(format, strings.Join(exposed, ", "))
	}
	if task.KeepInput && len(in.effective.Confidential) > 0 {
		r.project.Report.Notice("The input is not kept, since it has secrets that are written in no manifest")
		task.KeepInput = false
	}
	if in.schema != nil && !task.ShowsSecrets() {
		task.HiddenOutputs = in.schema.SensitiveOutputs()
	}
	return task
}

// skim is build for an operation that needs only the state's name. It takes the
// input as written, and improves on the guessed contract at as little cost as the operation allows.
func (r *Resource) skim(ctx context.Context, turn Turn) (reading, error) {
	edited, err := r.manifest.Edited(nil) // --set may change the steering keys
	if err != nil {
		return reading{}, err
	}
	asWritten, err := edited.Build(manifest.Recipe{Contract: r.guess})
	if err != nil {
		return reading{}, err
	}
	in := reading{contract: r.guess, effective: asWritten}
	if r.job.ModuleDir == "" && contract.IsLabelled(r.ref.Source.Name, r.ref.Tag) {
		in.contract = contract.Labelled
	}
	if in.contract == contract.Labelled {
		return in, nil // those releases had no sensitive outputs either
	}

	isReleased := r.ref.Tag != "" && r.job.ModuleDir == ""
	surelyCurrent := in.contract == contract.Current || r.steering(in).ByAnnotations()
	mayHaveSensitive := surelyCurrent || isReleased && r.ref.Source.HasManifests()
	if turn.Operation == engine.Outputs && !turn.Options.ShowsSecrets() && mayHaveSensitive {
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
func (r *Resource) withSchema(ctx context.Context, in reading) (_ reading, err error) {
	ref := r.ref
	if ref.Tag == "" && r.job.ModuleDir == "" {
		ref, err = r.project.Releases.ChooseToRead(ctx, r.manifest.Kind, r.manifest.APIVersion)
		if err != nil {
			return in, err
		}
	}
	s, err := r.findSchema(ctx, ref.For(r.ref.Tool), cache.File{})
	if s == nil {
		return in, err
	}
	in.schema = s
	in.effective.Secrets = append(in.effective.Secrets, in.effective.Edited.Secrets(s)...)
	if ref.Tag == r.ref.Tag { // the latest may be of another contract than the stack's
		in.contract = s.Contract(ref.Tag)
	}
	return in, nil
}
