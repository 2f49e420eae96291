package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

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
			r.report.Fail(nameTheSource(selection, err))
		}
		for _, tag := range tags {
			if err := r.syncRelease(ctx, sources, src, tag, selection); err != nil {
				r.report.Fail(nameTheSource(selection, err))
			}
		}
	}
	return ctx.Err()
}

// nameTheSource adds the likeliest fix to a miss in the default source.
func nameTheSource(selection wire.Selection, err error) error {
	if selection.Source != "" || !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	return fmt.Errorf("%w\nFor today's releases, pass --source planton", err)
}

// tags returns the releases to warm, oldest first, so that each has its predecessor for a delta.
func (r *run) tags(ctx context.Context, src source.Source, selection wire.Selection) (tags []string, err error) {
	switch n := selection.Last; {
	case n > 1:
		tags, err = r.Ingest.Releases(ctx, src, contract.Pulumi, n)
	case n > 0 || len(selection.Tags) == 0:
		var latest string
		if latest, err = r.Ingest.Latest(ctx, src.Name, contract.Pulumi); err == nil {
			tags = []string{latest}
		}
	}
	return slices.Compact(slices.SortedFunc(slices.Values(append(tags, selection.Tags...)), tagorder.Compare)), err
}

// syncRelease warms what a selection picks from one release, and then the plugins that those link.
func (r *run) syncRelease(ctx context.Context, sources source.Set, src source.Source, tag string, selection wire.Selection) error {
	listing, listErr := r.Ingest.Listing(ctx, src, tag)
	if listErr != nil && !errors.Is(listErr, artifact.ErrAbsent) {
		return listErr
	}
	var errs []error
	if listErr == nil {
		errs = append(errs, checkFinished(src, tag, listing, selection))
	}
	if listing.HeldOnly && !src.IsHosted() && !selection.NamesInFull() {
		r.report.Note(fmt.Sprintf("The parent has no list of %s %s, so only what it holds was synced", src.Name, tag))
	}
	if listing.MayBeShort && !selection.NamesInFull() {
		r.report.Note(fmt.Sprintf("The parent is too old to say whether its list of %s %s is whole: upgrade it", src.Name, tag))
	}
	var targets []target
	for _, asset := range selected(src, tag, listing, selection) {
		name, err := artifact.NewName(src.Name, tag, asset.Name)
		if err != nil {
			r.report.Fail(fault.Refused("%s %s has an asset that cannot be mirrored: %w", src.Name, tag, err))
			continue
		}
		targets = append(targets, target{name: name, listed: asset})
	}
	if len(targets) == 0 {
		return cmp.Or(errors.Join(errs...), nothingSelected(src, tag, listErr))
	}
	if src.HasManifests() && !contract.PrecedesCatalog(tag) {
		targets = append(targets, unlistedFiles(src, tag, selection)...)
	}
	held := r.warmAll(ctx, targets)
	if !selection.NoPlugins {
		r.warmAll(ctx, r.pluginsOf(ctx, sources, held))
	}
	return errors.Join(errs...)
}

func nothingSelected(src source.Source, tag string, listErr error) error {
	if listErr != nil {
		return fmt.Errorf("%w; if it has the release but keeps no list of it, name components and platforms in full", listErr)
	}
	return fault.Absent("nothing that is listed under %s %s matches; a component picks Pulumi binaries, and 'planton kinds' shows them", src.Name, tag)
}

// checkFinished fails if a selection depends on a list that the release does not have yet.
func checkFinished(src source.Source, tag string, listing origin.Listing, selection wire.Selection) error {
	for _, engine := range listing.Unlisted {
		// A component filter picks binaries only.
		needed := len(selection.Components) == 0 || engine == contract.Pulumi && !selection.NamesInFull()
		if !needed {
			continue
		}
		if len(listing.Unlisted) < len(contract.Engines) {
			return fault.Unavailable("%s %s is unfinished: its %s modules are still being published; sync it again later", src.Name, tag, engine)
		}
		return fault.Unavailable("%s %s does not list its modules: it is unfinished, or older than manifest.json; "+
			"sync it again later, or name components and platforms in full", src.Name, tag)
	}
	return nil
}

// selected returns the listed assets that a selection picks, and those that it names in full, which need no list.
func selected(src source.Source, tag string, listing origin.Listing, selection wire.Selection) []origin.Asset {
	assets, listed := slices.Clone(listing.Assets), listing.Names()
	for _, text := range selection.Platforms {
		on, _ := platform.Parse(text) // the selection was validated
		for _, kind := range selection.Components {
			component, err := componentname.OfKind(kind)
			if err != nil {
				continue // a pattern
			}
			names, _ := componentname.Candidates(src.Name, tag, component, on)
			isListed := slices.ContainsFunc(names, func(n artifact.Name) bool { return slices.Contains(listed, n.Asset()) })
			if len(names) > 0 && !isListed {
				assets = append(assets, origin.Asset{Name: names[0].Asset()})
			}
		}
	}
	return slices.DeleteFunc(assets, func(a origin.Asset) bool { return !selection.Matches(a.Name) })
}

// unlistedFiles returns what a release may hold beside its modules. Its manifests and
// descriptors always come, so that kinds and explain work in an outage and across an air gap.
func unlistedFiles(src source.Source, tag string, selection wire.Selection) (targets []target) {
	assets := []string{contract.CatalogBundle}
	if len(selection.Components) == 0 {
		assets = slices.Clone(contract.ContentAssets)
	}
	for _, engine := range contract.Engines {
		assets = append(assets, contract.AssetAt(contract.ManifestPaths(engine)[0]))
	}
	for _, asset := range assets {
		if name, err := artifact.NewName(src.Name, tag, asset); err == nil {
			targets = append(targets, target{name: name, optional: true})
		}
	}
	return targets
}

// pluginsOf returns the plugins that the components among records link.
func (r *run) pluginsOf(ctx context.Context, sources source.Set, records []artifact.Record) (plugins []target) {
	seen := map[artifact.Name]bool{}
	for _, record := range records {
		_, on, ok := componentname.ParseAsset(record.Name.Asset())
		if !ok {
			continue
		}
		info, err := r.Derive.Modules(ctx, record)
		if err != nil {
			r.report.Fail(err)
		}
		rules := sources.Get(record.Name.Source()).Plugins
		for _, sdk := range pulumidist.Unversioned(info, rules) {
			r.report.Note(fmt.Sprintf("%s %s: %s", record.Name.Source(), record.Name.Tag(), sdk))
		}
		for _, plugin := range pulumidist.Plugins(info, rules) {
			name, err := pulumidist.PluginName(sources, plugin, on)
			if err != nil {
				r.report.Fail(err)
			} else if !seen[name] {
				seen[name], plugins = true, append(plugins, target{name: name})
			}
		}
	}
	return plugins
}
