package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// moduleVersion can be stamped at build time, to give planton a default release:
//
//	-ldflags "-X github.com/planton-mirror/planton-mirror/internal/runner/releases.moduleVersion=v0.6.30"
var moduleVersion string

const latestTag = "latest"

// question is what a command knows when it asks for a release.
type question struct {
	apiVersion string
	tool       contract.Tool
	// fallbackTag is taken if nothing names a version.
	fallbackTag string
	// lenient lets one source's outage lead to another source, where nothing names either.
	// That serves a site which cannot reach today's host, and is too much of a guess for a deploy.
	lenient bool
}

// Choose picks the source and version for a manifest's kind. apiVersion may be empty.
func (r *Releases) Choose(ctx context.Context, kind, apiVersion string) (Ref, error) {
	return r.chooseKind(ctx, kind, question{apiVersion: apiVersion})
}

// ChooseFor is Choose for a tool. Each engine has its own entry in a lock, and its own latest complete release.
func (r *Releases) ChooseFor(ctx context.Context, tool contract.Tool, kind, apiVersion string) (Ref, error) {
	return r.chooseKind(ctx, kind, question{apiVersion: apiVersion, tool: tool})
}

// ChooseToFetch is Choose for a kind that is only to be downloaded.
func (r *Releases) ChooseToFetch(ctx context.Context, tool contract.Tool, kind string) (Ref, error) {
	return r.chooseKind(ctx, kind, question{tool: tool, lenient: true})
}

// ChooseToRead is Choose for a command that only reads a schema. With no version named, it takes the latest.
func (r *Releases) ChooseToRead(ctx context.Context, kind, apiVersion string) (Ref, error) {
	ref, err := r.chooseKind(ctx, kind, question{apiVersion: apiVersion, fallbackTag: latestTag, lenient: true})
	if errors.Is(err, artifact.ErrAbsent) && r.Config.SourceFallback {
		// A repository with no release can still be built from its default branch.
		return r.Choose(ctx, kind, apiVersion)
	}
	return ref, err
}

// ChooseRelease is ChooseToRead for no kind in particular.
func (r *Releases) ChooseRelease(ctx context.Context) (Ref, error) {
	return r.choose(ctx, Ref{}, question{fallbackTag: latestTag})
}

func (r *Releases) chooseKind(ctx context.Context, kind string, q question) (Ref, error) {
	component, err := componentname.OfKind(kind)
	if err != nil {
		return Ref{}, err
	}
	return r.choose(ctx, Ref{Kind: kind, Component: component, APIVersion: q.apiVersion, Tool: q.tool}, q)
}

// triesOtherSource reports whether, after err from one source, the other may be asked.
func (q question) triesOtherSource(err error) bool {
	outage := errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline)
	return q.lenient || !outage
}

func (r *Releases) choose(ctx context.Context, ref Ref, q question) (Ref, error) {
	sourceName := r.Config.Source
	if sourceName == "" && q.apiVersion == "" {
		sourceName = r.lockedSource(ref.Component)
	}
	src, err := r.Sources.All().Choose(sourceName, q.apiVersion)
	if err != nil && r.Sources.Incomplete() != nil {
		return ref, r.Sources.Incomplete()
	}
	if err != nil {
		return ref, err
	}
	ref.Source = src
	ref.Tag = r.namedTag(ref)
	r.noteOverruled(ref)

	// A mirror that cannot be asked might have named another source, or a version. Guessing would run other code.
	_, locked := r.Locked(ref)
	sourceIsGuessed := sourceName == "" && r.IsForeign(ref) && !locked
	if err := r.Sources.Incomplete(); err != nil && (ref.Tag == "" || sourceIsGuessed) {
		return ref, fmt.Errorf("ask the mirror for its sources and default versions: %w", err)
	}

	sourceIsNamed := sourceName != "" || q.apiVersion != ""
	defaultIsSetUp := len(src.Origins) > 0 || src.DefaultVersion != ""
	if sourceIsNamed || defaultIsSetUp {
		return r.withTag(ctx, ref, cmp.Or(ref.Tag, q.fallbackTag))
	}
	return r.chooseAmongGenerations(ctx, ref, q)
}

// chooseAmongGenerations is for when nothing names a source, and so any of upstream's may be meant.
func (r *Releases) chooseAmongGenerations(ctx context.Context, ref Ref, q question) (Ref, error) {
	current := r.from(contract.CurrentSource, ref)
	if ref.Tag == "" && current.Source.DefaultVersion != "" {
		return r.withTag(ctx, current, current.Source.DefaultVersion)
	}
	tag := cmp.Or(ref.Tag, q.fallbackTag)
	if tag == latestTag {
		return r.latestOfEither(ctx, current, ref, q)
	}
	ref, err := r.withTag(ctx, ref, tag)
	if err != nil || ref.Tag == "" {
		return ref, err
	}
	return r.withSourceOfTag(ctx, ref, q), nil
}

