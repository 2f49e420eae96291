package tofu

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/providers"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Prefetch fetches several modules with their schemas, and with withProviders all
// that they need on a platform. A file that failed has no path; the others are still fetched.
func (e *Engine) Prefetch(
	ctx context.Context, refs []releases.Ref, on platform.Platform, withProviders bool,
) ([]cache.File, error) {
	files := make([]cache.File, len(refs))
	failures := make([]error, len(refs))
	var group errgroup.Group
	group.SetLimit(fetch.AtOnce)
	for i, ref := range refs {
		group.Go(func() error {
			files[i], failures[i] = e.prefetch(ctx, ref, on, withProviders)
			return nil
		})
	}
	_ = group.Wait() // none fails
	return files, errors.Join(failures...)
}

func (e *Engine) prefetch(
	ctx context.Context, ref releases.Ref, on platform.Platform, withProviders bool,
) (cache.File, error) {
	program, err := e.modules.Get(ctx, ref, "")
	if err != nil {
		return cache.File{}, err
	}
	defer program.Close()
	module, err := e.modules.Read(program, ref.Tool)
	if err != nil {
		return cache.File{}, err
	}
	if _, err := e.schemas.Descriptors(ctx, ref); err != nil && !errors.Is(err, derivation.ErrNoSchema) {
		return cache.File{}, err
	}
	if !withProviders {
		return program.Module, nil
	}
	for _, need := range module.Declared.Providers {
		if err := e.prefetchProvider(ctx, ref, need, on); err != nil {
			return cache.File{}, err
		}
	}
	return program.Module, nil
}

// prefetchProvider installs one for this machine, and only downloads one for another.
func (e *Engine) prefetchProvider(
	ctx context.Context, ref releases.Ref, need tfmodule.Requirement, on platform.Platform,
) error {
	version, err := e.providers.Choose(ctx, providers.Question{Need: need, Module: e.modules.Locked(ref)})
	if err != nil {
		return err
	}
	if on == platform.Host() {
		return e.installProvider(ctx, need, version)
	}
	return e.providers.Download(ctx, tofudist.Package{Provider: need.Provider, Version: version, Platform: on})
}

// Ready implements [engine.Engine].
func (e *Engine) Ready(ctx context.Context, refs []releases.Ref) error {
	var group errgroup.Group
	for _, tool := range []contract.Tool{contract.TofuTool, contract.TerraformTool} {
		if slices.ContainsFunc(refs, func(ref releases.Ref) bool { return ref.Tool == tool }) {
			group.Go(func() error { return e.getCLI(ctx, tool) })
		}
	}
	_, err := e.Prefetch(ctx, refs, platform.Host(), true)
	return errors.Join(err, group.Wait())
}
