package locking

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

// Fetch downloads all that a project's lock names for a platform. For this machine's, the engines also install it.
// After a failed download it still returns the others' files, and one with no path for that.
func Fetch(ctx context.Context, p *project.Project, on platform.Platform) ([]cache.File, error) {
	if !p.Pins.HasFile() {
		return nil, fault.Invalid("there is no %s here or above: %s", lockfile.FileName, pins.WriteOne)
	}
	if err := p.Pins.Lock.Covers(on.String()); err != nil {
		return nil, err
	}
	var needs []engine.Need
	for _, tool := range engines.Of(p) {
		needs = append(needs, tool.Pinned(on)...)
	}

	pinned := p.Pins.Lock.Pins([]string{on.String()})
	files := make([]cache.File, len(pinned))
	group, fetching := errgroup.WithContext(ctx)
	group.SetLimit(fetch.AtOnce)
	for i, pin := range pinned {
		group.Go(func() error {
			file, err := p.Fetcher.Pinned(fetching, pin)
			if err != nil {
				return err
			}
			files[i] = file
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return files, err
	}

	for _, need := range needs {
		if err := need(ctx); err != nil {
			return nil, err
		}
	}
	return files, nil
}
