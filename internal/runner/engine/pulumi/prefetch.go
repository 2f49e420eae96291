package pulumi

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
)

// Prefetch fetches several components at once, and with withPlugins all that they
// link. A file that failed has no path; the others are still fetched.
func (e *Engine) Prefetch(
	ctx context.Context, refs []releases.Ref, on platform.Platform, withPlugins bool,
) ([]cache.File, error) {
	files := make([]cache.File, len(refs))
	failures := make([]error, len(refs))
	var group errgroup.Group
	group.SetLimit(fetch.AtOnce)
	for i, ref := range refs {
		group.Go(func() error {
			files[i], failures[i] = e.prefetch(ctx, ref, on, withPlugins)
			return nil
		})
	}
	_ = group.Wait() // each has its own place in failures
	return files, errors.Join(failures...)
}

func (e *Engine) prefetch(
	ctx context.Context, ref releases.Ref, on platform.Platform, withPlugins bool,
) (cache.File, error) {
	binary, err := e.programs.Fetch(ctx, ref, on)
	if err != nil || !withPlugins {
		return binary, err
	}
	if err := e.plugins.FetchLinked(ctx, ref, binary.Path, on); err != nil {
		return cache.File{}, err
	}
	return binary, nil
}
