package origin

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// maxUnfinished is how many releases without a manifest are passed over in the search for one with.
const maxUnfinished = 10

// announced are stable releases, newest first, and the hosts on which to look for them.
type announced struct {
	tags  []string
	hosts []host
}

// fullReleases returns up to n of the stable releases whose modules for an engine are complete.
func (h downloadHosts) fullReleases(ctx context.Context, engine contract.Engine, n int) ([]string, error) {
	stable, err := h.stableReleases(ctx, engine, n)
	if errors.Is(err, artifact.ErrUnavailable) && h.src.Uses(source.GitHub) && h.origins.gitHubURL() != publicGitHub {
		// An organisation's own GitHub that carries the modules needs no download host.
		if carried, _ := gitHub(h).fullReleases(ctx, n, carriesModules); len(carried) > 0 {
			return carried, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return h.finished(ctx, stable, engine, n)
}

// stableReleases returns enough releases to find n finished ones among. It reads the download
// host's pointer, and its index unless the pointer is enough. Without an index, tags come from GitHub.
func (h downloadHosts) stableReleases(ctx context.Context, engine contract.Engine, n int) (announced, error) {
	stable, from, err := h.stableTag(ctx)
	if err != nil {
		return announced{}, err
	}
	if n == 1 && stable != "" {
		pointed := announced{tags: []string{stable}, hosts: []host{from}}
		_, err := h.findManifest(ctx, stable, pointed.hosts, engine)
		if !errors.Is(err, artifact.ErrAbsent) {
			return pointed, err
		}
	}
	all, err := h.indexedReleases(ctx)
	if errors.Is(err, artifact.ErrAbsent) && h.src.Uses(source.GitHub) {
		all.tags, err = gitHub(h).fullReleases(ctx, n+maxUnfinished, anyRelease)
	}
	pointerWillDo := stable != "" && errors.Is(err, artifact.ErrAbsent)
	if err != nil && !pointerWillDo {
		return announced{}, err
	}
	all.tags = tagorder.FullReleases(append(all.tags, stable))
	if stable != "" {
		// Upstream withdraws a release by moving the pointer back.
		all.tags = slices.DeleteFunc(all.tags, func(tag string) bool { return tagorder.Compare(tag, stable) > 0 })
	}
	return all, nil
}

// stableTag returns what the pointer names and the host that has it, or nothing if there is no pointer.
func (h downloadHosts) stableTag(ctx context.Context) (string, host, error) {
	pointer, from, err := h.definition(ctx, contract.StableFile)
	if errors.Is(err, artifact.ErrAbsent) {
		return "", host{}, nil
	}
	if err != nil {
		return "", host{}, err
	}
	tag := strings.TrimSpace(string(pointer))
	if !isFullRelease(tag) {
		const format = "%s holds %.40q, which is not the tag of a full release"
		return "", host{}, fault.Corrupt(format, contract.StableFile, tag)
	}
	return tag, from, nil
}

func (h downloadHosts) indexedReleases(ctx context.Context) (announced, error) {
	data, from, err := h.definition(ctx, contract.IndexFile)
	if err != nil {
		return announced{hosts: h.all()}, err
	}
	var list struct {
		Releases []string `json:"releases"`
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return announced{}, fault.Corrupt("%s is not a list of releases: %w", contract.IndexFile, err)
	}
	return announced{tags: list.Releases, hosts: []host{from}}, nil
}

// finished returns up to n of the releases whose modules for an engine are complete.
func (h downloadHosts) finished(ctx context.Context, all announced, engine contract.Engine, n int) ([]string, error) {
	var complete []string
	unfinished := announced{hosts: all.hosts}
	for _, tag := range all.tags {
		if len(complete) == n || len(unfinished.tags) == maxUnfinished {
			break
		}
		_, err := h.findManifest(ctx, tag, all.hosts, engine)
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
	older, err := h.beforeManifests(ctx, unfinished)
	if err != nil {
		return nil, err
	}
	if len(older) == 0 {
		return nil, finalError{fault.Absent("no recent release of %s has finished publishing its %s modules: "+
			"try again later, or name a version", h.src.Name, engine)}
	}
	return firstOf(older, n), nil
}

// beforeManifests returns the releases that are older than manifests. Nothing says whether those are complete.
func (h downloadHosts) beforeManifests(ctx context.Context, all announced) ([]string, error) {
	older := all.tags
	for i, tag := range all.tags {
		_, err := h.listManifests(ctx, tag, all.hosts)
		if err != nil && !errors.Is(err, artifact.ErrAbsent) {
			return nil, err
		}
		if err == nil || contract.GetsManifests(tag) {
			older = all.tags[i+1:]
		}
	}
	return older, nil
}
