package releases

import (
	"context"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Kind is a kind in one release.
type Kind struct {
	// Name is in lower case, unless the release publishes its descriptors.
	Name    string            `json:"kind"`
	Engines []contract.Engine `json:"engines"`
	// Platforms are those of its Pulumi binaries.
	Platforms []string `json:"platforms,omitempty"`
}

// Kinds lists a release, sorted. If the release is unfinished, it returns what there is beside the error.
func (r *Releases) Kinds(ctx context.Context, ref Ref) ([]Kind, error) {
	byComponent, listed, err := r.listedKinds(ctx, ref)
	if err != nil {
		return nil, err
	}
	hasList := !listed.HeldOnly && len(listed.Unlisted) < len(contract.Engines)
	described, err := r.describedKinds(ctx, ref)
	if err != nil {
		return nil, err
	}
	for _, name := range described {
		kind, isListed := byComponent[spelling.Fold(name)]
		if isListed || !hasList {
			kind.Name = name
			byComponent[spelling.Fold(name)] = kind
		}
	}
	var kinds []Kind
	for _, component := range slices.Sorted(maps.Keys(byComponent)) {
		kinds = append(kinds, byComponent[component])
	}
	release := ref.Source.Name + " " + ref.Tag
	switch {
	case hasList && len(listed.Unlisted) > 0:
		const format = "%s is unfinished: its %s modules are still being published, and are not listed"
		return kinds, fault.Unavailable(format, release, listed.Unlisted[0])
	case len(kinds) == 0:
		return nil, fault.Absent("%s lists no kinds: check the version, or try --module-version latest", release)
	case !hasList && len(described) > 0:
		const format = "There is no list of the modules of %s, so engines are shown only for those that are held"
		r.Report.Noticef(format, release)
	case !hasList:
		r.Report.Noticef("There is no list of the modules of %s, so these are only the kinds that are held", release)
	}
	return kinds, nil
}

// HasOnlyModule reports whether a release is known to have a kind for OpenTofu, and not for Pulumi.
// It asks only for a kind whose Pulumi program is neither pinned nor cached.
func (r *Releases) HasOnlyModule(ctx context.Context, ref Ref) bool {
	module, _ := r.Locked(ref.For(contract.TofuTool))
	if module.Sole {
		return true
	}
	if ref.Tag == "" || module.Tag == ref.Tag || r.hasProgramAtHand(ref) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	sole, _ := r.ListsOnlyModule(ctx, ref) // Pulumi's engine then meets the outage, or names the module
	return sole
}

func (r *Releases) hasProgramAtHand(ref Ref) bool {
	ref = ref.For(contract.PulumiTool)
	if e, ok := r.Locked(ref); ok && e.Tag == ref.Tag {
		return true
	}
	name, _ := usualName(ref) // or nothing is cached under it
	_, cached := r.Cache.Lookup(name)
	return cached
}

// ListsOnlyModule is HasOnlyModule by the release's own list.
// One that is unfinished, or only of what is held, is no proof.
func (r *Releases) ListsOnlyModule(ctx context.Context, ref Ref) (bool, error) {
	if !ref.Source.HasManifests() || contract.PrecedesCatalog(ref.Tag) {
		return false, nil
	}
	kinds, listed, err := r.listedKinds(ctx, ref)
	if err != nil || listed.HeldOnly || len(listed.Unlisted) > 0 {
		return false, err
	}
	return slices.Equal(kinds[ref.Component].Engines, []contract.Engine{contract.Terraform}), nil
}

// listedKinds returns the kinds that have a module in a release, by component.
func (r *Releases) listedKinds(ctx context.Context, ref Ref) (map[string]Kind, wire.Assets, error) {
	listed, err := r.Fetcher.Assets(ctx, ref.Source.Name, ref.Tag)
	kinds := map[string]Kind{}
	for _, asset := range slices.Sorted(slices.Values(listed.Assets)) {
		module, ok := parseModule(asset)
		if !ok {
			continue
		}
		kind := kinds[module.Kind]
		kind.Name = module.Kind
		kind.Engines = slices.Compact(append(kind.Engines, module.Engine))
		if module.Engine == contract.Pulumi {
			kind.Platforms = append(kind.Platforms, module.OS+"/"+module.Arch)
		}
		kinds[module.Kind] = kind
	}
	return kinds, listed, err
}

// parseModule also takes the earliest binaries, which had no platform in their name.
func parseModule(asset string) (contract.Module, bool) {
	if component, on, ok := componentname.ParseAsset(asset); ok {
		return contract.Module{Engine: contract.Pulumi, Kind: component, OS: on.OS, Arch: on.Arch}, true
	}
	return contract.ParseModule(asset)
}
