// Package derivation says which of a release's assets a kind's descriptors are made from.
// A lock pins the result, so planton and every mirror must make the same choice.
package derivation

import (
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// KindOf returns the kind whose descriptors a name stands for. It reports false for any other name.
func KindOf(name artifact.Name) (string, bool) { return contract.ParseDescriptorsAsset(name.Asset()) }

// ErrNoSchema is the absence of the descriptors of a kind whose binary holds none.
var ErrNoSchema = fmt.Errorf("no schema: %w", artifact.ErrAbsent)

// TwinPlatform is that of the binary which is read. Every release is published for it.
var TwinPlatform = platform.Platform{OS: "linux", Arch: "amd64"}

// Search calls derive with each asset from which the descriptors called name may come, until one is not absent.
// Any other failure ends the search: the next asset would give other bytes.
func Search(src source.Source, name artifact.Name, derive func(input artifact.Name) error) error {
	kind, _ := KindOf(name)
	var unknown error
	for _, c := range candidates(src, name.Tag(), kind) {
		err := derive(c.name)
		switch {
		case errors.Is(err, ErrNoSchema):
			return fault.New(ErrNoSchema, "%s holds no schema, so there is no %s", c.name, name.Asset())
		case errors.Is(err, artifact.ErrAbsent):
		case c.unusual && errors.Is(err, fault.ErrDenied): // a rule may allow only the usual names
		case c.dispensable && errors.Is(err, fault.ErrOffline):
			unknown = err
		case err != nil:
			return fmt.Errorf("derive %s from %s: %w", name.Asset(), c.name, err)
		default:
			return nil
		}
	}
	if unknown != nil {
		return unknown
	}
	return fault.Absent("release %s of %s has no schema for %s, which takes a catalog bundle that describes "+
		"the kind, or its Pulumi binary for %s", name.Tag(), name.Source(), kind, TwinPlatform)
}

type candidate struct {
	name artifact.Name
	// unusual marks a name that few releases have.
	unusual bool
	// dispensable lets a site that is offline go on without knowing whether the name exists.
	dispensable bool
}

func candidates(src source.Source, tag, kind string) []candidate {
	own := candidatesIn(src, tag, kind)
	base, engine, isOneModule := contract.ParseModuleTag(tag)
	if !isOneModule {
		return own
	}
	// Upstream puts nothing under such a tag but that engine's module.
	for i, c := range own {
		if engine == contract.Terraform || c.name.Asset() == contract.CatalogBundle {
			own[i].unusual = true
			own[i].dispensable = true
		}
	}
	return append(own, candidatesIn(src, base, kind)...)
}

func candidatesIn(src source.Source, tag, kind string) (found []candidate) {
	catalog, err := artifact.NewName(src.Name, tag, contract.CatalogBundle)
	if err == nil && src.HasManifests() && !contract.PrecedesCatalog(tag) {
		found = append(found, candidate{name: catalog})
	}
	twins, _ := componentname.Candidates(src.Name, tag, kind, TwinPlatform) // or there are none
	for i, twin := range twins {
		// A release has its binary under only one of these names.
		found = append(found, candidate{name: twin, unusual: i > 0, dispensable: i < len(twins)-1})
	}
	return found
}
