package deploy

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Reader leads the manifests of one command to their locks, releases and schemas.
// It finds each of those once, however many manifests share it. It is safe for concurrent use.
type Reader struct {
	project *project.Project
	job     Job

	scopes  memo.Once[project.Scope, *project.Project]
	choices memo.Once[choiceKey, releases.Ref]
	schemas memo.Once[schemaKey, *schema.Schema]
	// downloads has a place for each schema that may be fetched at a time.
	downloads chan struct{}
}

type choiceKey struct {
	settings         *clientconfig.Config
	pins             *pins.Pins
	tool             contract.Tool
	kind, apiVersion string
}

type schemaKey struct {
	pins      *pins.Pins
	component component
	binary    string
}

// component is a [releases.Ref] that can be compared.
type component struct {
	source, tag, name string
	tool              contract.Tool
}

func componentOf(ref releases.Ref) component {
	return component{source: ref.Source.Name, tag: ref.Tag, name: ref.Component, tool: ref.Tool}
}

// NewReader takes a project that is under no lock yet, since each manifest's folder decides which applies.
func NewReader(p *project.Project, job Job) *Reader {
	winner, losers := job.Manifest.Overruled()
	for _, loser := range losers {
		p.Report.Noticef("Ignoring %s, because %s names the manifest", loser, winner)
	}
	return &Reader{project: p, job: job, downloads: make(chan struct{}, fetch.AtOnce)}
}

// OpenOne reads and opens the manifest of a job that takes no set.
func OpenOne(ctx context.Context, p *project.Project, job Job) (*Resource, error) {
	reader := NewReader(p, job)
	m, err := manifest.Read(ctx, job.Manifest, p.Uplink.OpenURL)
	if err != nil {
		return nil, err
	}
	return reader.Open(ctx, m)
}

// Open chooses a manifest's lock, release and engine.
func (r *Reader) Open(ctx context.Context, m *manifest.Manifest) (*Resource, error) {
	p, err := r.scopes.Get(r.project.ScopeOf(m.Dir), func() (*project.Project, error) {
		return r.project.UnderLockOf(m.Dir)
	})
	if err != nil {
		return nil, err
	}
	return r.open(ctx, p, m)
}

// OpenLocked is Open under the lock that the reader's project already has, whose versions beat any setting.
func (r *Reader) OpenLocked(ctx context.Context, m *manifest.Manifest) (*Resource, error) {
	p, err := r.project.WithSettingsOf(m.Dir)
	if err != nil {
		return nil, err
	}
	versionless := p.Config.Clone()
	versionless.ModuleVersion = ""
	return r.open(ctx, p.With(versionless), m)
}

func (r *Reader) open(ctx context.Context, p *project.Project, m *manifest.Manifest) (*Resource, error) {
	named, err := engines.NamedTool(p, m, r.wish())
	if err != nil {
		return nil, err
	}
	key := choiceKey{settings: p.Config, pins: p.Pins, tool: named, kind: m.Kind, apiVersion: m.APIVersion}
	ref, err := r.choices.Get(key, func() (releases.Ref, error) { return r.choose(ctx, p, m) })
	if err != nil {
		return nil, err
	}
	return &Resource{job: r.job, project: p, manifest: m, ref: ref, reader: r, guess: contract.Guess(m.APIVersion)}, nil
}

func (r *Reader) choose(ctx context.Context, p *project.Project, m *manifest.Manifest) (releases.Ref, error) {
	if r.job.ModuleDir == "" {
		if err := p.Releases.CheckKind(m.Kind, m.APIVersion); err != nil {
			return releases.Ref{}, err
		}
	}
	return engines.Choose(ctx, p, m, r.wish())
}

func (r *Reader) wish() engines.Wish {
	return engines.Wish{Tool: r.job.Tool, ModuleDir: r.job.ModuleDir, HasStack: r.job.Options.Stack != ""}
}

// Ready fetches what some resources will run with, all at once and each thing once.
func Ready(ctx context.Context, resources []*Resource) error {
	type batchKey struct {
		settings *clientconfig.Config
		pins     *pins.Pins
		engine   contract.Engine
	}
	batches := map[batchKey][]*Resource{}
	for _, r := range resources {
		key := batchKey{settings: r.project.Config, pins: r.project.Pins, engine: r.ref.Tool.Engine()}
		isSame := func(other *Resource) bool { return componentOf(other.ref) == componentOf(r.ref) }
		if !slices.ContainsFunc(batches[key], isSame) {
			batches[key] = append(batches[key], r)
		}
	}
	var group errgroup.Group
	for _, batch := range batches {
		var refs []releases.Ref
		for _, r := range batch {
			refs = append(refs, r.ref)
		}
		group.Go(func() error { return batch[0].engine().Ready(ctx, refs) })
	}
	return group.Wait()
}
