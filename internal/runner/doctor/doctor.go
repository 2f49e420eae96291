// Package doctor checks, one by one, the things that a deploy depends on.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

// Check looks at one thing. It returns what it found, or an error that gives the fix.
type Check struct {
	Name string
	Run  check
}

type check = func(context.Context, *project.Project) (string, error)

// Checks are all of them, in order.
var Checks = []Check{
	{"settings", checkSettings},
	{"mirror", checkMirror},
	{"token", checkToken},
	{"lock", checkLock},
	{"installed", checkInstalled},
	{"pulumi", ofPulumi(checkPulumi)},
	{"backend", checkBackend},
	{"tofu", checkTofu},
	{"cache", checkCache},
	{"plugins", ofPulumi(checkPulumiHome)},
	{"temp", checkTemp},
	{"source", probeSource}, // last, since it would mend the cache
}

// withFix adds the usual fix, unless a proxy is in the way: that error has its own, and the usual one would mislead.
func withFix(err error, fix string) error {
	if errors.Is(err, httpget.ErrProxyRefused) {
		return err
	}
	return fmt.Errorf("%w\nFix: %s", err, fix)
}

func whoami(ctx context.Context, p *project.Project) (wire.Caller, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return remote.Peek[wire.Caller](ctx, p.Uplink.Mirror, "/v1/whoami")
}

func checkSettings(_ context.Context, p *project.Project) (string, error) {
	p, err := p.WithSettingsOf("")
	switch {
	case err != nil:
		return "", err
	case p.Config.IgnoreRepoFile:
		return "no planton.yaml of a repository is read, as ignore-repo-file asks", nil
	case p.Config.RepoFile == "":
		return "the repository has no planton.yaml here or above", nil
	}
	return p.Config.RepoFile + " applies here, and to manifests that have none nearer", nil
}

func checkMirror(ctx context.Context, p *project.Project) (string, error) {
	if p.Uplink.Mirror == nil {
		return "none is set, so downloads go straight to their origin; PLANTON_MIRROR sets one", nil
	}
	if _, err := whoami(ctx, p); err != nil && !errors.Is(err, artifact.ErrRefused) {
		return "", withFix(err, "check PLANTON_MIRROR, and that 'planton-mirror serve' is running there")
	}
	return p.Uplink.Mirror.URL() + " answers", nil
}

func checkToken(ctx context.Context, p *project.Project) (string, error) {
	if p.Uplink.Mirror == nil {
		return "not needed without a mirror", nil
	}
	caller, err := whoami(ctx, p)
	if err == nil && caller.Name == wire.Anonymous && cmp.Or(p.Config.Token, p.Config.IDToken) != "" {
		err = errors.New("the mirror does not know this token")
	}
	if errors.Is(err, artifact.ErrUnavailable) {
		return "", errors.New("it cannot be checked while the mirror is away\nFix: mend the mirror first")
	}
	if err != nil {
		return "", fmt.Errorf("%w\nFix: set PLANTON_TOKEN to one from 'planton-mirror token create'", err)
	}
	return fmt.Sprintf("the mirror knows you as %s, with the %s scope", caller.Name, caller.Scope), nil
}

func checkLock(ctx context.Context, p *project.Project) (string, error) {
	pinned, err := pins.Open(pins.Search{File: p.Config.LockFile}, p.Config.Locked)
	if err != nil || !pinned.HasFile() {
		return "none here or above; 'planton lock' writes one", err
	}
	p = p.Under(pinned)
	if err := p.Pins.Lock.Covers(platform.Host().String()); err != nil {
		return "", err
	}
	var blocked error
	found := p.Pins.Path
	for _, pin := range p.Pins.Lock.Pins([]string{platform.Host().String()}) {
		err := checkNotBlocked(ctx, p, pin)
		if errors.Is(err, fault.ErrBlocked) {
			blocked = errors.Join(blocked, fmt.Errorf("%s pins %s: %w", p.Pins.Path, pin.Name.Asset(), err))
		} else if err != nil {
			return found + "; the mirror cannot be asked whether it blocks any of it", blocked
		}
	}
	return found, blocked
}

// checkNotBlocked fails if a pin is blocked, or if that cannot be known. It is more patient than a deploy.
func checkNotBlocked(ctx context.Context, p *project.Project, pin lockfile.Pin) error {
	if p.Uplink.Mirror == nil {
		return p.Fetcher.CheckNotBlocked(ctx, pin)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := p.Uplink.Mirror.Held(ctx, pin.Name, pin.Digest)
	if errors.Is(err, artifact.ErrAbsent) {
		return nil
	}
	return fetch.ExplainBlockedPin(pin, err)
}

// underLock goes on without settings or a lock that cannot be read, which their own checks report.
func underLock(p *project.Project) *project.Project {
	if here, err := p.WithSettingsOf(""); err == nil {
		p = here
	}
	pinned, err := pins.Open(pins.Search{File: p.Config.LockFile}, p.Config.Locked)
	if err != nil {
		return p
	}
	return p.Under(pinned)
}

func checkTemp(context.Context, *project.Project) (string, error) {
	for _, makeDir := range []func() (string, error){machine.MakeTempDir, machine.MakeSocketDir} {
		dir, err := makeDir()
		if err != nil {
			return "", err
		}
		os.Remove(dir)
	}
	return os.TempDir() + " can be written", nil
}

func checkCache(_ context.Context, p *project.Project) (string, error) {
	probe, err := atomicfile.New(p.Config.Path())
	if err != nil {
		return "", fmt.Errorf("%w\nFix: set PLANTON_HOME to a folder that you can write", err)
	}
	probe.Discard()
	if err := machine.CheckExecutable(p.Config.Path("binaries"), "PLANTON_HOME"); err != nil {
		return "", err
	}
	files := p.Cache.List()
	var size int64
	for _, f := range files {
		if err := f.Prove(); err != nil {
			return "", fmt.Errorf("%w\nFix: run 'planton cache prune --all', or let the next use fetch it again", err)
		}
		size += f.Content.Size
	}
	return fmt.Sprintf("%d files, %s, all sound, in %s", len(files), units.Bytes(size), p.Config.Home), nil
}
