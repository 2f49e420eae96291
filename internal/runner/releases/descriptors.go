package releases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// PublishedSchema returns a kind's schema from the descriptors that its release publishes.
// It returns nil if there are none for it, and the component's binary must be asked instead.
func (r *Releases) PublishedSchema(ctx context.Context, ref Ref) (*schema.Schema, error) {
	catalog, err := r.catalog(ctx, ref)
	if errors.Is(err, artifact.ErrCorrupt) || ctx.Err() != nil {
		return nil, err
	}
	if err != nil {
		return nil, nil //nolint:nilerr // an older release has none, and a site may hold only the component
	}
	kept := r.Config.Path("schemas", catalog.Content.Digest.Hex()+"-"+ref.Component)
	s, err := schema.Bundle{Path: catalog.Path, Tag: ref.Tag}.Load(kept, ref.Kind)
	switch {
	case errors.Is(err, artifact.ErrRefused):
		r.Report.Noticef("Reading the schema from the component, because %v", err)
		return nil, nil
	case errors.Is(err, artifact.ErrAbsent) && r.listsBinary(ctx, ref):
		return nil, nil // an organisation's own, published beside upstream's
	case errors.Is(err, artifact.ErrAbsent):
		return nil, fault.Absent("%s %s: %w", ref.Source.Name, ref.Tag, err)
	case err != nil:
		return nil, fmt.Errorf("%s %s: %w\nAfter 'planton fetch %s', validate and load use the component instead",
			ref.Source.Name, ref.Tag, err, ref.Kind)
	}
	return s, nil
}

func (r *Releases) listsBinary(ctx context.Context, ref Ref) bool {
	kinds, _, _ := r.listedKinds(ctx, ref) // without a list, the descriptors' word stands
	return slices.Contains(kinds[ref.Component].Engines, contract.Pulumi)
}

// describedKinds returns the kinds in the release's descriptors, if those can be had.
func (r *Releases) describedKinds(ctx context.Context, ref Ref) ([]string, error) {
	catalog, err := r.catalog(ctx, ref)
	if err != nil {
		return nil, onlyCorrupt(err)
	}
	kinds, err := schema.Bundle{Path: catalog.Path, Tag: ref.Tag}.Kinds()
	return kinds, onlyCorrupt(err)
}

func onlyCorrupt(err error) error {
	if errors.Is(err, artifact.ErrCorrupt) {
		return err
	}
	return nil
}

// catalog returns the release's catalog bundle. No lock pins it, so under --locked it is absent.
func (r *Releases) catalog(ctx context.Context, ref Ref) (cache.File, error) {
	name, err := artifact.NewName(ref.Source.Name, ref.Tag, contract.CatalogBundle)
	if err != nil || !ref.Source.HasManifests() || contract.PrecedesCatalog(ref.Tag) || r.Pins.Strict {
		return cache.File{}, artifact.ErrAbsent
	}
	return r.Fetcher.Named(ctx, name)
}
