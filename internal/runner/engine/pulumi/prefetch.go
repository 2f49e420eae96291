package pulumi

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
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

// Ready implements [engine.Engine].
func (e *Engine) Ready(ctx context.Context, refs []releases.Ref) error {
	if err := pulumicli.CheckOverrides(); err != nil {
		return err
	}
	failures := make([]error, len(refs)+1)
	var installing sync.WaitGroup
	installing.Go(func() { _, failures[len(refs)] = e.cli.Get(ctx, pulumicli.Core) })
	fetch.Siblings(ctx, len(refs), func(inTurn context.Context, i int) {
		program, err := e.programs.Get(inTurn, refs[i], "")
		if err != nil {
			failures[i] = err
			return
		}
		installing.Go(func() {
			defer program.Close()
			e.installLikelyPlugins(ctx, refs[i], program)
		})
	})
	installing.Wait()
	return errors.Join(failures...)
}

// installLikelyPlugins takes those of the kind's own provider. A component links others that it seldom uses, and
// that are large. Since this is a guess, a failure is left for the run that asks for the plugin.
func (e *Engine) installLikelyPlugins(ctx context.Context, ref releases.Ref, program engine.Program) {
	linked, err := e.plugins.LinkedBy(ref, program.Binary.Path)
	if err != nil {
		return
	}
	for _, plugin := range linked {
		if len(linked) == 1 || strings.HasPrefix(ref.Component, spelling.Fold(plugin.Name)) {
			_ = e.plugins.Ensure(ctx, plugin)
		}
	}
}
