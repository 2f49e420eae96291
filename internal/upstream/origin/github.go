package origin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// gitHub is the releases of the repository that has the source's name.
type gitHub struct {
	origins *Origins
	src     source.Source
}

// Open tries the download URL, which costs no quota and takes no token, and then the API.
func (g gitHub) Open(ctx context.Context, want Want) (*Download, error) {
	from := g.downloadURL(want.Name)
	moved := rename{from: g.src}
	r := g.request(from)
	r.Redirected = moved.note
	body, err := want.Open(ctx, r)
	if g.token() != "" && g.mayBeHidden(ctx, body, err) {
		if err == nil {
			body.Close()
		}
		return g.openThroughAPI(ctx, want)
	}
	if err != nil {
		return nil, err
	}
	if err := g.checkOwnRelease(ctx, want.Name.Tag(), moved); err != nil {
		body.Close()
		return nil, err
	}
	return &Download{Body: body, From: httpget.Redact(from)}, nil
}

func (g gitHub) downloadURL(name artifact.Name) string {
	return g.origins.gitHubURL() + source.DownloadPath(name)
}

// mayBeHidden reports whether the download URL answered as it does for what needs a token.
// A private repository answers with 404, and a private GitHub Enterprise with its login page.
func (g gitHub) mayBeHidden(ctx context.Context, body *httpget.Body, err error) bool {
	if err == nil {
		return strings.HasPrefix(body.Header.Get("Content-Type"), "text/html")
	}
	if errors.Is(err, artifact.ErrAbsent) {
		public, _ := g.isPublic(ctx) // if it cannot be told, the API is asked for the asset
		return !public
	}
	return isDenied(err) || g.origins.gitHubURL() != publicGitHub
}

// checkOwnRelease fails if a download was redirected to a release that was made under a later name.
// Only the API tells the two apart, which costs one call a release.
func (g gitHub) checkOwnRelease(ctx context.Context, tag string, moved rename) error {
	if !moved.sharesTags() {
		return nil
	}
	if _, known := g.origins.ownReleases.Get(releaseKey{g.src.Name, tag}); known {
		return nil
	}
	_, err := g.release(ctx, tag)
	return err
}

func (g gitHub) openThroughAPI(ctx context.Context, want Want) (*Download, error) {
	assets, err := g.assets(ctx, want.Name.Tag())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(assets, func(a Asset) bool { return a.Name == want.Name.Asset() })
	if i < 0 {
		return nil, artifact.ErrAbsent
	}
	// The URL is built here, not taken from the answer, so the token goes nowhere else.
	body, err := want.Open(ctx, g.apiRequest(fmt.Sprintf("/assets/%d", assets[i].ID), "application/octet-stream"))
	if err != nil {
		return nil, err
	}
	from := httpget.Redact(g.downloadURL(want.Name))
	return &Download{Body: body, From: from, Digest: assets[i].Digest, Private: true}, nil
}

func (g gitHub) List(ctx context.Context, tag ident.Tag) (Listing, error) {
	assets, err := g.assets(ctx, tag.String())
	return Listing{Assets: assets}, err
}

func (g gitHub) Latest(ctx context.Context, engine contract.Engine) (ident.Tag, error) {
	if g.src.HasManifests() {
		// GitHub has a release before its modules are complete.
		return downloadHosts(g).Latest(ctx, engine)
	}
	if g.src.Domain != "" {
		// For a source of components, GitHub's latest is often a release of just one.
		return newestOf(ctx, g, engine)
	}
	// For a plugin, take GitHub's word, as Pulumi does.
	var latest release
	_, err := apiGet(ctx, g, "/latest", &latest)
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return ident.Tag{}, err
	}
	isPluginRelease := latest.Tag != "" && strings.Contains(g.src.Name, "/pulumi-")
	if isPluginRelease || isFullRelease(latest.Tag) {
		return ParseTag(latest.Tag)
	}
	return newestOf(ctx, g, engine)
}

func isFullRelease(tag string) bool { return len(tagorder.FullReleases([]string{tag})) > 0 }

func (g gitHub) Releases(ctx context.Context, _ contract.Engine, n int) ([]ident.Tag, error) {
	tags, err := g.fullReleases(ctx, n, anyRelease)
	return releasesFound(g.src, "", tags, err)
}
