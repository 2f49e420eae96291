package deploy

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Load returns the manifest as it would be deployed. It needs no program, if the release publishes its descriptors.
func Load(ctx context.Context, p *project.Project, job Job) (manifest.Effective, error) {
	r, err := read(ctx, p, job)
	if err != nil {
		return manifest.Effective{}, err
	}
	in, err := r.build(ctx, cache.File{}, false)
	if err != nil {
		return manifest.Effective{}, err
	}
	warn(p.Report, r.steering(in).Problems())
	return in.effective, nil
}

// Validate reports every problem in the manifest, without starting an engine.
func Validate(ctx context.Context, p *project.Project, job Job) error {
	r, err := read(ctx, p, job)
	if err != nil {
		return err
	}
	in, err := r.build(ctx, cache.File{}, true)
	if err != nil {
		return err
	}
	problems := r.steering(in).Problems()
	if in.contract.Steering == contract.Annotations {
		return errors.Join(problems...)
	}
	// Such a manifest has always been valid for an older release, and deploys if a flag decides.
	warn(p.Report, problems)
	return nil
}

func warn(reporter report.Reporter, problems []error) {
	for _, problem := range problems {
		reporter.Notice(problem.Error())
	}
}

// Draft returns the task of a plan, for a caller that shows what an engine makes of it. Call done afterwards.
func Draft(ctx context.Context, p *project.Project, job Job) (_ engine.Task, done func(), _ error) {
	r, err := read(ctx, p, job)
	if err != nil {
		return engine.Task{}, nil, err
	}
	return r.task(ctx, engines.Of(r.project)[r.ref.Tool.Engine()], engine.Plan)
}
