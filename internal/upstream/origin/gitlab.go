package origin

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// gitLab is the releases of a project, written gitlab://HOST/PROJECT.
type gitLab struct {
	origins *Origins
	src     source.Source
	text    string
}

type gitLabRelease struct {
	Tag string `json:"tag_name"`
}

// Open needs no look-up, since an asset has a fixed URL in the API.
func (g gitLab) Open(ctx context.Context, want Want) (*Download, error) {
	return urlTemplate(g).Open(ctx, want)
}

func (gitLab) List(context.Context, ident.Tag) (Listing, error) { return Listing{}, ErrNoList }

func (g gitLab) Latest(ctx context.Context, _ contract.Engine) (ident.Tag, error) {
	var latest gitLabRelease
	if _, err := httpget.JSON(ctx, g.origins.opts.HTTP, g.request("/permalink/latest"), &latest); err != nil {
		return ident.Tag{}, err
	}
	return ParseTag(latest.Tag)
}

func (g gitLab) Releases(ctx context.Context, _ contract.Engine, n int) ([]ident.Tag, error) {
	tags, err := g.fullReleases(ctx, n)
	return releasesFound(g.src, "", tags, err)
}

func (g gitLab) fullReleases(ctx context.Context, n int) ([]string, error) {
	var tags []string
	for page := 1; page <= maxPages; page++ {
		var releases []gitLabRelease
		r := g.request(fmt.Sprintf("?per_page=%d&page=%d", perPage, page))
		header, err := httpget.JSON(ctx, g.origins.opts.HTTP, r, &releases)
		if err != nil {
			return nil, err
		}
		for _, rel := range releases {
			tags = append(tags, rel.Tag)
		}
		tags = tagorder.FullReleases(tags)
		if len(tags) >= n || header.Get("X-Next-Page") == "" {
			return firstOf(tags, n), nil
		}
	}
	return nil, errTooLong(g.src)
}

// request is for a path below the project's releases.
func (g gitLab) request(path string) httpget.Request {
	host, project, _ := source.GitLab(g.text)
	return g.origins.requestTo(g.src, g.text, source.GitLabAPI(host, project)+path)
}
