package providers

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Question is what a version is chosen by.
type Question struct {
	Need tfmodule.Requirement
	// Module is the lock's entry for the module, or zero.
	Module lockfile.Entry
	// Upgrade forgets what this machine chose before.
	Upgrade bool
}

// Choose returns the version to run: the one that planton's lock or the module's own names; else the one that
// this machine chose for the same constraint before, as tofu's own lock would have it; else the newest that fits.
func (p *Providers) Choose(ctx context.Context, q Question) (string, error) {
	need := q.Need
	if version, ok := q.Module.Needed(need.Provider); ok {
		if !need.Allows(version) {
			return "", fault.Invalid("%s pins %s %s for %s, which that module does not allow: run 'planton lock' again",
				p.pins.Path, need.Provider, version, q.Module.Name)
		}
		return version, nil
	}
	if version, ok := p.newestPinned(need); ok {
		return version, nil
	}
	address := need.Provider.String()
	if err := p.pins.AllowUnpinned("the provider "+address, "--provider "+address); err != nil {
		return "", err
	}
	before, usable := p.remembered(need)
	if usable && !q.Upgrade {
		return before, nil
	}
	version, err := p.Newest(ctx, need, platform.Host())
	if err != nil {
		return "", err
	}
	if tofudist.IsVersion(before) && before != version {
		p.noteMove(ctx, q, before, version)
	}
	_ = atomicfile.WriteUnsynced(p.choicePath(need), 0o644, []byte(version)) // the home may be read-only
	return version, nil
}

// Newest returns the newest version that fits. It asks which there are, unless the module's own lock file names one.
func (p *Providers) Newest(ctx context.Context, need tfmodule.Requirement, on ...platform.Platform) (string, error) {
	if need.Locked != "" && need.Allows(need.Locked) {
		return need.Locked, nil
	}
	offered, err := p.fetcher.ProviderVersions(ctx, need.Provider)
	if err != nil {
		return "", fmt.Errorf("list the versions of %s: %w", need.Provider, err)
	}
	version, err := need.Choose(offered, on...)
	_, onAnyPlatform := need.Choose(offered)
	if err != nil && onAnyPlatform == nil {
		return "", fmt.Errorf("%w, with 'planton lock --provider %s@VERSION'", err, need.Provider)
	}
	return version, err
}

// newestPinned serves a module that has no entry of its own, and a provider that only a state names.
func (p *Providers) newestPinned(need tfmodule.Requirement) (string, bool) {
	var versions []string
	for _, e := range p.pins.Lock.Providers {
		if e.Name == need.Provider.String() && need.Allows(e.Tag) {
			versions = append(versions, e.Tag)
		}
	}
	if len(versions) == 0 {
		return "", false
	}
	return slices.MaxFunc(versions, tofudist.CompareVersions), true
}

// choicePath is by constraint, so that one module's old version does not become another's.
func (p *Providers) choicePath(need tfmodule.Requirement) string {
	id := verify.Bytes([]byte(need.Provider.String() + " " + need.Constraint))
	return p.config.TofuPath("chosen", id.Digest.Hex()[:32])
}

// remembered returns any earlier choice, which is usable for as long as that version is installed.
func (p *Providers) remembered(need tfmodule.Requirement) (version string, usable bool) {
	kept, _ := os.ReadFile(p.choicePath(need)) // there may be none
	zip := tofudist.Package{Provider: need.Provider, Version: string(kept), Platform: platform.Host()}
	return zip.Version, tofudist.IsVersion(zip.Version) && need.Allows(zip.Version) && machine.Exists(p.Dir(zip))
}
