package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Resource is a manifest that has been read, with its lock and its release. It is never changed.
type Resource struct {
	job      Job
	project  *project.Project
	manifest *manifest.Manifest
	ref      releases.Ref
	reader   *Reader
	// guess is the contract that the manifest suggests. A schema knows better.
	guess contract.Contract
}

// Ref returns the component that deploys it.
func (r *Resource) Ref() releases.Ref { return r.ref }

// Tool returns what runs that component.
func (r *Resource) Tool() contract.Tool { return cmp.Or(r.ref.Tool, contract.PulumiTool) }

// reporting returns the same resource, with another listener to its notices.
func (r *Resource) reporting(to report.Reporter) *Resource {
	other := *r
	other.project = r.project.Reporting(to)
	return &other
}

func (r *Resource) engine() engine.Engine { return engines.Of(r.project)[r.ref.Tool.Engine()] }

// reading is a manifest as one release understands it.
type reading struct {
	// schema is nil if there is none, or none was needed.
	schema    *schema.Schema
	contract  contract.Contract
	effective manifest.Effective
}

func (r *Resource) steering(in reading) manifest.Steering {
	return in.effective.Edited.Steering(r.ref.Source, in.contract.Steering)
}

// build makes the component's input. binary, unless empty, is at hand for the schema to be read from.
// The recipe is completed here.
func (r *Resource) build(ctx context.Context, binary cache.File, recipe manifest.Recipe) (reading, error) {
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
	recipe.Schema = s
	recipe.Contract = followed
	recipe.CreateParents = r.createsParents()
	recipe.OwnFiles = r.project.Config.CredentialFiles()
	effective, err := r.manifest.Build(recipe)
	if err != nil {
		return reading{}, err
	}
	if slices.ContainsFunc(effective.Confidential, func(secret string) bool { return !mask.CanMask(secret) }) {
		r.project.Report.Notice("A secret is too short to be told from other text, so the tool's log may show it")
	}
	if slices.ContainsFunc(effective.Secrets, contract.IsPlatformReference) {
		r.project.Report.Notice("A sensitive field starts with $secret/ or $var/. " +
			"Only Planton's hosted platform resolves those: here that text is the value")
	}
	return reading{schema: s, contract: followed, effective: effective}, nil
}

// findSchema returns nil if the program has none.
func (r *Resource) findSchema(ctx context.Context, ref releases.Ref, binary cache.File) (*schema.Schema, error) {
	key := schemaKey{pins: r.project.Pins, component: componentOf(ref), binary: binary.Path}
	return r.reader.schemas.Get(key, func() (*schema.Schema, error) {
		r.reader.downloads <- struct{}{}
		defer func() { <-r.reader.downloads }()
		return r.loadSchema(ctx, ref, binary)
	})
}

func (r *Resource) loadSchema(ctx context.Context, ref releases.Ref, binary cache.File) (*schema.Schema, error) {
	finder := engines.Schemas(r.project)
	q := schemas.Query{Ref: ref, ModuleDir: r.job.ModuleDir, Binary: binary}
	if ref.Tool.Engine() == contract.Pulumi || q.ModuleDir != "" && !engines.HoldsModule(q.ModuleDir) {
		return finder.Find(ctx, q)
	}
	q.Descriptors = true
	if q.ModuleDir == "" {
		return finder.Find(ctx, q)
	}
	// The user's own module is of a release's kind, or of one that nobody has described.
	if r.project.Releases.IsForeign(ref) && r.project.Config.Source == "" {
		return nil, nil
	}
	s, err := finder.Find(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("the defaults of %s come from its release, even with --module-dir: %w", ref.Kind, err)
	}
	return s, nil
}

// createsParents reports whether defaults are applied as by project-planton's
// CLI v0.3.19 to v0.3.29, which also created the messages above them.
func (r *Resource) createsParents() bool {
	if mode := r.project.Config.Defaults; mode != "auto" {
		return mode == "create-parents"
	}
	inRange := tagorder.Compare(r.ref.Tag, "v0.3.19") >= 0 && tagorder.Compare(r.ref.Tag, "v0.3.30") < 0
	return r.ref.Source.Name == source.Default && inRange
}
