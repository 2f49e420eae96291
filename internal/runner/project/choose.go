package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// moduleVersion can be stamped at build time, to give planton a default release:
//
//	-ldflags "-X github.com/planton-mirror/planton-mirror/internal/runner/project.moduleVersion=v0.6.30"
var moduleVersion string

const latestTag = "latest"

// question is what a command knows when it asks for a release.
type question struct {
	apiVersion string
	// fallbackTag is taken if nothing names a version.
	fallbackTag string
	// lenient lets one source's outage lead to another source, where nothing names either.
	// That serves a site which cannot reach today's host, and is too much of a guess for a deploy.
	lenient bool
}

// Choose picks the source and version for a manifest's kind. apiVersion may be empty.
func (p *Project) Choose(ctx context.Context, kind, apiVersion string) (Ref, error) {
	return p.chooseKind(ctx, kind, question{apiVersion: apiVersion})
}

// ChooseToFetch is Choose for a kind that is only to be downloaded.
func (p *Project) ChooseToFetch(ctx context.Context, kind string) (Ref, error) {
	return p.chooseKind(ctx, kind, question{lenient: true})
}

// ChooseToRead is Choose for a command that only reads a schema. With no version named, it takes the latest.
func (p *Project) ChooseToRead(ctx context.Context, kind, apiVersion string) (Ref, error) {
	ref, err := p.chooseKind(ctx, kind, question{apiVersion: apiVersion, fallbackTag: latestTag, lenient: true})
	if errors.Is(err, artifact.ErrAbsent) && p.Settings().SourceFallback {
		// A repository with no release can still be built from its default branch.
		return p.Choose(ctx, kind, apiVersion)
	}
	return ref, err
}

// ChooseRelease is ChooseToRead for no kind in particular.
func (p *Project) ChooseRelease(ctx context.Context) (Ref, error) {
	return p.choose(ctx, Ref{}, question{fallbackTag: latestTag})
}

func (p *Project) chooseKind(ctx context.Context, kind string, q question) (Ref, error) {
	component, err := componentname.OfKind(kind)
	if err != nil {
		return Ref{}, err
	}
	return p.choose(ctx, Ref{Kind: kind, Component: component, APIVersion: q.apiVersion}, q)
}

// passesOn reports whether, after err from one source, the other may be asked.
func (q question) passesOn(err error) bool {
	outage := errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline)
	return q.lenient || !outage
}

func (p *Project) choose(ctx context.Context, ref Ref, q question) (Ref, error) {
	name, apiVersion := p.Settings().Source, q.apiVersion
	if name == "" && apiVersion == "" {
		name = p.lockedSource(ref.Component)
	}
	var err error
	ref.Source, err = p.Sources().Choose(name, apiVersion)
	if err != nil {
		return ref, cmp.Or(p.SourcesUnknown(), err)
	}
	ref.Tag = p.namedTag(ref)
	// A mirror that cannot be asked might have named another source, or a version. Guessing would run other code.
	_, locked := p.entry(ref)
	_, knownDomain := p.Sources().ByAPIVersion(apiVersion)
	guessed := ref.Tag == "" || name == "" && apiVersion != "" && !knownDomain && !locked
	if guessed && p.SourcesUnknown() != nil {
		return ref, fmt.Errorf("ask the mirror for its sources and default versions: %w", p.SourcesUnknown())
	}
	// Nothing names a source, and nobody has set the default one up for themselves.
	open := name == "" && apiVersion == "" && len(ref.Source.Origins) == 0 && ref.Source.DefaultVersion == ""
	if open && ref.Tag == "" {
		current := Ref{Kind: ref.Kind, Component: ref.Component, Source: p.Sources().Get(contract.CurrentSource)}
		if current.Source.DefaultVersion != "" {
			return p.settleTag(ctx, current, current.Source.DefaultVersion)
		}
	}
	tag := cmp.Or(ref.Tag, q.fallbackTag)
	if open && tag == latestTag {
		return p.latestOfAny(ctx, ref, q)
	}
	ref, err = p.settleTag(ctx, ref, tag)
	if err != nil || !open || ref.Tag == "" {
		return ref, err
	}
	return p.sourceOfTag(ctx, ref, q), nil
}

