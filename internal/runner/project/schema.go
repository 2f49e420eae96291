package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Schema returns the input schema inside a program, or nil if it has none.
func (p *Project) Schema(program Program, ref Ref) (*schema.Schema, error) {
	if program.Binary.Path == "" {
		return nil, nil
	}
	return schema.Load(program.Binary.Path, p.Settings().Path("schemas", program.Binary.Content.Digest.Hex()), ref.Kind)
}

// ReadSchema is Schema for a command that runs nothing. It spares the download of
// a component where the release publishes its descriptors. described asks for
// those even if the component is at hand, since only they have comments.
func (p *Project) ReadSchema(ctx context.Context, ref Ref, moduleDir string, described bool) (*schema.Schema, error) {
	if moduleDir == "" && (described || !p.atHand(ref)) {
		s, err := p.publishedSchema(ctx, ref)
		if s != nil || err != nil {
			return s, err
		}
	}
	program, err := p.Program(ctx, ref, moduleDir, true)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	return p.Schema(program, ref)
}

// atHand reports whether the component is cached, or is pinned, which its release's bundle is not.
func (p *Project) atHand(ref Ref) bool {
	if e, ok := p.entry(ref); ok && e.Tag == ref.Tag {
		return true
	}
	names, _ := componentname.Candidates(ref.Source.Name, ref.Tag, ref.Component, platform.Host())
	return slices.ContainsFunc(names, func(name artifact.Name) bool {
		_, cached := p.Lookup(name)
		return cached
	})
}

// publishedSchema returns nil if the component must be asked instead.
func (p *Project) publishedSchema(ctx context.Context, ref Ref) (*schema.Schema, error) {
	bundle, digest, err := p.bundle(ctx, ref)
	if errors.Is(err, artifact.ErrCorrupt) || ctx.Err() != nil {
		return nil, err
	}
	if err != nil {
		return nil, nil //nolint:nilerr // an older release has none, and a site may hold only the component
	}
	s, err := bundle.Load(p.Settings().Path("schemas", digest.Hex()+"-"+ref.Component), ref.Kind)
	switch {
	case errors.Is(err, artifact.ErrRefused):
		p.Noticef("Reading the schema from the component, because %v", err)
		return nil, nil
	case errors.Is(err, artifact.ErrAbsent) && p.hasComponent(ctx, ref):
		return nil, nil // an organisation's own, published beside upstream's
	case errors.Is(err, artifact.ErrAbsent):
		return nil, fault.Absent("%s %s: %w", ref.Source.Name, ref.Tag, err)
	case err != nil:
		return nil, fmt.Errorf("%s %s: %w\nAfter 'planton fetch %s', validate and load use the component instead", ref.Source.Name, ref.Tag, err, ref.Kind)
	}
	return s, err
}

func (p *Project) hasComponent(ctx context.Context, ref Ref) bool {
	kinds, _, _ := p.listedKinds(ctx, ref) // without a list, the bundle's word stands
	return slices.Contains(kinds[ref.Component].Engines, contract.Pulumi)
}

// bundle returns the release's catalog bundle, and its digest.
func (p *Project) bundle(ctx context.Context, ref Ref) (schema.Bundle, artifact.Digest, error) {
	name, err := artifact.NewName(ref.Source.Name, ref.Tag, contract.CatalogBundle)
	if err != nil || !ref.Source.HasManifests() || contract.PrecedesCatalog(ref.Tag) || p.Settings().Locked {
		return schema.Bundle{}, artifact.Digest{}, artifact.ErrAbsent
	}
	f, err := p.Downloader.Fetch(ctx, artifact.Digest{}, name)
	return schema.Bundle{Path: f.Path, Tag: ref.Tag}, f.Content.Digest, err
}

// CreatesParents reports whether defaults are applied as by project-planton's
// CLI v0.3.19 to v0.3.29, which also created the messages above them.
func (p *Project) CreatesParents(ref Ref) bool {
	if mode := p.Settings().Defaults; mode != "auto" {
		return mode == "create-parents"
	}
	return ref.Source.Name == source.Default && tagorder.Compare(ref.Tag, "v0.3.19") >= 0 && tagorder.Compare(ref.Tag, "v0.3.30") < 0
}
