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

type release struct {
	ID         int64     `json:"id"`
	Tag        string    `json:"tag_name"`
	Draft      bool      `json:"draft"`
	Prerelease bool      `json:"prerelease"`
	Published  time.Time `json:"published_at"`
	Assets     []Asset   `json:"assets"`
}

// Asset is an entry in a release's list. A manifest gives only the name and the digest.
type Asset struct {
	ID      int64     `json:"id"`
	Name    string    `json:"name"`
	Size    int64     `json:"size"`
	State   string    `json:"state"`
	Updated time.Time `json:"updated_at"`
	// Digest is zero for assets uploaded before GitHub began to hash them.
	Digest artifact.Digest `json:"digest"`
}

const (
	perPage = 100 // GitHub's largest page
	// maxPages only ends a list that never would.
	maxPages = 1000
)

func errTooLong(src source.Source) error {
	return fault.Refused("a list of %s goes on past %d pages, and a part of it is no use", src.Name, maxPages)
}

func (o *Origins) web() string { return strings.TrimSuffix(cmp.Or(o.GitHubURL, publicGitHub), "/") }

func (o *Origins) api() string {
	switch {
	case o.GitHubAPIURL != "":
		return strings.TrimSuffix(o.GitHubAPIURL, "/")
	case o.web() == publicGitHub:
		return "https://api.github.com"
	}
	return o.web() + "/api/v3"
}

// GitURL returns the source's repository, for git.
func (o *Origins) GitURL(src source.Source) string {
	return cmp.Or(src.Git, o.web()+"/"+src.Name+".git")
}

func (o *Origins) token(src source.Source) string {
	return cmp.Or(src.CredentialFor(source.GitHub).Secret(), o.GitHubToken)
}

func (o *Origins) githubRequest(src source.Source, target string) httpget.Request {
	r := o.request(src, target)
	if u, err := url.Parse(o.web()); o.web() == publicGitHub {
		r.RedirectHosts = append(r.RedirectHosts, "objects.githubusercontent.com", "release-assets.githubusercontent.com", "*.githubusercontent.com")
	} else if err == nil {
		// GitHub Enterprise Server with subdomain isolation.
		r.RedirectHosts = append(r.RedirectHosts, "media."+u.Hostname(), "objects."+u.Hostname())
	}
	return r
}

func (o *Origins) apiRequest(src source.Source, path, accept string) httpget.Request {
	r := o.githubRequest(src, o.api()+"/repos/"+src.Name+"/releases"+path)
	r.Token, r.Header = o.token(src), http.Header{"Accept": {accept}}
	return r
}

// apiAnswer is what an answer of the API says beside its body.
type apiAnswer struct {
	more bool // there is a next page
	rename
}

func apiGet[T any](ctx context.Context, o *Origins, src source.Source, path string, v *T) (apiAnswer, error) {
	var answer apiAnswer
	r := o.apiRequest(src, path, "application/vnd.github+json")
	r.Redirected = answer.watch(src)
	header, err := httpget.JSON(ctx, o.HTTP, r, v)
	if isDenied(err) {
		err = fault.Unavailable("%w: check that the GitHub token is valid and may read the contents of %s", err, src.Name)
	}
	answer.more = strings.Contains(header.Get("Link"), `rel="next"`)
	return answer, err
}

// openGitHub tries the download URL, which costs no quota and takes no token.
// A private repository answers it with 404, and a private GitHub Enterprise
// with its login page; both then go through the API.
func (o *Origins) openGitHub(ctx context.Context, src source.Source, name artifact.Name, open Opener) (*Download, error) {
	from := o.web() + source.DownloadPath(name)
	var moved rename
	r := o.githubRequest(src, from)
	r.Redirected = moved.watch(src)
	body, err := open(ctx, r)
	login := err == nil && strings.HasPrefix(body.Header.Get("Content-Type"), "text/html")
	hidden := login || errors.Is(err, artifact.ErrAbsent) || isDenied(err) || err != nil && o.web() != publicGitHub
	if errors.Is(err, artifact.ErrAbsent) && o.token(src) != "" {
		public, _ := o.IsPublic(ctx, src) // if it cannot be told, the API is asked for the asset
		hidden = !public
	}
	if hidden && o.token(src) != "" {
		if login {
			body.Close()
		}
		return o.openThroughAPI(ctx, src, name, open)
	}
	if err != nil {
		return nil, err
	}
	if _, known := o.ownReleases.Get(releaseKey{src.Name, name.Tag()}); moved.sharesTags() && !known {
		// Only the API tells a release of the old name from one of the new. That costs one call a release.
		if _, err := o.release(ctx, src, name.Tag()); err != nil {
			body.Close()
			return nil, err
		}
	}
	return &Download{Body: body, From: httpget.Redact(from)}, nil
}

