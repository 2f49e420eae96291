package derive

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Neighbours returns the records of the same asset in the releases before and after a name's, where there are any.
func (d *Deriver) Neighbours(ctx context.Context, name artifact.Name) (before, after []artifact.Record) {
	tags := d.tagsWith(name)
	at, found := slices.BinarySearchFunc(tags, name.Tag(), tagorder.Compare)
	next := at
	if found {
		next++
	}
	if at > 0 {
		before = d.held(ctx, name.Source(), tags[at-1], deltabase.AssetAt(name, tags[at-1]))
	}
	if next < len(tags) {
		after = d.held(ctx, name.Source(), tags[next], deltabase.AssetAt(name, tags[next]))
	}
	return before, after
}

// tagsWith returns the releases that have a name's asset, oldest first. Without them, deltas are made on demand.
func (d *Deriver) tagsWith(name artifact.Name) []string {
	if !deltabase.IsVersioned(name) {
		tags, _ := d.opts.Catalog.Tags(name.Source(), name.Asset())
		return tags
	}
	releases, _ := d.opts.Catalog.Releases()
	var tags []string
	for _, release := range releases {
		if release.Source != name.Source() {
			continue
		}
		other, err := artifact.NewName(release.Source, release.Tag, deltabase.AssetAt(name, release.Tag))
		if err == nil && d.opts.Catalog.Indexed(other) {
			tags = append(tags, release.Tag)
		}
	}
	slices.SortFunc(tags, tagorder.Compare)
	return tags
}

// held returns the one record of a name, or none.
func (d *Deriver) held(ctx context.Context, source, tag, asset string) []artifact.Record {
	name, err := artifact.NewName(source, tag, asset)
	if err != nil {
		return nil
	}
	r, err := d.opts.Catalog.Lookup(ctx, name)
	if err != nil {
		return nil
	}
	return []artifact.Record{r}
}
