package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// sync warms releases. Each run lists them again, which finds late uploads and replaced assets.
func (r *run) sync(ctx context.Context) error {
	ctx, r.stop = context.WithCancelCause(origin.FreshSince(ctx, time.Now()))
	defer r.stop(nil)
	sources, err := r.upkeep.Policy.Sources()
	if err != nil {
		return err
	}
	for _, selection := range r.request.Select {
		r.syncSelection(ctx, sources, selection)
	}
	if len(r.request.Pins) > 0 {
		r.syncPins(ctx)
	}
	sortItems(r.report.Items)
	return context.Cause(ctx)
}

// completeSync has a request that names nothing stand for the configuration's list.
func (r *run) completeSync() error {
	if len(r.request.Select) > 0 || len(r.request.Pins) > 0 {
		return nil
	}
	if len(r.config.Sync) == 0 {
		return fault.Invalid("there is nothing to sync: pass --tag or --last, or add a sync list to the configuration")
	}
	r.request.Select = r.config.Sync
	return nil
}

// syncSelection warms each release of a selection. One that fails stops no other.
func (r *run) syncSelection(ctx context.Context, sources source.Set, selection wire.Selection) {
	fail := func(err error) { r.fail(ctx, nameTheSource(selection, err)) }
	src, err := r.selectedSource(sources, selection)
	if err != nil {
		fail(err)
		return
	}
	newest, err := r.newestTags(ctx, src, selection)
	if err != nil {
		fail(err) // the tags that it names can still be synced
	}
	// Oldest first, so that each has its predecessor for a delta.
	tags := slices.Concat(newest, selection.Tags)
	slices.SortFunc(tags, tagorder.Compare)
	for _, text := range slices.Compact(tags) {
		tag, err := ident.ParseTag(text)
		if err != nil {
			fail(fault.Invalid("%w", err))
			continue
		}
		if err := r.syncRelease(ctx, sources, selectedRelease{src, tag, selection}); err != nil {
			fail(err)
		}
	}
}

func (r *run) selectedSource(sources source.Set, selection wire.Selection) (source.Source, error) {
	src, err := sources.Choose(selection.Source, "")
	if err != nil {
		return source.Source{}, err
	}
	if err := selection.Validate(); err != nil {
		return source.Source{}, err
	}
	if _, err := r.upkeep.Policy.CheckSource(policy.Operator, src.Name); err != nil {
		return source.Source{}, err
	}
	return src, nil
}

// nameTheSource adds the likeliest fix to a miss in the default source.
func nameTheSource(selection wire.Selection, err error) error {
	if selection.Source != "" || !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	return fmt.Errorf("%w\nFor today's releases, pass --source planton", err)
}

// newestTags returns the releases that a selection asks for by their number. Naming none means the latest.
func (r *run) newestTags(ctx context.Context, src source.Source, selection wire.Selection) ([]string, error) {
	engine := contract.Pulumi // its modules are finished last
	if !selection.PicksBinaries() {
		engine = contract.Terraform
	}
	if selection.Last > 1 {
		return r.upkeep.Ingest.Releases(ctx, src, engine, selection.Last)
	}
	if selection.Last < 1 && len(selection.Tags) > 0 {
		return nil, nil
	}
	latest, err := r.upkeep.Ingest.Latest(ctx, src, engine)
	if err != nil {
		return nil, err
	}
	return []string{latest}, nil
}

// syncRelease warms what a selection picks from one release, and then what those need.
func (r *run) syncRelease(ctx context.Context, sources source.Set, release selectedRelease) error {
	r.noteBlock(release)
	if r.prepares(release) && (r.config.Offline || supply.OnlyHosted(release.src)) {
		return r.prepareHeld(ctx, release)
	}
	r.progress.Begin("listing "+release.String(), 0)
	listing, listErr := r.upkeep.Ingest.Listing(ctx, release.src, release.tag)
	if listErr != nil && !errors.Is(listErr, artifact.ErrAbsent) {
		return listErr
	}
	// What an unfinished release does have is synced all the same.
	var unfinished error
	if listErr == nil {
		unfinished = release.checkFinished(listing)
	}
	r.noteShortList(release, listing)

	targets := r.targetsOf(release, listing)
	if len(targets) == 0 && unfinished == nil {
		return release.nothingPicked(listErr)
	}
	if len(targets) == 0 {
		return unfinished
	}
	c, err := r.recallOf(ctx, release.noteKey())
	if err != nil {
		return err
	}
	r.warmRelease(ctx, sources, release, c, append(targets, release.unlistedFiles()...))
	if listErr != nil || len(listing.Unlisted) > 0 && release.src.HasManifests() {
		clear(c.found.Absent) // they may yet come
	}
	r.saveRecall(ctx, c)
	return unfinished
}

func (r *run) warmRelease(
	ctx context.Context, sources source.Set, release selectedRelease, c *recall, targets []target,
) {
	held := r.warmAll(ctx, release.String(), c, targets)
	if !release.selection.NoPlugins && ctx.Err() == nil {
		r.progress.Begin("reading what "+release.String()+" needs", 0)
		needs := slices.Concat(r.pluginsOf(ctx, sources, held), r.moduleNeeds(ctx, c, release.selection, held))
		held = append(held, r.warmAll(ctx, "what "+release.String()+" needs", c, needs)...)
	}
	if r.prepares(release) {
		r.prepareAll(ctx, release.String(), c, held)
	}
}

// noteBlock says why all of a release is about to be denied.
func (r *run) noteBlock(release selectedRelease) {
	decisions, err := r.upkeep.Catalog.Decisions()
	if err != nil {
		return // each name will fail for that
	}
	if block, isBlocked := decisions.ReleaseBlock(release.src.Name, release.tag.String()); isBlocked {
		r.report.Note(block.BlockError().Error())
	}
}

// noteShortList says so if the selection depends on a parent's list that may not be whole.
func (r *run) noteShortList(release selectedRelease, listing origin.Listing) {
	if release.selection.NamesInFull() {
		return
	}
	if listing.HeldOnly {
		r.report.Note(fmt.Sprintf("The parent has no list of %s, so only what it holds was synced", release))
	}
	if listing.MayBeShort {
		r.report.Note(fmt.Sprintf("The parent is too old to say whether its list of %s is whole: upgrade it", release))
	}
}

func (r *run) targetsOf(release selectedRelease, listing origin.Listing) []target {
	var targets []target
	for _, asset := range release.picked(listing) {
		name, err := release.nameOf(asset.Name)
		if err != nil {
			r.report.Fail(fault.Refused("%s has an asset that cannot be mirrored: %w", release, err))
			continue
		}
		targets = append(targets, target{name: name, listed: asset, secondhand: listing.Secondhand})
	}
	return targets
}