// lockedSource returns the source from which the lock takes a component, or with none given its first.
func (r *Releases) lockedSource(component string) string {
	for _, e := range slices.Concat(r.Pins.Lock.Components, r.Pins.Lock.Modules) {
		if component == "" || e.Name == component {
			return e.Source
		}
	}
	return ""
}

// namedTag returns the version that the flag, the lock, the settings or the source names, in that order.
func (r *Releases) namedTag(ref Ref) string {
	if r.Config.IsFlag("module-version") && r.Config.ModuleVersion != "" {
		return r.Config.ModuleVersion
	}
	locked, _ := r.Locked(ref)
	// A kind that is locked only for the other engine keeps to that release.
	component, _ := r.Locked(ref.For(contract.PulumiTool))
	module, _ := r.Locked(ref.For(contract.TofuTool))
	fromLock := cmp.Or(locked.Tag, component.Tag, module.Tag)
	return cmp.Or(fromLock, r.Config.ModuleVersion, ref.Source.DefaultVersion, moduleVersion)
}

// withTag gives ref a tag, which may be latest or empty.
func (r *Releases) withTag(ctx context.Context, ref Ref, tag string) (Ref, error) {
	ref.Tag = tag
	if tag == "" {
		return ref, nil
	}
	if tag == latestTag {
		newest, err := r.Fetcher.LatestFor(ctx, ref.Source.Name, ref.Tool.Engine())
		if err != nil {
			return ref, err
		}
		ref.Tag = newest
		r.Report.Noticef("The latest release of %s is %s", ref.Source.Name, ref.Tag)
	}
	if _, err := ident.ParseTag(ref.Tag); err != nil {
		return ref, fault.Invalid("the module version: %w", err)
	}
	return ref, nil
}

// latestOfEither takes today's latest release, or else that of the first source, for a site that has only that.
func (r *Releases) latestOfEither(ctx context.Context, current, first Ref, q question) (Ref, error) {
	current, currentErr := r.withTag(ctx, current, latestTag)
	if currentErr == nil {
		return current, nil
	}
	if !q.triesOtherSource(currentErr) {
		return current, fmt.Errorf("%w\nFor the releases of %s, pass --source %[2]s", currentErr, first.Source.Name)
	}
	first, err := r.withTag(ctx, first, latestTag)
	if err != nil {
		return current, currentErr
	}
	if !errors.Is(currentErr, artifact.ErrAbsent) {
		r.Report.Noticef("That is an old source. For today's releases: %v", currentErr)
	}
	return first, nil
}

// withSourceOfTag gives ref the source that has its release. If none does, the likeliest one gets to say so.
func (r *Releases) withSourceOfTag(ctx context.Context, ref Ref, q question) Ref {
	var candidates []Ref
	for _, name := range contract.SourcesOfTag(ref.Tag) {
		if len(r.Cache.Assets(name, ref.Tag)) > 0 {
			return r.from(name, ref)
		}
		candidates = append(candidates, r.from(name, ref))
	}
	likeliest := candidates[0]
	if len(candidates) == 1 {
		return likeliest
	}
	err := r.checkOffered(ctx, likeliest)
	if err == nil || !q.triesOtherSource(err) {
		return likeliest
	}
	check := r.checkOffered
	if errors.Is(err, fault.ErrOffline) {
		check = r.checkListed // asking in earnest would put a name that does not exist on the want-list
	}
	if other := candidates[1]; check(ctx, other) == nil {
		return other
	}
	return likeliest
}

// checkOffered returns nil if a source has ref's release. It spends no API quota if there is a component to ask for.
func (r *Releases) checkOffered(ctx context.Context, ref Ref) error {
	if ref.Component == "" {
		return r.checkListed(ctx, ref)
	}
	if ref.Source.HasManifests() && r.checkListed(ctx, ref) == nil {
		return nil
	}
	name, err := usualName(ref)
	if err != nil {
		return err
	}
	err = r.Fetcher.Probe(ctx, name)
	if errors.Is(err, fault.ErrBlocked) || errors.Is(err, artifact.ErrCorrupt) {
		return nil // it is there, and another source must not be a way round
	}
	return err
}

func usualName(ref Ref) (artifact.Name, error) {
	if ref.Tool.Engine() == contract.Terraform {
		return ref.ModuleName()
	}
	names, err := componentname.Candidates(ref.Source.Name, ref.Tag, ref.Component, platform.Host())
	if err != nil {
		return artifact.Name{}, err
	}
	return names[0], nil
}

// checkListed returns nil if anything is listed or held under ref's release.
func (r *Releases) checkListed(ctx context.Context, ref Ref) error {
	listed, err := r.Fetcher.Assets(ctx, ref.Source.Name, ref.Tag)
	if err == nil && len(listed.Assets) == 0 {
		return artifact.ErrAbsent
	}
	return err
}
