package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/programs"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// usualKind is small, and has been in every release.
const usualKind = "kubernetesnamespace"

const unknown = "neither layout nor contract is known"

// probeSource fetches one component of the release that a deploy would use,
// and says where it was and what it expects.
func probeSource(ctx context.Context, p *project.Project) (string, error) {
	p = underLock(p)
	if usesOnlyTofu(p) {
		return probeModule(ctx, p, p.Releases.RefOf(p.Pins.Lock.Modules[0]))
	}
	ref, err := chooseRelease(ctx, p)
	unnamed := p.Config.Source == "" && p.Config.ModuleVersion == ""
	if unnamed && errors.Is(err, fault.ErrOrigin) && reachesOlderSource(ctx, p) {
		const format = "the mirror reaches only the origin of %s, so " + unknown + "; --source names yours (%v)"
		return fmt.Sprintf(format, source.Default, err), nil
	}
	// An offline mirror is meant to be so. Any other outage is a fault, whether or not a release is named.
	if errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline) {
		return "", fmt.Errorf(unknown+": %w", err)
	}
	if err != nil && unnamed {
		const format = "no release was found, so " + unknown + "; --source and --module-version name one (%v)"
		return fmt.Sprintf(format, err), nil
	}
	if err != nil {
		return "", fmt.Errorf(unknown+": %w\nFix: check --source and --module-version", err)
	}
	if module, ok := usedModule(p, ref); ok {
		return probeModule(ctx, p, module)
	}
	release := ref.Source.Name + " " + ref.Tag
	ref, on := chooseSample(ctx, p, ref)
	f, err := programs.New(p).Fetch(ctx, ref, on)
	if errors.Is(err, artifact.ErrAbsent) {
		return "", fmt.Errorf("%s is in no layout that planton knows, so "+unknown+": %w\n"+
			"Fix: check the version; if upstream has moved, set --downloads-url or give the source a URL template",
			release, err)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", release, err)
	}
	found := release + "\n" + describeLayout(f.Record)
	followed, err := describeContract(ctx, p, ref, f)
	if err != nil {
		return "", fmt.Errorf("%s\ncontract: unknown: %w", found, err)
	}
	return found + "\n" + followed, nil
}

// reachesOlderSource tells an outage from a site that uses only the older releases,
// and so lets its mirror reach only GitHub.
func reachesOlderSource(ctx context.Context, p *project.Project) bool {
	_, err := p.Fetcher.Latest(ctx, source.Default)
	return err == nil || errors.Is(err, artifact.ErrAbsent)
}

func chooseRelease(ctx context.Context, p *project.Project) (releases.Ref, error) {
	if len(p.Pins.Lock.Components) > 0 && p.Config.Source == "" {
		return p.Releases.Choose(ctx, p.Pins.Lock.Components[0].Name, "")
	}
	return p.Releases.ChooseRelease(ctx)
}

// chooseSample picks a component and a platform that the release has, and one that is cached if it can.
func chooseSample(ctx context.Context, p *project.Project, ref releases.Ref) (releases.Ref, platform.Platform) {
	if ref.Component != "" {
		return ref, platform.Host()
	}
	isBinary := func(asset string) bool {
		_, _, ok := componentname.ParseAsset(asset)
		return ok
	}
	assets := p.Cache.Assets(ref.Source.Name, ref.Tag)
	if !slices.ContainsFunc(assets, isBinary) {
		listed, _ := p.Fetcher.Assets(ctx, ref.Source.Name, ref.Tag) // without a list, the usual kind is tried
		assets = listed.Assets
	}
	ref.Component = usualKind
	best, bestScore := platform.Host(), -1
	for _, asset := range assets {
		component, on, ok := componentname.ParseAsset(asset)
		score := 0
		if on == platform.Host() {
			score += 2
		}
		if component == usualKind {
			score++
		}
		if ok && score > bestScore {
			ref.Component = component
			best, bestScore = on, score
		}
	}
	ref.Kind = ref.Component
	return ref, best
}

func describeLayout(r artifact.Record) string {
	name := "that of its origin"
	_, path, _ := strings.Cut(r.From, contract.ReleasePath+source.Escape(r.Name.Tag())+"/")
	if _, layout, ok := contract.ModuleAt(path); ok {
		name = layout.Name
	} else if strings.HasSuffix(r.From, source.DownloadPath(r.Name)) {
		name = "GitHub release assets"
	}
	digests := "not checked against a published digest"
	if r.Verified {
		digests = "checked against its published digest"
	}
	return fmt.Sprintf("layout:   %s; %s came from %s, %s", name, r.Name.Asset(), r.From, digests)
}

func describeContract(ctx context.Context, p *project.Project, ref releases.Ref, f cache.File) (string, error) {
	s, err := engines.Schemas(p).Find(ctx, schemas.Query{Ref: ref, Binary: f})
	if err != nil {
		return "", err
	}
	if s == nil {
		return "contract: none; the program has no schema, so manifests pass through", nil
	}
	variable, err := s.InputVariable()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("contract: %s; %s in %s", s.Contract(ref.Tag).Name, s.Input.Name(), variable), nil
}
