package deploy

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Load returns the manifest as it would be deployed, but for its references and secret inputs, which stay as written.
// It needs no program, if the release publishes its descriptors.
func (r *Resource) Load(ctx context.Context) (manifest.Effective, error) {
	in, err := r.build(ctx, cache.File{}, manifest.Recipe{Shown: true})
	if err != nil {
		return manifest.Effective{}, err
	}
	warn(r.project.Report, r.steering(in).Problems())
	return in.effective, nil
}

// Description is what can be known of a resource without its engine.
type Description struct {
	// Schema is nil if there is none.
	Schema   *schema.Schema
	Identity manifest.Identity
	Slug     string
	Links    manifest.Links
	// Effective has its references as they are written. It is empty if the manifest has a problem.
	Effective manifest.Effective

	reading reading
}

// Describe reads the manifest by its schema, and with rules checks those too.
// It returns as much as it has found, even with an error.
func (r *Resource) Describe(ctx context.Context, rules bool) (Description, error) {
	d := Description{Identity: r.manifest.Identity(), Slug: r.manifest.Slug()}
	s, err := r.findSchema(ctx, r.ref, cache.File{})
	if err != nil {
		return d, err
	}
	edited, err := r.manifest.Edited(s)
	if err != nil {
		return d, err
	}
	d = Description{Schema: s, Identity: edited.Identity(), Slug: edited.Slug(), Links: edited.Links(s, r.ref.Source)}
	d.reading, err = r.build(ctx, cache.File{}, manifest.Recipe{Rules: rules})
	d.Effective = d.reading.effective
	return d, err
}

// CheckSteering reports every problem with the keys by which a sound manifest steers its deploy.
func (r *Resource) CheckSteering(d Description) error {
	problems := r.steering(d.reading).Problems()
	if d.reading.contract.Steering == contract.Annotations {
		return errors.Join(problems...)
	}
	// Such a manifest has always been valid for an older release, and deploys if a flag decides.
	warn(r.project.Report, problems)
	return nil
}

func warn(reporter report.Reporter, problems []error) {
	for _, problem := range problems {
		reporter.Notice(problem.Error())
	}
}

// Place says where the state of a set's sound manifest is, and fails if a deploy could not tell.
func (r *Resource) Place(ctx context.Context, d Description) (string, error) {
	if err := r.checkTool(d.reading); err != nil {
		return "", err
	}
	implied := d.Effective.Edited.ImpliedTool(r.steering(d.reading))
	if implied != "" && r.job.Tool == "" && r.Tool() == contract.PulumiTool {
		const format = "%s: the manifest names no provisioner, and has signs of both Pulumi and %s: set %s"
		return "", fault.Invalid(format, r.manifest.At(), implied,
			contract.Provisioner.In(r.ref.Source.Generation().Domain))
	}
	quiet := r.reporting(report.Reporter{})
	return r.place(ctx, quiet.taskOf(Turn{Options: r.job.Options}, d.reading, engine.Program{}))
}

// place is quiet, since the turn itself says all that there is to say.
func (r *Resource) place(ctx context.Context, task engine.Task) (string, error) {
	return r.reporting(report.Reporter{}).engine().Place(ctx, task)
}

// Draft returns the task of a plan, for a caller that shows what an engine makes of it. So it
// refuses a secret input, and nothing resolves a reference. Call done afterwards.
func (r *Resource) Draft(ctx context.Context) (_ engine.Task, done func(), _ error) {
	program, err := r.engine().Program(ctx, r.ref, r.job.ModuleDir)
	if err != nil {
		return engine.Task{}, nil, err
	}
	in, err := r.buildPrintable(ctx, program)
	if err != nil {
		program.Close()
		return engine.Task{}, nil, err
	}
	return r.taskOf(Turn{Operation: engine.Plan, Options: r.job.Options}, in, program), program.Close, nil
}

// buildPrintable builds an input that lacks nothing and holds no secret.
func (r *Resource) buildPrintable(ctx context.Context, program engine.Program) (reading, error) {
	in, err := r.build(ctx, program.Binary, manifest.Recipe{Rules: true})
	if err != nil {
		return reading{}, err
	}
	if err := r.checkTool(in); err != nil {
		return reading{}, err
	}
	if err := in.missing(); err != nil {
		return reading{}, err
	}
	if len(in.effective.Confidential) > 0 {
		return reading{}, fault.Refused("the manifest has a secret input, which is never printed: replace it with --set")
	}
	return in, nil
}
