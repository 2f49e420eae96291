package tofu

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/tofucli"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Pin implements [engine.Engine].
func (e *Engine) Pin(ctx context.Context, draft *pins.Draft, refs []releases.Ref) error {
	forTofu := slices.ContainsFunc(refs, func(ref releases.Ref) bool { return ref.Tool == contract.TofuTool })
	wantsCLI := !draft.Options.NoTofu && (forTofu || len(draft.Before.Tofu) > 0 || e.config.IsFlag("tofu-version"))
	if len(refs)+len(draft.Options.Providers) == 0 && !wantsCLI && (draft.Options.Prune || !draft.Before.HasTofu()) {
		return nil
	}
	if err := draft.NeedNewestFormat("what OpenTofu needs"); err != nil {
		return err
	}
	for i, ref := range refs {
		if slices.ContainsFunc(refs[:i], ref.SameComponent) {
			continue
		}
		if err := e.pinModule(ctx, draft, ref, toolsOf(draft, ref, refs)); err != nil {
			return err
		}
	}
	if err := e.pinOtherProviders(ctx, draft); err != nil {
		return err
	}
	if !wantsCLI {
		return nil
	}
	if err := e.pinCLI(ctx, draft); err != nil {
		return fmt.Errorf("lock the OpenTofu CLI (--no-tofu leaves it out): %w", err)
	}
	return nil
}

// toolsOf returns those that a module is to be pinned for: all that refs name it with, and those that it was.
func toolsOf(draft *pins.Draft, module releases.Ref, refs []releases.Ref) (tools []contract.Tool) {
	for _, ref := range refs {
		if ref.SameComponent(module) {
			tools = append(tools, ref.Tool)
		}
	}
	isNamed := module.Kind != ""
	if !draft.Options.Prune || !isNamed {
		tools = append(tools, entryBefore(draft, module).Tools...)
	}
	slices.Sort(tools)
	return slices.Compact(tools)
}

func entryBefore(draft *pins.Draft, ref releases.Ref) lockfile.Entry {
	entry, _ := draft.Before.Program(contract.Terraform, ref.Source.Name, ref.Component)
	return entry
}

func (e *Engine) pinModule(ctx context.Context, draft *pins.Draft, ref releases.Ref, tools []contract.Tool) error {
	program, err := e.modules.Get(ctx, ref, "")
	if err != nil {
		return err
	}
	defer program.Close()
	entry, err := draft.Portable(ctx, ref.Component, program.Module.Record)
	if err != nil {
		return err
	}
	entry.Tools = tools
	entry.Sole, err = e.isSole(ctx, draft, ref)
	if err != nil {
		return err
	}
	for _, tool := range tools {
		module, err := e.modules.Read(program, tool)
		if err != nil {
			return err
		}
		if err := e.pinNeeds(ctx, draft, &entry, module.Declared); err != nil {
			return err
		}
	}
	err = e.pinDescriptors(ctx, draft, ref)
	entry.NoSchema = errors.Is(err, derivation.ErrNoSchema)
	if err != nil && !entry.NoSchema {
		return err
	}
	draft.Next.Modules = append(draft.Next.Modules, entry)
	return nil
}

// isSole keeps what the lock has said: a resource does not change its engine because its kind gains a program.
func (e *Engine) isSole(ctx context.Context, draft *pins.Draft, ref releases.Ref) (bool, error) {
	if entryBefore(draft, ref).Sole {
		return true, nil
	}
	sole, err := e.releases.ListsOnlyModule(ctx, ref)
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline) {
		return false, nil
	}
	return sole, err
}

func (e *Engine) pinDescriptors(ctx context.Context, draft *pins.Draft, ref releases.Ref) error {
	set, err := e.schemas.Descriptors(ctx, ref)
	if err != nil {
		return fmt.Errorf("lock the schema of %s: %w", ref.Component, err)
	}
	entry, err := draft.Portable(ctx, ref.Component, set.Record)
	if err != nil {
		return err
	}
	draft.Next.Descriptors = append(draft.Next.Descriptors, entry)
	return nil
}

func (e *Engine) pinCLI(ctx context.Context, draft *pins.Draft) (err error) {
	version := e.cli.Named(draft.Before)
	if version == "" {
		version, err = e.cli.Available(ctx)
	}
	if err != nil {
		return err
	}
	if err := tofucli.CheckVersion(version); err != nil {
		return err
	}
	resolve := func(ctx context.Context, on platform.Platform) (artifact.Record, error) {
		listed, err := e.cli.Archive(ctx, version, on)
		if err != nil {
			return artifact.Record{}, err
		}
		return e.fetcher.ResolveListed(ctx, listed)
	}
	entry, err := draft.Entry(ctx, lockfile.TofuCLI, resolve)
	if err != nil {
		return err
	}
	_, checksums, _ := tofudist.CLINames(version, platform.Host()) // the version is valid
	r, err := e.fetcher.Resolve(ctx, checksums)
	if err != nil {
		return err
	}
	file, err := draft.File(ctx, r, lockfile.AnyPlatform)
	if err != nil {
		return err
	}
	entry.Files = append(entry.Files, file)
	draft.Next.Tofu = []lockfile.Entry{entry}
	return nil
}
