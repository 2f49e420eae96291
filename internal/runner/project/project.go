// Package project decides which bytes a deploy runs, from the settings and the
// lock file: the component, its schema, its plugins and the Pulumi CLI.
package project

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Project is a Downloader under a lock.
type Project struct {
	*download.Downloader
	// Lock is empty, and LockPath too, when there is no lock file.
	Lock     *lockfile.Lock
	LockPath string
}

// Open finds the lock: the one named, else the nearest at or above dir, else at or above the current folder.
func Open(d *download.Downloader, dir string) (*Project, error) {
	p := &Project{Downloader: d, Lock: &lockfile.Lock{}, LockPath: lockPath(d.Settings(), dir)}
	var err error
	if p.LockPath != "" {
		p.Lock, err = lockfile.Read(p.LockPath)
	} else if d.Settings().Locked {
		err = fault.Refused("--locked needs a %s, and there is none here or above: %s", lockfile.FileName, writeLock)
	}
	return p, err
}

const writeLock = "run 'planton lock -f MANIFEST --module-version TAG'"

// lockPath is empty if there is no lock.
func lockPath(s *clientconfig.Config, dir string) string {
	path := s.LockFile
	for _, start := range []string{dir, "."} {
		if path == "" && start != "" {
			path, _ = lockfile.Find(start)
		}
	}
	return path
}

// unlocked is what happens to something that the lock lacks: nothing, or with --locked a refusal.
// lockFlags are those with which the lock command adds it.
func (p *Project) unlocked(what, lockFlags string) error {
	if p.Settings().Locked {
		return fault.Refused("%s is not in %s, and --locked is set: %s", what, p.LockPath, p.runLock(lockFlags))
	}
	return nil
}

// Ref is a component at a release.
type Ref struct {
	Kind      string // as typed
	Component string
	// APIVersion is the manifest's, if there is one.
	APIVersion string
	Source     source.Source
	// Tag is empty when nothing names a version.
	Tag string
}

func (p *Project) entry(ref Ref) (lockfile.Entry, bool) {
	i := slices.IndexFunc(p.Lock.Components, func(e lockfile.Entry) bool { return e.Name == ref.Component && e.Source == ref.Source.Name })
	if i < 0 {
		return lockfile.Entry{}, false
	}
	return p.Lock.Components[i], true
}

const chooseVersion = "pass --module-version TAG or --module-version latest, or set PLANTON_MODULE_VERSION"

func (p *Project) noVersion(ref Ref) error {
	return p.explainForeign(ref, fault.Invalid("no version of %s is chosen: %s", ref.Source.Name, chooseVersion))
}

// names returns what to ask for, and the digest that the lock requires.
func (p *Project) names(ref Ref, on platform.Platform) ([]artifact.Name, artifact.Digest, error) {
	if ref.Tag == "" {
		return nil, artifact.Digest{}, p.noVersion(ref)
	}
	if e, ok := p.entry(ref); ok && e.Tag == ref.Tag {
		if pin, ok := e.On(on.String()); ok {
			return []artifact.Name{pin.Name}, pin.Digest, nil
		}
	}
	what := fmt.Sprintf("%s %s of %s for %s", ref.Component, ref.Tag, ref.Source.Name, on)
	if err := p.unlocked(what, "-f MANIFEST --module-version "+ref.Tag+p.platformFlag(on)); err != nil {
		return nil, artifact.Digest{}, err
	}
	if p.LockPath != "" {
		p.Noticef("%s is not pinned by %s", what, p.LockPath)
	}
	names, err := componentname.Candidates(ref.Source.Name, ref.Tag, ref.Component, on)
	return names, artifact.Digest{}, err
}

// Fetch returns a component's published binary.
func (p *Project) Fetch(ctx context.Context, ref Ref, on platform.Platform) (download.File, error) {
	f, release, err := p.hold(ctx, ref, on)
	release()
	return f, p.explainAbsence(ctx, ref, err)
}

// hold is Fetch that keeps the file from being pruned until release, which is never nil, is called.
func (p *Project) hold(ctx context.Context, ref Ref, on platform.Platform) (f download.File, release func(), err error) {
	names, want, err := p.names(ref, on)
	var holds []func()
	for _, name := range names {
		holds = append(holds, p.Hold(ctx, name))
	}
	if err == nil {
		f, err = p.Downloader.Fetch(ctx, want, names...)
	}
	return f, func() {
		for _, release := range holds {
			release()
		}
	}, err
}

// FetchKinds fetches several components at once, and with plugins all that they
// link. A file that failed has no path; the others are still fetched.
func (p *Project) FetchKinds(ctx context.Context, kinds []string, on platform.Platform, plugins bool) ([]download.File, error) {
	files, errs := make([]download.File, len(kinds)), make([]error, len(kinds))
	refs := make([]Ref, len(kinds))
	for i, kind := range kinds {
		var err error
		if refs[i], err = p.ChooseToFetch(ctx, kind); err != nil {
			return nil, err
		}
	}
	var group errgroup.Group
	group.SetLimit(4)
	for i, ref := range refs {
		group.Go(func() error {
			f, err := p.Fetch(ctx, ref, on)
			if err == nil && plugins {
				err = p.fetchPluginsOf(ctx, ref, f, on)
			}
			if errs[i] = err; err == nil {
				files[i] = f
			}
			return nil
		})
	}
	return files, errors.Join(append(errs, group.Wait())...)
}
