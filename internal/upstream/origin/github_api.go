package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

const (
	// publicGitHub is the default GitHub.
	publicGitHub = "https://github.com"
	// publicFor is how long a repository is believed to be public, so that misses in it cost next to no quota.
	publicFor = 10 * time.Minute
	// maxInlineAssets is the length from which the list inside a release is not promised to be whole.
	maxInlineAssets = 30
)

type release struct {
	ID         int64     `json:"id"`
	Tag        string    `json:"tag_name"`
	Draft      bool      `json:"draft"`
	Prerelease bool      `json:"prerelease"`
	Published  time.Time `json:"published_at"`
	Assets     []Asset   `json:"assets"`
}

func anyRelease(release) bool { return true }

func carriesModules(r release) bool { return slices.ContainsFunc(r.Assets, isModule) }

func (o *Origins) gitHubURL() string {
	return strings.TrimSuffix(cmp.Or(o.opts.GitHubURL, publicGitHub), "/")
}

func (o *Origins) gitHubAPIURL() string {
	if o.opts.GitHubAPIURL != "" {
		return strings.TrimSuffix(o.opts.GitHubAPIURL, "/")
	}
	if o.gitHubURL() == publicGitHub {
		return "https://api.github.com"
	}
	return o.gitHubURL() + "/api/v3"
}

func publicGitHubStorage() []string {
	return []string{"objects.githubusercontent.com", "release-assets.githubusercontent.com", "*.githubusercontent.com"}
}

// gitHubStorageHosts are where GitHub sends downloads.
func (o *Origins) gitHubStorageHosts() []string {
	if o.gitHubURL() == publicGitHub {
		return publicGitHubStorage()
	}
	u, err := url.Parse(o.gitHubURL())
	if err != nil {
		return nil
	}
	// GitHub Enterprise Server with subdomain isolation.
	return []string{"media." + u.Hostname(), "objects." + u.Hostname()}
}

func (g gitHub) token() string {
	return cmp.Or(g.src.CredentialFor(source.GitHub).Secret(), g.origins.access.Load().GitHubToken)
}

// request returns a request with no token.
func (g gitHub) request(target string) httpget.Request {
	r := g.origins.request(g.src, target)
	r.RedirectHosts = append(r.RedirectHosts, g.origins.gitHubStorageHosts()...)
	return r
}

func (g gitHub) repositoryURL() string { return g.origins.gitHubAPIURL() + "/repos/" + g.src.Name }

// apiRequest is for a path below the repository's releases.
func (g gitHub) apiRequest(path, accept string) httpget.Request {
	r := g.request(g.repositoryURL() + "/releases" + path)
	r.Token = g.token()
	r.Header = http.Header{"Accept": {accept}}
	return r
}

// apiAnswer is what an answer of the API says beside its body.
type apiAnswer struct {
	hasNextPage bool
	moved       rename
}

func apiGet[T any](ctx context.Context, g gitHub, path string, v *T) (apiAnswer, error) {
	moved := rename{from: g.src}
	r := g.apiRequest(path, "application/vnd.github+json")
	r.Redirected = moved.note
	header, err := httpget.JSON(ctx, g.origins.opts.HTTP, r, v)
	if isDenied(err) {
		const format = "%w: check that the GitHub token is valid and may read the contents of %s"
		return apiAnswer{}, fault.Unavailable(format, err, g.src.Name)
	}
	if err != nil {
		return apiAnswer{}, err
	}
	return apiAnswer{hasNextPage: strings.Contains(header.Get("Link"), `rel="next"`), moved: moved}, nil
}

// isPublic reports whether GitHub says so of the repository.
func (g gitHub) isPublic(ctx context.Context) (bool, error) {
	if public, _ := g.origins.public.Get(g.src.Name); public {
		return true, nil
	}
	r := g.request(g.repositoryURL())
	r.Token = g.token()
	r.Once = true
	var repository struct {
		Visibility string `json:"visibility"`
	}
	_, err := httpget.JSON(ctx, g.origins.opts.HTTP, r, &repository)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return false, err
	}
	if repository.Visibility != "public" {
		return false, nil
	}
	g.origins.public.Put(g.src.Name, true, publicFor)
	return true, nil
}