func (o *Origins) openThroughAPI(ctx context.Context, src source.Source, name artifact.Name, open Opener) (*Download, error) {
	assets, err := o.assetsOnGitHub(ctx, src, name.Tag())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(assets, func(a Asset) bool { return a.Name == name.Asset() })
	if i < 0 {
		return nil, artifact.ErrAbsent
	}
	// The URL is built here, not taken from the answer, so the token goes nowhere else.
	body, err := open(ctx, o.apiRequest(src, fmt.Sprintf("/assets/%d", assets[i].ID), "application/octet-stream"))
	if err != nil {
		return nil, err
	}
	from := httpget.Redact(o.web() + source.DownloadPath(name))
	return &Download{Body: body, From: from, Digest: assets[i].Digest, Private: true}, nil
}

// IsPublic reports whether GitHub says so of a repository. The answer is kept
// for ten minutes, so that misses in a public repository cost next to no quota.
func (o *Origins) IsPublic(ctx context.Context, src source.Source) (bool, error) {
	if public, _ := o.public.Get(src.Name); public {
		return true, nil
	}
	r := o.githubRequest(src, o.api()+"/repos/"+src.Name)
	r.Token, r.Once = o.token(src), true
	var repository struct {
		Visibility string `json:"visibility"`
	}
	_, err := httpget.JSON(ctx, o.HTTP, r, &repository)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return false, err
	}
	if repository.Visibility != "public" {
		return false, nil
	}
	o.public.Put(src.Name, true, 10*time.Minute)
	return true, nil
}

// release returns one of the source's own releases.
func (o *Origins) release(ctx context.Context, src source.Source, tag string) (release, error) {
	var rel release
	answer, err := apiGet(ctx, o, src, "/tags/"+source.Escape(tag), &rel)
	if errors.Is(err, artifact.ErrAbsent) {
		return rel, fault.Absent("%s has no release %s", src.Name, tag)
	}
	if err != nil {
		return rel, err
	}
	if rel.Tag == "" && rel.Assets == nil {
		return rel, fault.Unavailable("GitHub's API answered for %s %s with something other than a release: check any proxy in front of it", src.Name, tag)
	}
	if answer.disowns(rel) {
		return rel, answer.explain(tag + " is not a release of the old name")
	}
	o.ownReleases.Put(releaseKey{src.Name, tag}, struct{}{}, homeFor)
	return rel, nil
}

// assetsOnGitHub lists the finished uploads of a release.
func (o *Origins) assetsOnGitHub(ctx context.Context, src source.Source, tag string) ([]Asset, error) {
	rel, err := o.release(ctx, src, tag)
	if err != nil {
		return nil, err
	}
	// The list inside a release is not promised to be whole; a long one is read by page.
	if len(rel.Assets) >= 30 {
		rel.Assets = nil
		for page, more := 1, true; more; page++ {
			if page > maxPages {
				return nil, errTooLong(src)
			}
			var assets []Asset
			answer, err := apiGet(ctx, o, src, fmt.Sprintf("/%d/assets?per_page=%d&page=%d", rel.ID, perPage, page), &assets)
			if err != nil {
				return nil, err
			}
			rel.Assets, more = append(rel.Assets, assets...), answer.more
		}
	}
	return slices.DeleteFunc(rel.Assets, func(a Asset) bool { return a.State != "" && a.State != "uploaded" }), nil
}

// releasesOnGitHub returns the tags of up to n full releases that keep accepts, newest first.
func (o *Origins) releasesOnGitHub(ctx context.Context, src source.Source, n int, keep func(release) bool) ([]string, error) {
	var tags []string
	answer := apiAnswer{more: true}
	for page := 1; answer.more && len(tags) < n; page++ {
		if page > maxPages {
			return nil, errTooLong(src)
		}
		// Each entry carries its assets, up to a megabyte of them, so pages are kept small.
		var releases []release
		var err error
		answer, err = apiGet(ctx, o, src, fmt.Sprintf("?per_page=30&page=%d", page), &releases)
		if err != nil {
			return nil, err
		}
		if answer.hidesNewest() {
			return nil, answer.explain("its newest releases belong to the new name")
		}
		for _, rel := range releases {
			if !rel.Draft && !rel.Prerelease && !answer.disowns(rel) && keep(rel) {
				tags = append(tags, rel.Tag)
			}
		}
		tags = tagorder.FullReleases(tags)
	}
	if len(tags) == 0 && answer.sharesTags() {
		return nil, answer.explain("no release of the old name is left")
	}
	return tags[:min(n, len(tags))], nil
}

// latestOfPlugin takes GitHub's word, as Pulumi does. It reports false where that
// word is no use: for a source of components it often names a release of just one.
func (o *Origins) latestOfPlugin(ctx context.Context, src source.Source) (string, bool, error) {
	if src.Domain != "" {
		return "", false, nil
	}
	var latest release
	if _, err := apiGet(ctx, o, src, "/latest", &latest); err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return "", false, err
	}
	full := len(tagorder.FullReleases([]string{latest.Tag})) == 1
	return latest.Tag, full || latest.Tag != "" && strings.Contains(src.Name, "/pulumi-"), nil
}
