package pulumi

import (
	"context"
	"errors"
	"sync"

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
	var installing sync.WaitGroup
	fetch.Siblings(ctx, len(refs), func(inTurn context.Context, i int) {
		binary, err := e.programs.Fetch(inTurn, refs[i], on)
		if err != nil || !withPlugins {
			files[i] = binary
			failures[i] = err
			return
		}
		// Its siblings need not wait for that.
		installing.Go(func() {
			failures[i] = e.plugins.FetchLinked(ctx, refs[i], binary.Path, on)
			if failures[i] == nil {
				files[i] = binary
			}
		})
	})
	installing.Wait()
	return files, errors.Join(failures...)
}
