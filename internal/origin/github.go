package origin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/source"
)

type release struct {
	ID         int64   `json:"id"`
	Tag        string  `json:"tag_name"`
	Draft      bool    `json:"draft"`
	Prerelease bool    `json:"prerelease"`
	Assets     []Asset `json:"assets"`
}

// Asset is an entry in a GitHub release.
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
	// maxPages covers the 1,000 assets that a release can have, and the 1,000
	// releases after which the list may stop.
	maxPages = 10
)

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
	return cmp.Or(os.Getenv(src.TokenEnv), o.GitHubToken)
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

func apiGet[T any](ctx context.Context, o *Origins, src source.Source, path string, v *T) (more bool, err error) {
	header, err := httpget.JSON(ctx, o.HTTP, o.apiRequest(src, path, "application/vnd.github+json"), v)
	if isDenied(err) {
		err = fault.Unavailable("%w: check that the GitHub token is valid and may read the contents of %s", err, src.Name)
	}
	return strings.Contains(header.Get("Link"), `rel="next"`), err
}

// openGitHub tries the download URL, which costs no quota and takes no token.
// A private repository answers it with 404, and a private GitHub Enterprise
// with its login page; both then go through the API.
func (o *Origins) openGitHub(ctx context.Context, src source.Source, name artifact.Name, open Opener) (*Download, error) {
	from := o.web() + source.DownloadPath(name)
	body, err := open(ctx, o.githubRequest(src, from))
	login := err == nil && strings.HasPrefix(body.Header.Get("Content-Type"), "text/html")
	hidden := login || errors.Is(err, artifact.ErrAbsent) || isDenied(err) || err != nil && o.web() != publicGitHub
	if !hidden || o.token(src) == "" || errors.Is(err, artifact.ErrAbsent) && o.IsPublic(ctx, src) {
		return &Download{Body: body, From: httpget.Redact(from)}, err
	}
	if login {
		body.Close()
	}
	assets, err := o.Assets(ctx, src, name.Tag())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(assets, func(a Asset) bool { return a.Name == name.Asset() })
	if i < 0 {
		return nil, artifact.ErrAbsent
	}
	// The URL is built here, not taken from the answer, so the token goes nowhere else.
	body, err = open(ctx, o.apiRequest(src, fmt.Sprintf("/assets/%d", assets[i].ID), "application/octet-stream"))
	return &Download{Body: body, From: httpget.Redact(from), Digest: assets[i].Digest, Private: true}, err
}

// IsPublic reports whether GitHub says so of a repository. The answer is kept
// for ten minutes, so that misses in a public repository cost next to no quota.
func (o *Origins) IsPublic(ctx context.Context, src source.Source) bool {
	if until, ok := o.public.Load(src.Name); ok && time.Now().Before(until.(time.Time)) {
		return true
	}
	r := o.githubRequest(src, o.api()+"/repos/"+src.Name)
	r.Token, r.Once = o.token(src), true
	var repository struct {
		Visibility string `json:"visibility"`
	}
	if _, err := httpget.JSON(ctx, o.HTTP, r, &repository); err != nil || repository.Visibility != "public" {
		return false
	}
	o.public.Store(src.Name, time.Now().Add(10*time.Minute))
	return true
}

// Assets lists the finished uploads of a GitHub release.
func (o *Origins) Assets(ctx context.Context, src source.Source, tag string) ([]Asset, error) {
	var rel release
	if _, err := apiGet(ctx, o, src, "/tags/"+source.Escape(tag), &rel); errors.Is(err, artifact.ErrAbsent) {
		return nil, fault.Absent("%s has no release %s", src.Name, tag)
	} else if err != nil {
		return nil, err
	}
	// The list inside a release is not promised to be whole; a long one is read by page.
	if len(rel.Assets) >= 30 {
		rel.Assets = nil
		for page, more := 1, true; more && page <= maxPages; page++ {
			var assets []Asset
			var err error
			if more, err = apiGet(ctx, o, src, fmt.Sprintf("/%d/assets?per_page=%d&page=%d", rel.ID, perPage, page), &assets); err != nil {
				return nil, err
			}
			rel.Assets = append(rel.Assets, assets...)
		}
	}
	return slices.DeleteFunc(rel.Assets, func(a Asset) bool { return a.State != "" && a.State != "uploaded" }), nil
}

// Releases returns the tags of up to n full releases on GitHub, newest first.
func (o *Origins) Releases(ctx context.Context, src source.Source, n int) ([]string, error) {
	var tags []string
	for page, more := 1, true; more && len(tags) < n && page <= maxPages; page++ {
		// Each entry carries its assets, up to a megabyte of them, so pages are kept small.
		var releases []release
		var err error
		if more, err = apiGet(ctx, o, src, fmt.Sprintf("?per_page=30&page=%d", page), &releases); err != nil {
			return nil, err
		}
		for _, rel := range releases {
			if !rel.Draft && !rel.Prerelease {
				tags = append(tags, rel.Tag)
			}
		}
		tags = source.FullReleases(tags)
	}
	return tags[:min(n, len(tags))], nil
}

// latestOnGitHub takes GitHub's word for a plugin, as Pulumi does. For a source
// of components that word often names a release of one component.
func (o *Origins) latestOnGitHub(ctx context.Context, src source.Source) (string, error) {
	if src.Domain == "" {
		var latest release
		if _, err := apiGet(ctx, o, src, "/latest", &latest); err != nil && !errors.Is(err, artifact.ErrAbsent) {
			return "", err
		}
		if len(source.FullReleases([]string{latest.Tag})) == 1 || latest.Tag != "" && strings.Contains(src.Name, "/pulumi-") {
			return latest.Tag, nil
		}
	}
	tags, err := o.Releases(ctx, src, 1)
	if err == nil && len(tags) == 0 || errors.Is(err, artifact.ErrAbsent) {
		return "", fault.Absent("%s has no full release: name a version", src.Name)
	} else if err != nil {
		return "", err
	}
	return tags[0], nil
}
