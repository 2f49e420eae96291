package deploy

import (
	"context"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// resource is a manifest that has been read, with its lock and its release. It is never changed.
type resource struct {
	job      Job
	project  *project.Project
	manifest *manifest.Manifest
	ref      releases.Ref
	schemas  *schemas.Finder
	// guess is the contract that the manifest suggests. A schema knows better.
	guess contract.Contract
}

func read(ctx context.Context, p *project.Project, job Job) (*resource, error) {
	winner, losers := job.Manifest.Overruled()
	for _, loser := range losers {
		p.Report.Noticef("Ignoring %s, because %s names the manifest", loser, winner)
	}
	m, err := manifest.Read(ctx, job.Manifest, p.Uplink.OpenURL)
	if err != nil {
		return nil, err
	}
	p, err = p.UnderLockOf(m.Dir)
	if err != nil {
		return nil, err
	}
	if job.ModuleDir == "" {
		if err := p.Releases.CheckKind(m.Kind, m.APIVersion); err != nil {
			return nil, err
		}
	}
	ref, err := engines.Choose(ctx, p, m, engines.Wish{Tool: job.Tool, ModuleDir: job.ModuleDir})
	if err != nil {
		return nil, err
	}
	return &resource{
		job: job, project: p, manifest: m, ref: ref, schemas: engines.Schemas(p), guess: contract.Guess(m.APIVersion),
	}, nil
}

// reading is a manifest as one release understands it.
type reading struct {
	// schema is nil if there is none, or none was needed.
	schema    *schema.Schema
	contract  contract.Contract
	effective manifest.Effective
}

func (r *resource) steering(in reading) manifest.Steering {
	return in.effective.Edited.Steering(r.ref.Source, in.contract.Steering)
}

// build makes the component's input. binary, unless empty, is at hand for the schema to be read from.
func (r *resource) build(ctx context.Context, binary cache.File, rules bool) (reading, error) {
	s, err := r.findSchema(ctx, r.ref, binary)
	if err != nil {
		return reading{}, err
	}
	followed := r.guess
	if s == nil {
		r.project.Report.Notice(
			"The program has no protobuf schema, so the manifest passes through: no defaults, no validation")
	} else {
		followed = s.Contract(r.ref.Tag)
	}
	effective, err := r.manifest.Build(manifest.Recipe{
		Schema: s, Contract: followed, CreateParents: r.createsParents(), Rules: rules,
	})
	if err != nil {
		return reading{}, err
	}
	if slices.ContainsFunc(effective.Secrets, contract.IsPlatformReference) {
		r.project.Report.Notice("A sensitive field starts with $secret/ or $var/. " +
			"Only Planton's hosted platform resolves those: here that text is the value")
	}
	return reading{schema: s, contract: followed, effective: effective}, nil
}

// findSchema returns nil if the program has none.
func (r *resource) findSchema(ctx context.Context, ref releases.Ref, binary cache.File) (*schema.Schema, error) {
	q := schemas.Query{Ref: ref, ModuleDir: r.job.ModuleDir, Binary: binary}
	if ref.Tool.Engine() == contract.Pulumi || q.ModuleDir != "" && !engines.HoldsModule(q.ModuleDir) {
		return r.schemas.Find(ctx, q)
	}
	q.Descriptors = true
	if q.ModuleDir == "" {
		return r.schemas.Find(ctx, q)
	}
	// The user's own module is of a release's kind, or of one that nobody has described.
	if r.project.Releases.IsForeign(ref) && r.project.Config.Source == "" {
		return nil, nil
	}
	s, err := r.schemas.Find(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("the defaults of %s come from its release, even with --module-dir: %w", ref.Kind, err)
	}
	return s, nil
}

// createsParents reports whether defaults are applied as by project-planton's
// CLI v0.3.19 to v0.3.29, which also created the messages above them.
func (r *resource) createsParents() bool {
	if mode := r.project.Config.Defaults; mode != "auto" {
		return mode == "create-parents"
	}
	inRange := tagorder.Compare(r.ref.Tag, "v0.3.19") >= 0 && tagorder.Compare(r.ref.Tag, "v0.3.30") < 0
	return r.ref.Source.Name == source.Default && inRange
}