// release returns one of the source's own releases.
func (g gitHub) release(ctx context.Context, tag string) (release, error) {
	var rel release
	answer, err := apiGet(ctx, g, "/tags/"+source.Escape(tag), &rel)
	if errors.Is(err, artifact.ErrAbsent) {
		return release{}, fault.Absent("%s has no release %s", g.src.Name, tag)
	}
	if err != nil {
		return release{}, err
	}
	if rel.Tag == "" && rel.Assets == nil {
		return release{}, fault.Unavailable("GitHub's API answered for %s %s with something other than a release: "+
			"check any proxy in front of it", g.src.Name, tag)
	}
	if answer.moved.disowns(rel) {
		return release{}, answer.moved.explain(tag + " is not a release of the old name")
	}
	g.origins.ownReleases.Put(releaseKey{g.src.Name, tag}, struct{}{}, homeFor)
	return rel, nil
}

// assets lists the finished uploads of a release.
func (g gitHub) assets(ctx context.Context, tag string) ([]Asset, error) {
	rel, err := g.release(ctx, tag)
	if err != nil {
		return nil, err
	}
	assets, err := g.allAssets(ctx, rel)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(assets, func(a Asset) bool { return a.State != "" && a.State != "uploaded" }), nil
}

// allAssets asks for the one asset after a long list inside a release. If there is none, that list is whole.
func (g gitHub) allAssets(ctx context.Context, rel release) ([]Asset, error) {
	if len(rel.Assets) < maxInlineAssets {
		return rel.Assets, nil
	}
	var next []Asset
	_, err := apiGet(ctx, g, fmt.Sprintf("/%d/assets?per_page=1&page=%d", rel.ID, len(rel.Assets)+1), &next)
	if err != nil {
		return nil, err
	}
	if len(next) == 0 {
		return rel.Assets, nil
	}
	return g.assetsByPage(ctx, rel.ID)
}

func (g gitHub) assetsByPage(ctx context.Context, releaseID int64) ([]Asset, error) {
	var all []Asset
	for page := 1; page <= maxPages; page++ {
		var assets []Asset
		answer, err := apiGet(ctx, g, fmt.Sprintf("/%d/assets?per_page=%d&page=%d", releaseID, perPage, page), &assets)
		if err != nil {
			return nil, err
		}
		all = append(all, assets...)
		if !answer.hasNextPage {
			return all, nil
		}
	}
	return nil, errTooLong(g.src)
}

// fullReleases returns the tags of up to n full releases that keep accepts, newest first.
func (g gitHub) fullReleases(ctx context.Context, n int, keep func(release) bool) ([]string, error) {
	var tags []string
	for page := 1; page <= maxPages; page++ {
		// Each entry carries its assets, up to a megabyte of them, so pages are kept small.
		var releases []release
		answer, err := apiGet(ctx, g, fmt.Sprintf("?per_page=30&page=%d", page), &releases)
		if err != nil {
			return nil, err
		}
		if answer.moved.hidesNewest() {
			return nil, answer.moved.explain("its newest releases belong to the new name")
		}
		for _, rel := range releases {
			if !rel.Draft && !rel.Prerelease && !answer.moved.disowns(rel) && keep(rel) {
				tags = append(tags, rel.Tag)
			}
		}
		tags = tagorder.FullReleases(tags)
		if answer.hasNextPage && len(tags) < n {
			continue
		}
		if len(tags) == 0 && answer.moved.sharesTags() {
			return nil, answer.moved.explain("no release of the old name is left")
		}
		return firstOf(tags, n), nil
	}
	return nil, errTooLong(g.src)
}
