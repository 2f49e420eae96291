package derive

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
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

// queueNeighbourDeltas makes the deltas between consecutive releases before anyone asks.
func (d *Deriver) queueNeighbourDeltas(ctx context.Context, r artifact.Record) {
	before, after := d.Neighbours(ctx, r.Name)
	for _, base := range before {
		d.queueForAnyClient(r, base)
	}
	for _, target := range after {
		d.queueForAnyClient(target, r)
	}
}

// queueForAnyClient takes version 1 where that will do, since every client reads it.
func (d *Deriver) queueForAnyClient(target, base artifact.Record) {
	p := pair{target: wire.Item{Record: target}, base: wire.Item{Record: base}, version: delta.V1}
	if p.size() > delta.MaxSize {
		p.version = delta.V2
	}
	d.queueDelta(p, work.Ahead)
}

// prepareFiles makes an archive's files ready to be sent: as deltas from the versions to either side, and whole.
func (d *Deriver) prepareFiles(ctx context.Context, r artifact.Record) error {
	files, err := d.opts.Trees.Of(ctx, r)
	if err != nil {
		return unlessCollected(err)
	}
	this := deltabase.Archive{Record: r, Tree: files}
	before, after := d.Neighbours(ctx, r.Name)
	for _, base := range d.opts.Trees.Archives(ctx, before) {
		d.queueFileDeltas(this, base)
	}
	for _, target := range d.opts.Trees.Archives(ctx, after) {
		d.queueFileDeltas(target, this)
	}
	for _, file := range files.Files() {
		d.queuePack(wire.Item{Record: r, File: file}, work.Ahead)
	}
	return nil
}

func (d *Deriver) queueFileDeltas(target, base deltabase.Archive) {
	for _, file := range target.Tree.Files() {
		item := wire.Item{Record: target.Record, File: file}
		for _, from := range item.BasesIn([]deltabase.Archive{base}) {
			d.queueDelta(pair{target: item, base: from, version: delta.V2}, work.Ahead)
		}
	}
}
