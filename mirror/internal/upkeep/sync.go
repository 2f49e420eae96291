package upkeep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/origin"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// syncAtOnce leaves most download slots to clients, and stays far below GitHub's limit on concurrent requests.
const syncAtOnce = 4

// sync warms releases. Each run lists them again, which finds late uploads and replaced assets.
// Listing costs one API call per hundred assets; downloads of public ones cost none.
func (r *run) sync(ctx context.Context) error {
	selections := r.request.Select
	if len(selections) == 0 {
		selections = r.config.Sync
	}
	if len(selections) == 0 {
		return fault.Invalid("there is nothing to sync: pass --tag or --last, or add a sync list to the configuration")
	}
	sources, err := r.Policy.Sources()
	if err != nil {
		return err
	}
	for _, selection := range selections {
		src, err := sources.Choose(selection.Source, "")
		if err = cmp.Or(err, selection.Validate()); err == nil {
			_, err = r.Policy.CheckSource(policy.Operator, src.Name)
		}
		var tags []string
		if err == nil {
			tags, err = r.tags(ctx, src, selection)
		}
		if err != nil {
			r.report.Fail(err)
		}
		for _, tag := range tags {
			if err := r.syncRelease(ctx, sources, src, tag, selection); err != nil {
				r.report.Fail(err)
			}
		}
	}
	return ctx.Err()
}

// tags returns the releases to warm, oldest first, so that each has its predecessor for a delta.
func (r *run) tags(ctx context.Context, src source.Source, selection wire.Selection) (tags []string, err error) {
	switch n := selection.Last; {
	case n > 1 && r.Parent == nil && !r.Offline:
		tags, err = r.Origins.Releases(ctx, src, n)
	case n > 0 || len(selection.Tags) == 0:
		var latest string
		if latest, err = r.Latest(ctx, src.Name); err == nil {
			tags = []string{latest}
		}
	}
	return slices.Compact(slices.SortedFunc(slices.Values(append(tags, selection.Tags...)), source.CompareTags)), err
}

func (r *run) syncRelease(ctx context.Context, sources source.Set, src source.Source, tag string, selection wire.Selection) error {
	assets, err := r.Listing(ctx, src, tag)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	// Components that are named in full need no list, which a plain HTTP origin does not have.
	for _, text := range selection.Platforms {
		on, _ := source.ParsePlatform(text)
		for _, kind := range selection.Components {
			component, invalid := source.Component(kind)
			names, _ := source.ComponentNames(src.Name, tag, component, on)
			if invalid == nil && len(names) > 0 && !slices.ContainsFunc(assets, func(a origin.Asset) bool {
				return slices.ContainsFunc(names, func(n artifact.Name) bool { return n.Asset() == a.Name })
			}) {
				assets = append(assets, origin.Asset{Name: names[0].Asset()})
			}
		}
	}
	if assets = slices.DeleteFunc(assets, func(a origin.Asset) bool { return !selection.Matches(a.Name) }); len(assets) == 0 {
		return cmp.Or(err, fault.Absent("nothing that the origin lists under %s %s matches; if it keeps no list, name components and platforms in full", src.Name, tag))
	}

	var mu sync.Mutex
	plugins := map[artifact.Name]bool{}
	warmAll := func(names []artifact.Name, listed []origin.Asset) {
		var group errgroup.Group
		group.SetLimit(syncAtOnce)
		for i, name := range names {
			group.Go(func() error {
				record, verb, err := r.warm(ctx, name, listed[i])
				var linked []artifact.Name
				if err == nil && !selection.NoPlugins && !record.Name.IsZero() {
					linked, err = r.pluginsOf(ctx, sources, record)
				}
				mu.Lock()
				defer mu.Unlock()
				for _, plugin := range linked {
					plugins[plugin] = true
				}
				if err != nil {
					r.report.Fail(err)
				} else {
					r.report.Add(verb, cmp.Or(record.Original.Size, listed[i].Size))
				}
				return nil
			})
		}
		_ = group.Wait() // problems went to the report
	}
	names := make([]artifact.Name, len(assets))
	for i, asset := range assets {
		if names[i], err = artifact.NewName(src.Name, tag, asset.Name); err != nil {
			return fault.Invalid("%w", err)
		}
	}
	warmAll(names, assets)
	warmAll(slices.Collect(maps.Keys(plugins)), make([]origin.Asset, len(plugins)))
	return nil
}

// warm fetches a name that is missing, or that the origin's list shows to have been replaced.
func (r *run) warm(ctx context.Context, name artifact.Name, listed origin.Asset) (record artifact.Record, verb string, err error) {
	if err := r.Policy.CheckName(policy.Operator, name); errors.Is(err, artifact.ErrRefused) {
		return record, "denied", nil
	}
	records, err := r.Catalog.Records(ctx, name)
	if err != nil {
		return record, "", err
	}
	if slices.ContainsFunc(records, func(held artifact.Record) bool {
		if !listed.Digest.IsZero() {
			return held.Original.Digest == listed.Digest
		}
		return listed.Size == 0 || held.Original.Size == listed.Size && !listed.Updated.After(held.FirstSeen)
	}) {
		record = r.Catalog.Winner(records)
		r.Activity.Use(record.Content.Digest) // gc must not undo sync
		objects, err := r.Blobs.Objects(ctx, record.Content.Digest)
		if err != nil || len(objects) > 0 {
			return record, "held", err
		} else if r.request.DryRun {
			return artifact.Record{}, "fetched", nil
		}
		return record, "fetched", r.Restore(ctx, record) // a record outlives its content
	}
	switch {
	case r.request.DryRun:
	case len(records) == 0 && listed.Digest.IsZero():
		record, err = r.Resolve(ctx, name)
	default:
		record, err = r.Refetch(ctx, name, listed.Digest)
	}
	if len(records) > 0 && record.Content != r.Catalog.Winner(records).Content {
		return record, "changed", err
	}
	return record, "fetched", err
}

func (r *run) pluginsOf(ctx context.Context, sources source.Set, record artifact.Record) (names []artifact.Name, err error) {
	_, on, ok := source.ParseComponent(record.Name.Asset())
	if !ok {
		return nil, nil
	}
	info, err := r.derive.Modules(ctx, record)
	for _, plugin := range info.Plugins(sources.Get(record.Name.Source()).Plugins) {
		if name, nameErr := sources.PluginName(plugin, on); nameErr == nil {
			names = append(names, name)
		} else {
			err = errors.Join(err, nameErr)
		}
	}
	return names, err
}
