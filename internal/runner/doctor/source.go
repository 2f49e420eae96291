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
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// usualKind is small, and has been in every release.
const usualKind = "kubernetesnamespace"

// probeSource fetches one component of the release that a deploy would use, and says where it was and what it expects.
func probeSource(ctx context.Context, d *download.Downloader) (string, error) {
	p := openProject(d)
	ref, err := chooseRelease(ctx, p)
	unnamed := d.Settings().Source == "" && d.Settings().ModuleVersion == ""
	if unnamed && errors.Is(err, fault.ErrOrigin) && reachesOlderSource(ctx, d) {
		const format = "the mirror reaches only the origin of %s, so neither layout nor contract is known; --source names yours (%v)"
		return fmt.Sprintf(format, source.Default, err), nil
	}
	// An offline mirror is meant to be so. Any other outage is a fault, whether or not a release is named.
	if errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline) {
		return "", fmt.Errorf("neither layout nor contract is known: %w", err)
	}
	if err != nil && unnamed {
		return fmt.Sprintf("no release was found, so neither layout nor contract is known; --source and --module-version name one (%v)", err), nil
	}
	if err != nil {
		return "", fmt.Errorf("neither layout nor contract is known: %w\nFix: check --source and --module-version", err)
	}
	release := ref.Source.Name + " " + ref.Tag
	ref, on := chooseSample(ctx, p, ref)
	f, err := p.Fetch(ctx, ref, on)
	if errors.Is(err, artifact.ErrAbsent) {
		return "", fmt.Errorf("%s is in no layout that planton knows, so neither layout nor contract is known: %w\n"+
			"Fix: check the version; if upstream has moved, set --downloads-url or give the source a URL template", release, err)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", release, err)
	}
	found := release + "\n" + describeLayout(f.Record)
	followed, err := describeContract(p, ref, f)
	if err != nil {
		return "", fmt.Errorf("%s\ncontract: unknown: %w", found, err)
	}
	return found + "\n" + followed, nil
}

// reachesOlderSource tells an outage from a site that uses only the older releases, and so lets its mirror reach only GitHub.
func reachesOlderSource(ctx context.Context, d *download.Downloader) bool {
	_, err := d.Latest(ctx, source.Default)
	return err == nil || errors.Is(err, artifact.ErrAbsent)
}

func chooseRelease(ctx context.Context, p *project.Project) (project.Ref, error) {
	if len(p.Lock.Components) > 0 && p.Settings().Source == "" {
		return p.Choose(ctx, p.Lock.Components[0].Name, "")
	}
	return p.ChooseRelease(ctx)
}

// chooseSample picks a component and a platform that the release has, and one that is cached if it can.
func chooseSample(ctx context.Context, p *project.Project, ref project.Ref) (project.Ref, platform.Platform) {
	if ref.Component != "" {
		return ref, platform.Host()
	}
	isBinary := func(asset string) bool {
		_, _, ok := componentname.ParseAsset(asset)
		return ok
	}
	assets := p.CachedAssets(ref.Source.Name, ref.Tag)
	if !slices.ContainsFunc(assets, isBinary) {
		listed, _ := p.Assets(ctx, ref.Source.Name, ref.Tag) // without a list, the usual kind is tried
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
			ref.Component, best, bestScore = component, on, score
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

func describeContract(p *project.Project, ref project.Ref, f download.File) (string, error) {
	s, err := p.Schema(project.Program{Binary: f}, ref)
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
