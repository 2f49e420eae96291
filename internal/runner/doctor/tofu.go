package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/tofucli"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const notNeeded = "not needed, since the lock has only Terraform modules"

func usesOnlyTofu(p *project.Project) bool {
	lock := underLock(p).Pins.Lock
	return len(lock.Modules) > 0 && len(lock.Components) == 0
}

// checkTofu fails only for a project that is seen to use OpenTofu or Terraform.
func checkTofu(ctx context.Context, p *project.Project) (string, error) {
	p = underLock(p)
	if err := checkStatesSaved(p); err != nil {
		return "", err
	}
	var tools []contract.Tool
	for _, module := range p.Pins.Lock.Modules {
		tools = append(tools, module.Tools...)
	}
	if p.Config.TofuVersion != "" || seemsOnlyTofu(p) && showsTofu(p) {
		tools = append(tools, contract.TofuTool)
	}
	if len(tools) == 0 {
		return "no lock here has a Terraform module; --tofu-version checks for OpenTofu all the same", nil
	}
	slices.Sort(tools)
	var found []string
	for _, tool := range slices.Compact(tools) {
		described, err := tofu.New(p).DescribeCLI(ctx, tool)
		if err != nil && tool == contract.TofuTool {
			const format = "put OpenTofu %s or later on PATH, or let the mirror serve %s"
			err = withFix(err, fmt.Sprintf(format, tofucli.Oldest, tofudist.CLISource))
		}
		if err != nil {
			return "", err
		}
		found = append(found, string(tool)+" "+described)
	}
	return strings.Join(found, "\n"), nil
}

func checkStatesSaved(p *project.Project) error {
	files := tofu.New(p).UnsavedStates()
	if len(files) == 0 {
		return nil
	}
	left := fmt.Errorf("a run could not save its state, and left it in %s", strings.Join(files, "\nand another in "))
	return withFix(left, "keep that file, and plan the resource again: the refusal gives the command that saves it")
}

// usedModule returns a module of ref's release that is cached, for one who seems to use nothing else.
func usedModule(p *project.Project, ref releases.Ref) (releases.Ref, bool) {
	for _, asset := range p.Cache.Assets(ref.Source.Name, ref.Tag) {
		if module, ok := contract.ParseModule(asset); ok && module.Engine == contract.Terraform {
			ref.Component = module.Kind
			return ref.For(contract.TofuTool), seemsOnlyTofu(p)
		}
	}
	return releases.Ref{}, false
}

// probeModule is probeSource for a module. It fetches that with its schema, and asks for each provider in the lock.
func probeModule(ctx context.Context, p *project.Project, ref releases.Ref) (string, error) {
	ref.Kind = ref.Component
	release := ref.Source.Name + " " + ref.Tag
	files, err := tofu.New(p).Prefetch(ctx, []releases.Ref{ref}, platform.Host(), false)
	if err != nil {
		return "", fmt.Errorf("%s: %w", release, err)
	}
	installed := tofu.New(p).Installed()
	for _, entry := range p.Pins.Lock.Providers {
		pin, ok := entry.On(platform.Host().String())
		_, isCached := p.Cache.Lookup(pin.Name)
		if !ok || isCached || slices.ContainsFunc(installed, func(f cache.File) bool { return f.Name == pin.Name }) {
			continue
		}
		if err := p.Fetcher.Probe(ctx, pin.Name); err != nil {
			return "", fmt.Errorf("the provider %s %s cannot be had: %w", entry.Name, entry.Tag, err)
		}
	}
	return release + "\n" + describeLayout(files[0].Record), nil
}
