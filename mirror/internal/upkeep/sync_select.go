package upkeep

import (
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// selectedRelease is one release of those that a selection picks from.
type selectedRelease struct {
	src       source.Source
	tag       ident.Tag
	selection wire.Selection
}

func (s selectedRelease) String() string { return s.src.Name + " " + s.tag.String() }

// noteKey is the same however the release was chosen.
func (s selectedRelease) noteKey() string {
	filters := s.selection
	filters.Source = ""
	filters.Tags = nil
	filters.Last = 0
	return syncedKey(s.String(), filters)
}

func (s selectedRelease) nameOf(asset string) (artifact.Name, error) {
	return artifact.NewName(s.src.Name, s.tag.String(), asset)
}

// checkFinished fails if the selection depends on a list that the release does not have yet.
func (s selectedRelease) checkFinished(listing origin.Listing) error {
	i := slices.IndexFunc(listing.Unlisted, s.needsListOf)
	if i < 0 {
		return nil
	}
	if len(listing.Unlisted) < len(contract.Engines) {
		const format = "%s is unfinished: its %s modules are still being published; sync it again later"
		return fault.Unavailable(format, s, listing.Unlisted[i])
	}
	return fault.Unavailable("%s does not list its modules: it is unfinished, or older than manifest.json; "+
		"sync it again later, or name components and platforms in full", s)
}

func (s selectedRelease) needsListOf(engine contract.Engine) bool {
	if len(s.selection.Engines) > 0 {
		return s.selection.NamesEngine(engine) && !s.selection.NamesInFull()
	}
	if len(s.selection.Components) == 0 {
		return true
	}
	// A component filter picks binaries only.
	return engine == contract.Pulumi && !s.selection.NamesInFull()
}

// picked returns the listed assets that the selection picks, and those that it names in full, which need no list.
func (s selectedRelease) picked(listing origin.Listing) []origin.Asset {
	assets := slices.Clone(listing.Assets)
	listed := listing.Names()
	isListed := func(n artifact.Name) bool { return slices.Contains(listed, n.Asset()) }
	for _, text := range s.selection.Platforms {
		on, _ := platform.Parse(text) // the selection was validated
		for _, kind := range s.selection.Components {
			component, err := componentname.OfKind(kind)
			if err != nil {
				continue // a pattern
			}
			names, _ := componentname.Candidates(s.src.Name, s.tag.String(), component, on)
			if len(names) > 0 && !slices.ContainsFunc(names, isListed) {
				assets = append(assets, origin.Asset{Name: names[0].Asset()})
			}
		}
	}
	for _, kind := range s.selection.Components {
		component, err := componentname.OfKind(kind)
		module := contract.Module{Engine: contract.Terraform, Kind: component}
		if err == nil && !slices.Contains(listed, module.Asset()) {
			assets = append(assets, origin.Asset{Name: module.Asset()})
		}
	}
	return slices.DeleteFunc(assets, func(a origin.Asset) bool { return !s.selection.Matches(a.Name) })
}

// nothingPicked explains an empty pick. listErr is nil if there was a list to pick from.
func (s selectedRelease) nothingPicked(listErr error) error {
	if listErr != nil {
		const format = "%w; if it has the release but keeps no list of it, name components and platforms in full"
		return fmt.Errorf(format, listErr)
	}
	return fault.Absent("nothing that is listed under %s matches; "+
		"without --engine terraform a component picks Pulumi binaries, and 'planton kinds' shows them", s)
}

// unlistedFiles returns what a release may hold beside its modules. Its manifests and
// descriptors always come, so that kinds and explain work in an outage and across an air gap.
func (s selectedRelease) unlistedFiles() []target {
	if !s.src.HasManifests() || contract.PrecedesCatalog(s.tag.String()) {
		return nil
	}
	assets := []string{contract.CatalogBundle}
	if len(s.selection.Components) == 0 {
		assets = slices.Clone(contract.ContentAssets)
	}
	for _, engine := range contract.Engines {
		assets = append(assets, contract.AssetAt(contract.ManifestPaths(engine)[0]))
	}
	var targets []target
	for _, asset := range assets {
		if name, err := s.nameOf(asset); err == nil {
			targets = append(targets, target{name: name, optional: true})
		}
	}
	return targets
}
