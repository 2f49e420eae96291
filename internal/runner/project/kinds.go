package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/index/artifact"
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
func (p *Project) Kinds(ctx context.Context, ref Ref) ([]Kind, error) {
	byComponent, listed, err := p.listedKinds(ctx, ref)
	if err != nil {
		return nil, err
	}
	hasList := !listed.HeldOnly && len(listed.Unlisted) < len(contract.Engines)
	described, err := p.describedKinds(ctx, ref)
	if err != nil {
		return nil, err
	}
	for _, name := range described {
		if kind, ok := byComponent[spelling.Fold(name)]; ok || !hasList {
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
		return kinds, fault.Unavailable("%s is unfinished: its %s modules are still being published, and are not listed", release, listed.Unlisted[0])
	case len(kinds) == 0:
		return nil, fault.Absent("%s lists no kinds: check the version, or try --module-version latest", release)
	case !hasList && len(described) > 0:
		p.Noticef("There is no list of the modules of %s, so engines are shown only for those that are held", release)
	case !hasList:
		p.Noticef("There is no list of the modules of %s, so these are only the kinds that are held", release)
	}
	return kinds, nil
}

// describedKinds returns the kinds in the release's catalog bundle, if that can be had.
func (p *Project) describedKinds(ctx context.Context, ref Ref) ([]string, error) {
	bundle, _, err := p.bundle(ctx, ref)
	var kinds []string
	if err == nil {
		kinds, err = bundle.Kinds()
	}
	if errors.Is(err, artifact.ErrCorrupt) {
		return nil, err
	}
	return kinds, nil
}

// listedKinds returns the kinds that have a module in a release, by component.
func (p *Project) listedKinds(ctx context.Context, ref Ref) (map[string]Kind, wire.Assets, error) {
	listed, err := p.Assets(ctx, ref.Source.Name, ref.Tag)
	kinds := map[string]Kind{}
	for _, asset := range slices.Sorted(slices.Values(listed.Assets)) {
		module, ok := contract.ParseModule(asset)
		if component, on, isBinary := componentname.ParseAsset(asset); isBinary { // the earliest had no platform in their name
			module, ok = contract.Module{Engine: contract.Pulumi, Kind: component, OS: on.OS, Arch: on.Arch}, true
		}
		if !ok {
			continue
		}
		kind := kinds[module.Kind]
		kind.Name, kind.Engines = module.Kind, slices.Compact(append(kind.Engines, module.Engine))
		if module.Engine == contract.Pulumi {
			kind.Platforms = append(kind.Platforms, module.OS+"/"+module.Arch)
		}
		kinds[module.Kind] = kind
	}
	return kinds, listed, err
}

// hintPatience is how long an error waits for a better explanation.
const hintPatience = 3 * time.Second

// explainAbsence adds to the error for a missing component what the release's list says of it.
func (p *Project) explainAbsence(ctx context.Context, ref Ref, err error) error {
	if ref.Tag == "" || !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	kinds, listed, _ := p.listedKinds(ctx, ref) // the error stands without a hint
	if len(listed.Assets) == 0 {
		if hint := p.otherRelease(ctx, ref); hint != "" {
			return p.explainForeign(ref, fmt.Errorf("%w; %s", err, hint))
		}
	}
	kind, known := kinds[ref.Component]
	switch {
	case len(kind.Platforms) > 0:
		return fmt.Errorf("%w; it is published for %s", err, strings.Join(kind.Platforms, ", "))
	case known && slices.Contains(listed.Unlisted, contract.Pulumi):
		return fmt.Errorf("%w; the release's Pulumi modules are still being published, so try again later or use --module-version latest", err)
	case known:
		return fmt.Errorf("%w; it has only a Terraform module, and planton runs only Pulumi", err)
	}
	candidates := slices.Sorted(maps.Keys(kinds))
	for _, f := range p.Cached() {
		if component, _, ok := componentname.ParseAsset(f.Name.Asset()); ok && component != ref.Component {
			candidates = append(candidates, component)
		}
	}
	return p.explainForeign(ref, fmt.Errorf("%w%s", err, spelling.Suggest(ref.Component, candidates)))
}

// otherRelease says what may have been meant by a release that a source does not have.
func (p *Project) otherRelease(ctx context.Context, ref Ref) string {
	if semver.IsValid("v" + ref.Tag) {
		return "did you mean v" + ref.Tag + "?"
	}
	g, _ := contract.GenerationOf(ref.Source.Name)
	current := ref
	current.Source = p.Sources().Get(contract.CurrentSource)
	if g.Renamed.IsZero() || contract.SourcesOfTag(ref.Tag)[0] != current.Source.Name || p.lists(ctx, current) != nil {
		return ""
	}
	apiVersion := "GROUP." + current.Source.Domain + "/VERSION"
	if s, _ := p.publishedSchema(ctx, current); s != nil {
		apiVersion = cmp.Or(s.APIVersion(), apiVersion)
	}
	return fmt.Sprintf("%s is a release of %s, whose manifests say 'apiVersion: %s'", ref.Tag, current.Source.Name, apiVersion)
}
