package origin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/contract"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/source"
)

// maxUnfinished is how many releases without a manifest are passed over in the search for one with.
const maxUnfinished = 10

// Latest returns the tag of the source's newest full release whose modules for
// an engine are complete. It is absent if no origin keeps a list of releases.
func (o *Origins) Latest(ctx context.Context, src source.Source, engine contract.Engine) (string, error) {
	for _, place := range src.Places() {
		if host, project, ok := source.GitLab(place); ok {
			return o.latestOnGitLab(ctx, src, source.GitLabAPI(host, project))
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

func (o *Origins) latestOnGitLab(ctx context.Context, src source.Source, api string) (string, error) {
	r := o.request(src, api+"/permalink/latest")
	r.Token = os.Getenv(src.TokenEnv)
	var latest release
	_, err := httpget.JSON(ctx, o.HTTP, r, &latest)
	return latest.Tag, err
}

// Releases is Latest for up to n releases, newest first. It is absent if there are none.
func (o *Origins) Releases(ctx context.Context, src source.Source, engine contract.Engine, n int) (tags []string, err error) {
	if src.HasManifests() {
		tags, err = o.releasesOnHosts(ctx, src, engine, n)
	} else {
		tags, err = o.releasesOnGitHub(ctx, src, n, func(release) bool { return true })
	}
	if err == nil && len(tags) == 0 || errors.Is(err, artifact.ErrAbsent) && !errors.Is(err, errFinal) {
		return nil, fault.Absent("%s has no full release: name a version", src.Name)
	}
	return tags, err
}

func (o *Origins) releasesOnHosts(ctx context.Context, src source.Source, engine contract.Engine, n int) ([]string, error) {
	stable, err := o.stableTags(ctx, src)
	if errors.Is(err, artifact.ErrAbsent) && src.Uses(source.GitHub) {
		stable, err = o.releasesOnGitHub(ctx, src, n+maxUnfinished, func(release) bool { return true })
	} else if errors.Is(err, artifact.ErrUnavailable) && src.Uses(source.GitHub) {
		// A GitHub that carries the modules itself needs no download host.
		carried, _ := o.releasesOnGitHub(ctx, src, n, func(r release) bool { return slices.ContainsFunc(r.Assets, isModule) })
		if len(carried) > 0 {
			return carried, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return o.finished(ctx, src, stable, engine, n)
}

// stableTags returns the stable releases that the download hosts name, newest first.
func (o *Origins) stableTags(ctx context.Context, src source.Source) ([]string, error) {
	pointer, pointerErr := o.Definition(ctx, src, contract.StableFile)
	if pointerErr != nil && !errors.Is(pointerErr, artifact.ErrAbsent) {
		return nil, pointerErr
	}
	stable := strings.TrimSpace(string(pointer))
	if pointerErr == nil && len(source.FullReleases([]string{stable})) == 0 {
		return nil, fault.Corrupt("%s holds %.40q, which is not the tag of a full release", contract.StableFile, stable)
	}
	listed, indexErr := o.indexedTags(ctx, src)
	if indexErr != nil && (pointerErr != nil || !errors.Is(indexErr, artifact.ErrAbsent)) {
		return nil, indexErr
	}
	// Upstream withdraws a release by moving the pointer back.
	return slices.DeleteFunc(source.FullReleases(append(listed, stable)), func(tag string) bool {
		return source.CompareTags(tag, cmp.Or(stable, tag)) > 0
	}), nil
}

func (o *Origins) indexedTags(ctx context.Context, src source.Source) ([]string, error) {
	data, err := o.Definition(ctx, src, contract.IndexFile)
	if err != nil {
		return nil, err
	}
	var index struct {
		Releases []string `json:"releases"`
	}
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, fault.Corrupt("%s is not a list of releases: %w", contract.IndexFile, err)
	}
	return index.Releases, nil
}

// finished returns up to n of the tags whose modules for an engine are complete.
func (o *Origins) finished(ctx context.Context, src source.Source, tags []string, engine contract.Engine, n int) ([]string, error) {
	var complete, unfinished []string
	for _, tag := range tags {
		if len(complete) == n || len(unfinished) == maxUnfinished {
			break
		}
		_, err := o.findManifest(ctx, src, tag, engine)
		switch {
		case err == nil:
			complete = append(complete, tag)
		case errors.Is(err, artifact.ErrAbsent):
			unfinished = append(unfinished, tag)
		default:
			return nil, err
		}
	}
	if len(complete) > 0 {
		return complete, nil
	}
	return o.beforeManifests(ctx, src, unfinished, engine, n)
}

// beforeManifests returns up to n of the tags that are older than any with a
// manifest of another engine. Nothing says whether those are complete.
func (o *Origins) beforeManifests(ctx context.Context, src source.Source, tags []string, engine contract.Engine, n int) ([]string, error) {
	older := tags
	for i, tag := range tags {
		_, err := o.listOnHosts(ctx, src, tag)
		if err == nil {
			older = tags[i+1:]
		} else if !errors.Is(err, artifact.ErrAbsent) {
			return nil, err
		}
	}
	if len(older) == 0 && len(tags) > 0 {
		return nil, finalError{fault.Absent("no recent release of %s has finished publishing its %s modules: "+
			"try again later, or name a version", src.Name, engine)}
	}
	return older[:min(n, len(older))], nil
}