// lockedSource returns the source from which the lock takes a component, or with none given its first.
func (p *Project) lockedSource(component string) string {
	i := slices.IndexFunc(p.Lock.Components, func(e lockfile.Entry) bool { return component == "" || e.Name == component })
	if i < 0 {
		return ""
	}
	return p.Lock.Components[i].Source
}

// namedTag returns the version that the flag, the lock, the settings or the source names, in that order.
func (p *Project) namedTag(ref Ref) string {
	s := p.Settings()
	if s.From["module-version"] == clientconfig.FromFlag && s.ModuleVersion != "" {
		return s.ModuleVersion
	}
	locked, _ := p.entry(ref)
	return cmp.Or(locked.Tag, s.ModuleVersion, ref.Source.DefaultVersion, moduleVersion)
}

// settleTag gives ref a tag, which may be latest or empty.
func (p *Project) settleTag(ctx context.Context, ref Ref, tag string) (Ref, error) {
	ref.Tag = tag
	if tag == latestTag {
		newest, err := p.Latest(ctx, ref.Source.Name)
		if err != nil {
			return ref, err
		}
		ref.Tag = newest
		p.Noticef("The latest release of %s is %s", ref.Source.Name, ref.Tag)
	}
	if _, err := artifact.NewName(ref.Source.Name, cmp.Or(ref.Tag, "v0"), "x"); err != nil {
		return ref, fault.Invalid("the module version: %w", err)
	}
	return ref, nil
}

// latestOfAny takes today's latest release, or else that of the default source, for a site that has only that.
func (p *Project) latestOfAny(ctx context.Context, first Ref, q question) (Ref, error) {
	current := first
	current.Source = p.Sources().Get(contract.CurrentSource)
	current, currentErr := p.settleTag(ctx, current, latestTag)
	if currentErr == nil {
		return current, nil
	}
	if !q.passesOn(currentErr) {
		return current, fmt.Errorf("%w\nFor the releases of %s, pass --source %[2]s", currentErr, first.Source.Name)
	}
	first, err := p.settleTag(ctx, first, latestTag)
	if err != nil {
		return current, currentErr
	}
	if !errors.Is(currentErr, artifact.ErrAbsent) {
		p.Noticef("That is an old source. For today's releases: %v", currentErr)
	}
	return first, nil
}

// sourceOfTag gives ref the source that has its release. If none does, the likeliest one gets to say so.
func (p *Project) sourceOfTag(ctx context.Context, ref Ref, q question) Ref {
	var candidates []Ref
	for _, name := range contract.SourcesOfTag(ref.Tag) {
		ref.Source = p.Sources().Get(name)
		if len(p.CachedAssets(name, ref.Tag)) > 0 {
			return ref
		}
		candidates = append(candidates, ref)
	}
	if len(candidates) == 1 {
		return ref
	}
	likeliest, other := candidates[0], candidates[1]
	err := p.offers(ctx, likeliest)
	if err == nil || !q.passesOn(err) {
		return likeliest
	}
	if errors.Is(err, fault.ErrOffline) {
		// Asking in earnest would put a name that does not exist on the want-list.
		err = p.lists(ctx, other)
	} else {
		err = p.offers(ctx, other)
	}
	if err == nil {
		return other
	}
	return likeliest
}

// offers returns nil if a source has ref's release. It spends no API quota if there is a component to ask for.
func (p *Project) offers(ctx context.Context, ref Ref) error {
	if ref.Component == "" {
		return p.lists(ctx, ref)
	}
	if ref.Source.HasManifests() && p.lists(ctx, ref) == nil {
		return nil
	}
	names, err := componentname.Candidates(ref.Source.Name, ref.Tag, ref.Component, platform.Host())
	if err != nil {
		return err
	}
	err = p.Probe(ctx, names[0])
	if errors.Is(err, fault.ErrBlocked) || errors.Is(err, artifact.ErrCorrupt) {
		return nil // it is there, and another source must not be a way round
	}
	return err
}

// lists returns nil if anything is listed or held under ref's release.
func (p *Project) lists(ctx context.Context, ref Ref) error {
	listed, err := p.Assets(ctx, ref.Source.Name, ref.Tag)
	if err == nil && len(listed.Assets) == 0 {
		return artifact.ErrAbsent
	}
	return err
}
