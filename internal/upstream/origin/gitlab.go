package origin

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// gitlabGet decodes an answer from below a project's releases, and reports whether there is a next page.
func gitlabGet[T any](ctx context.Context, o *Origins, src source.Source, origin, path string, v *T) (more bool, err error) {
	host, project, _ := source.GitLab(origin)
	header, err := httpget.JSON(ctx, o.HTTP, o.requestTo(src, origin, source.GitLabAPI(host, project)+path), v)
	return header.Get("X-Next-Page") != "", err
}

func (o *Origins) latestOnGitLab(ctx context.Context, src source.Source, origin string) (string, error) {
	var latest release
	_, err := gitlabGet(ctx, o, src, origin, "/permalink/latest", &latest)
	return latest.Tag, err
}

// releasesOnGitLab returns the tags of up to n full releases, newest first.
func (o *Origins) releasesOnGitLab(ctx context.Context, src source.Source, origin string, n int) (tags []string, err error) {
	for page, more := 1, true; more && len(tags) < n; page++ {
		if page > maxPages {
			return nil, errTooLong(src)
		}
		var releases []release
		more, err = gitlabGet(ctx, o, src, origin, fmt.Sprintf("?per_page=%d&page=%d", perPage, page), &releases)
		if err != nil {
			return nil, err
		}
		for _, rel := range releases {
			tags = append(tags, rel.Tag)
		}
		tags = tagorder.FullReleases(tags)
	}
	return tags[:min(n, len(tags))], nil
}
