package tofu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// pinNeeds pins the providers of a module, and lists them in its entry.
func (e *Engine) pinNeeds(
	ctx context.Context, draft *pins.Draft, entry *lockfile.Entry, module *tfmodule.Module,
) error {
	before, _ := draft.Before.Program(contract.Terraform, entry.Source, entry.Name)
	before.Name = entry.Name // it may have had no entry
	before.Source = entry.Source
	for _, need := range module.Providers {
		if _, added := entry.Needed(need.Provider); added {
			continue // both tools take it from the host that the module names
		}
		version, err := e.versionToPin(ctx, draft, need, before)
		if err == nil {
			err = e.pinProvider(ctx, draft, need, version)
		}
		if err != nil {
			return fmt.Errorf("lock the provider %s, which %s needs: %w", need.Provider, entry.Name, err)
		}
		entry.Needs = append(entry.Needs,
			lockfile.Need{Kind: lockfile.KindProvider, Name: need.Provider.String(), Tag: version})
	}
	return nil
}

// versionToPin keeps the version that a module had, unless the user names the provider or the module rules it out.
func (e *Engine) versionToPin(
	ctx context.Context, draft *pins.Draft, need tfmodule.Requirement, before lockfile.Entry,
) (string, error) {
	version, hadOne := before.Needed(need.Provider)
	stays := hadOne && need.Allows(version)
	for _, wish := range draft.Options.Providers {
		switch {
		case wish.Provider != need.Provider:
		case wish.Version == "":
			stays = false
		case need.Allows(wish.Version):
			return wish.Version, nil
		default:
			const format = "The module %s does not allow %s %s, and keeps to %s"
			e.report.Noticef(format, before.Name, wish.Provider, wish.Version, describe(need))
		}
	}
	renews := draft.Renews != nil && draft.Renews(before, need.Provider)
	if stays && !renews {
		return version, nil
	}
	newest, err := e.providers.Newest(ctx, need, draft.Platforms...)
	if err == nil && stays && tofudist.CompareVersions(newest, version) <= 0 {
		return version, nil // an upgrade never goes back
	}
	if err == nil && newest == version {
		e.report.Noticef("%s %s is the newest on offer that the module %s allows", need.Provider, version, before.Name)
	}
	return newest, err
}

func describe(need tfmodule.Requirement) string {
	if need.Locked != "" {
		return need.Locked + ", from its own lock file"
	}
	return cmp.Or(need.Constraint, "full releases")
}

// pinProvider adds a version for every platform, if the module's own lock file accepts each.
func (e *Engine) pinProvider(ctx context.Context, draft *pins.Draft, need tfmodule.Requirement, version string) error {
	entry, added := draft.Next.Provider(need.Provider, version)
	if !added {
		resolve := func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
			name, err := tofudist.Package{Provider: need.Provider, Version: version, Platform: on}.Name()
			if err != nil {
				return artifact.Record{}, err
			}
			return e.fetcher.Resolve(ctx, name)
		}
		var err error
		entry, err = draft.Entry(ctx, need.Provider.String(), resolve)
		if err != nil {
			return err
		}
		if err := e.checkKeptHashes(ctx, draft, entry); err != nil {
			return err
		}
		draft.Next.Providers = append(draft.Next.Providers, entry)
	}
	for _, file := range entry.Files {
		if err := need.CheckHashes(file.H1, file.Digest); err != nil {
			return fmt.Errorf("for %s: %w", file.Platform, err)
		}
	}
	return nil
}

// checkKeptHashes holds each h1 that was copied from the lock before to its tree, which costs no zip.
func (e *Engine) checkKeptHashes(ctx context.Context, draft *pins.Draft, entry lockfile.Entry) error {
	before := draft.Before.Pins(nil)
	for _, file := range entry.Files {
		pin, _ := entry.On(file.Platform)
		if !slices.Contains(before, pin) {
			continue
		}
		files, err := e.fetcher.PinnedTree(ctx, pin)
		if errors.Is(err, fault.ErrOffline) {
			continue // only its record is left there, and a run checks the hash in any case
		}
		if err != nil {
			return err
		}
		if err := pin.CheckH1(tofudist.FilesHash(files)); err != nil {
			return err
		}
	}
	return nil
}

// pinOtherProviders adds those that no module needs: the ones that the user names, and those of
// the lock before. A state may still have resources of a provider that its module has dropped.
func (e *Engine) pinOtherProviders(ctx context.Context, draft *pins.Draft) error {
	for _, wish := range draft.Options.Providers {
		if err := e.pinWish(ctx, draft, wish); err != nil {
			return fmt.Errorf("lock the provider %s: %w", wish.Provider, err)
		}
	}
	if draft.Options.Prune {
		return nil
	}
	for _, old := range draft.Before.Providers {
		provider, _ := tofudist.ProviderOf(old.Source) // checked when the lock was read
		if hasAnyVersion(draft.Next, provider) && (isNeeded(draft.Before, old) || isWished(draft, provider)) {
			continue // it has moved, or stays as it is
		}
		err := e.pinProvider(ctx, draft, tfmodule.Requirement{Provider: provider}, old.Tag)
		if errors.Is(err, fault.ErrBlocked) {
			e.report.Noticef("The provider %s %s cannot be kept: %v", provider, old.Tag, err)
			continue
		}
		if err != nil {
			return fmt.Errorf("keep the provider %s in the lock (--prune drops it): %w", provider, err)
		}
		if !isNeeded(draft.Next, old) {
			e.report.Noticef("Keeping the provider %s %s, which no module needs; --prune drops it", provider, old.Tag)
		}
	}
	return nil
}

func (e *Engine) pinWish(ctx context.Context, draft *pins.Draft, wish pins.ProviderWish) (err error) {
	need := tfmodule.Requirement{Provider: wish.Provider}
	version := wish.Version
	if version == "" && hasAnyVersion(draft.Next, wish.Provider) {
		return nil
	}
	if version == "" {
		version, err = e.providers.Newest(ctx, need, draft.Platforms...)
	}
	if err != nil {
		return err
	}
	return e.pinProvider(ctx, draft, need, version)
}

func hasAnyVersion(lock *lockfile.Lock, provider tofudist.Provider) bool {
	return slices.ContainsFunc(lock.Providers, func(e lockfile.Entry) bool { return e.Name == provider.String() })
}

func isWished(draft *pins.Draft, provider tofudist.Provider) bool {
	isForIt := func(w pins.ProviderWish) bool { return w.Provider == provider }
	return slices.ContainsFunc(draft.Options.Providers, isForIt)
}

func isNeeded(lock *lockfile.Lock, provider lockfile.Entry) bool {
	need := lockfile.Need{Kind: lockfile.KindProvider, Name: provider.Name, Tag: provider.Tag}
	return slices.ContainsFunc(lock.Modules, func(e lockfile.Entry) bool { return slices.Contains(e.Needs, need) })
}
