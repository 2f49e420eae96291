package locking

import (
	"context"
	"maps"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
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

// Fetch downloads all that a project's lock names for a platform, side by side. For this machine's, the engines
// also install it. An archive whose tree is pinned is then not kept, and its file has the path of its folder.
// After a failed download it still returns the others' files, and one with no path for that.
func Fetch(ctx context.Context, p *project.Project, on platform.Platform) ([]cache.File, error) {
	if !p.Pins.HasFile() {
		return nil, fault.Invalid("there is no %s here or above: %s", lockfile.FileName, pins.WriteOne)
	}
	if err := p.Pins.Lock.Covers(on.String()); err != nil {
		return nil, err
	}
	installs := map[artifact.Name]engine.Install{}
	for _, tool := range engines.Of(p) {
		maps.Copy(installs, tool.Pinned(on))
	}

	pinned := p.Pins.Lock.Pins([]string{on.String()})
	files := make([]cache.File, len(pinned))
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	get := func(ctx context.Context, i int) {
		file, err := fetchPin(ctx, p, pinned[i], installs)
		if err != nil {
			fail(err)
			return
		}
		files[i] = file
	}

	// Components come first in a lock.
	components := len(p.Pins.Lock.Components)
	var group errgroup.Group
	group.SetLimit(1 + fetch.AtOnce)
	group.Go(func() error {
		fetch.Siblings(ctx, components, get)
		return nil
	})
	for i := components; i < len(pinned); i++ {
		group.Go(func() error {
			get(ctx, i)
			return nil
		})
	}
	_ = group.Wait() // the first failure is the context's cause
	return files, context.Cause(ctx)
}

func fetchPin(
	ctx context.Context, p *project.Project, pin lockfile.Pin, installs map[artifact.Name]engine.Install,
) (cache.File, error) {
	install, isInstalled := installs[pin.Name]
	if install.Dir != "" && !pin.Tree.IsZero() {
		return cache.File{Record: pin.Record(), Path: install.Dir}, install.Need(ctx)
	}
	file, err := p.Fetcher.Pinned(ctx, pin)
	if err != nil || !isInstalled {
		return file, err
	}
	return file, install.Need(ctx)
}
