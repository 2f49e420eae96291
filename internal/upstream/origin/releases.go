package origin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// maxUnfinished is how many releases without a manifest are passed over in the search for one with.
const maxUnfinished = 10

// Latest returns the tag of the source's newest full release whose modules for
// an engine are complete. It is absent if no origin keeps a list of releases.
func (o *Origins) Latest(ctx context.Context, src source.Source, engine contract.Engine) (string, error) {
	for _, place := range src.Places() {
		if isGitLab(place) {
			return o.latestOnGitLab(ctx, src, place)
		}
		if place == source.GitHub && !src.HasManifests() {
			if tag, ok, err := o.latestOfPlugin(ctx, src); ok || err != nil {
				return tag, err
			}
		}
		if place == source.GitHub || place == source.Downloads && src.HasManifests() {
			tags, err := o.Releases(ctx, src, engine, 1)
			if err != nil {
				return "", err
			}
			return tags[0], nil
		}
	}
	return "", fault.Absent("%s has no list of releases: name a version", src.Name)
}

func isGitLab(origin string) bool {
	_, _, ok := source.GitLab(origin)
	return ok
}

// Releases is Latest for up to n releases, newest first. It is absent if there are none.
func (o *Origins) Releases(ctx context.Context, src source.Source, engine contract.Engine, n int) (tags []string, err error) {
	gitlab, github := slices.IndexFunc(src.Places(), isGitLab), slices.Index(src.Places(), source.GitHub)
	switch {
	case src.HasManifests():
		tags, err = o.releasesOnHosts(ctx, src, engine, n)
	case gitlab >= 0 && (github < 0 || gitlab < github):
		tags, err = o.releasesOnGitLab(ctx, src, src.Places()[gitlab], n)
	default: // a template's assets may well belong to a repository of the source's name
		tags, err = o.releasesOnGitHub(ctx, src, n, anyRelease)
	}
	if err == nil && len(tags) == 0 || errors.Is(err, artifact.ErrAbsent) && !errors.Is(err, errFinal) {
		return nil, fault.Absent("%s has no full release%s: name a version", src.Name, o.whereAsked(src))
	}
	return tags, err
}

// whereAsked helps with a mistyped --downloads-url.
func (o *Origins) whereAsked(src source.Source) string {
	if !src.HasManifests() {
		return ""
	}
	return " at " + httpget.Redact(o.hosts(src)[0].url+contract.DefinitionsPath+contract.StableFile)
}

func anyRelease(release) bool { return true }

func carriesModules(r release) bool { return slices.ContainsFunc(r.Assets, isModule) }

func (o *Origins) releasesOnHosts(ctx context.Context, src source.Source, engine contract.Engine, n int) ([]string, error) {
	stable, err := o.stableReleases(ctx, src, n+maxUnfinished)
	if errors.Is(err, artifact.ErrUnavailable) && src.Uses(source.GitHub) && o.web() != publicGitHub {
		// An organisation's own GitHub that carries the modules needs no download host.
		if carried, _ := o.releasesOnGitHub(ctx, src, n, carriesModules); len(carried) > 0 {
			return carried, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return o.finished(ctx, src, stable, engine, n)
}

// announced are stable releases, newest first, and the hosts on which to look for them.
type announced struct {
	tags  []string
	hosts []host
}

// stableReleases reads the download host's pointer and index. Without an index, up to n tags come from GitHub.
func (o *Origins) stableReleases(ctx context.Context, src source.Source, n int) (announced, error) {
	pointer, _, err := o.definition(ctx, src, contract.StableFile)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return announced{}, err
	}
	stable := strings.TrimSpace(string(pointer))
	if err == nil && len(tagorder.FullReleases([]string{stable})) == 0 {
		return announced{}, fault.Corrupt("%s holds %.40q, which is not the tag of a full release", contract.StableFile, stable)
	}
	all, err := o.indexedReleases(ctx, src)
	if errors.Is(err, artifact.ErrAbsent) && src.Uses(source.GitHub) {
		all.tags, err = o.releasesOnGitHub(ctx, src, n, anyRelease)
	}
	if err != nil && (stable == "" || !errors.Is(err, artifact.ErrAbsent)) {
		return announced{}, err
	}
	// Upstream withdraws a release by moving the pointer back.
	all.tags = slices.DeleteFunc(tagorder.FullReleases(append(all.tags, stable)), func(tag string) bool {
		return tagorder.Compare(tag, cmp.Or(stable, tag)) > 0
	})
	return all, nil
}

func (o *Origins) indexedReleases(ctx context.Context, src source.Source) (announced, error) {
	data, from, err := o.definition(ctx, src, contract.IndexFile)
	if err != nil {
		return announced{hosts: o.hosts(src)}, err
	}
	var index struct {
		Releases []string `json:"releases"`
	}
	if err := json.Unmarshal(data, &index); err != nil {
		return announced{}, fault.Corrupt("%s is not a list of releases: %w", contract.IndexFile, err)
	}
	return announced{index.Releases, []host{from}}, nil
}

// finished returns up to n of the releases whose modules for an engine are complete.
func (o *Origins) finished(ctx context.Context, src source.Source, all announced, engine contract.Engine, n int) ([]string, error) {
	var complete []string
	unfinished := announced{hosts: all.hosts}
	for _, tag := range all.tags {
		if len(complete) == n || len(unfinished.tags) == maxUnfinished {
			break
		}
		_, err := o.findManifest(ctx, src, tag, all.hosts, engine)
		switch {
		case err == nil:
			complete = append(complete, tag)
		case errors.Is(err, artifact.ErrAbsent):
			unfinished.tags = append(unfinished.tags, tag)
		default:
			return nil, err
		}
	}
	if len(complete) > 0 || len(all.tags) == 0 {
		return complete, nil
	}
	older, err := o.beforeManifests(ctx, src, unfinished)
	if err == nil && len(older) == 0 {
		err = finalError{fault.Absent("no recent release of %s has finished publishing its %s modules: "+
			"try again later, or name a version", src.Name, engine)}
	}
	return older[:min(n, len(older))], err
}

// beforeManifests returns the releases that are older than manifests. Nothing says whether those are complete.
func (o *Origins) beforeManifests(ctx context.Context, src source.Source, all announced) ([]string, error) {
	older := all.tags
	for i, tag := range all.tags {
		_, err := o.listOnHosts(ctx, src, tag, all.hosts)
		if err != nil && !errors.Is(err, artifact.ErrAbsent) {
			return nil, err
		}
		if err == nil || contract.GetsManifests(tag) {
			older = all.tags[i+1:]
		}
	}
	return older, nil
}
