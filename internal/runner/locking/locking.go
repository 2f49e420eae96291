// Package locking writes lock files for manifests, and fetches all that one names.
package locking

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

// Written is a lock, and where it is.
type Written struct {
	Path string
	Lock *lockfile.Lock
	// IsUnchanged says that the file has the same bytes as before.
	IsUnchanged bool
}

// job is one lock, and the named manifests whose deploys read it.
type job struct {
	// project is under the lock as it is now.
	project   *project.Project
	manifests []*manifest.Manifest
	// locations are what the command has named.
	locations []string

	// others are the manifests that are not named, once they have been looked for.
	others      []manifest.Mention
	hasSurveyed bool
	latest      map[latestKey]string
	// gaps say where the list of downloads may be short.
	gaps []string
}

// Write pins each manifest at these locations in the lock that its deploy reads. With no
// location, it amends the nearest lock. Nothing is written unless all of it can be had.
func Write(ctx context.Context, p *project.Project, locations []string, opts pins.Options) ([]Written, error) {
	jobs, err := jobsFor(ctx, p, locations, opts)
	if err != nil {
		return nil, err
	}
	locks := make([]*lockfile.Lock, len(jobs))
	for i, j := range jobs {
		locks[i], err = j.nextLock(ctx, opts)
		if err != nil {
			return nil, err
		}
	}
	if err := checkOnly(opts, locks); err != nil {
		return nil, err
	}
	var written []Written
	for i, j := range jobs {
		before, _ := os.ReadFile(j.path()) // there may be none yet
		if err := locks[i].Write(j.path()); err != nil {
			return written, err
		}
		after, err := os.ReadFile(j.path())
		if err != nil {
			return written, err
		}
		j.reportChanges(locks[i])
		if opts.Format == 0 && locks[i].Format == lockfile.FirstFormat {
			p.Report.Noticef("%s stays in format 1, which an older planton reads. "+
				"With --format 2 it pins the files in archives too, and jobs download less", fromHere(j.path()))
		}
		written = append(written, Written{Path: j.path(), Lock: locks[i], IsUnchanged: bytes.Equal(before, after)})
	}
	return written, nil
}

func (j *job) path() string { return j.project.Pins.Path }

// hasKind reports whether the lock has a program for a manifest's kind.
func (j *job) hasKind(m *manifest.Manifest) bool {
	lock := j.project.Pins.Lock
	isOfKind := func(e lockfile.Entry) bool { return spelling.Same(e.Name, m.Kind) }
	return slices.ContainsFunc(slices.Concat(lock.Components, lock.Modules), isOfKind)
}

// lockFor returns the lock that a manifest in dir goes into. If there is none yet, that is in the current folder.
func lockFor(p *project.Project, dir string) string {
	return cmp.Or(pins.Search{File: p.Config.LockFile, Dir: dir}.Path(), lockfile.FileName)
}

// newJob takes a lock that does not exist for an empty one. --locked does not apply to writing a lock.
func newJob(p *project.Project, path string) (*job, error) {
	lock, err := lockfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		lock = &lockfile.Lock{}
	} else if err != nil {
		return nil, err
	}
	return &job{project: p.Under(&pins.Pins{Lock: lock, Path: path}), latest: map[latestKey]string{}}, nil
}

func jobsFor(ctx context.Context, p *project.Project, locations []string, opts pins.Options) ([]*job, error) {
	if len(locations) == 0 {
		return amendingJob(p, opts)
	}
	manifests, err := findManifests(ctx, p, locations)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	for _, m := range manifests {
		path := lockFor(p, m.Dir)
		i := slices.IndexFunc(jobs, func(j *job) bool { return sameLock(j.path(), path) })
		if i >= 0 {
			jobs[i].manifests = append(jobs[i].manifests, m)
			continue
		}
		j, err := newJob(p, path)
		if err != nil {
			return nil, err
		}
		j.manifests = []*manifest.Manifest{m}
		j.locations = locations
		jobs = append(jobs, j)
	}
	return jobs, nil
}

func sameLock(a, b string) bool { return a == b || manifest.SamePlace(a, b) }

var errNoManifest = fault.Invalid(
	"no manifest found: name one with -f, or a folder of files whose apiVersion is in a source's domain")

func findManifests(ctx context.Context, p *project.Project, locations []string) ([]*manifest.Manifest, error) {
	found, err := manifest.ReadAll(ctx, locations, p.Sources.All(), p.Uplink.OpenURL)
	if err != nil {
		return nil, err
	}
	if err := p.Sources.Incomplete(); err != nil && len(found.Foreign) > 0 {
		return nil, fmt.Errorf("ask the mirror whether %s is of one of its sources: %w", found.Foreign[0].Path, err)
	}
	for _, notice := range found.Notices {
		p.Report.Notice(notice)
	}
	if len(found.Manifests) == 0 {
		return nil, errNoManifest
	}
	return found.Manifests, nil
}

// amendingJob is for a command that names no manifest, and so can only add to a lock, or upgrade it.
func amendingJob(p *project.Project, opts pins.Options) ([]*job, error) {
	if opts.Prune || p.Config.IsFlag("module-version") || opts.Tool != "" {
		return nil, fault.Invalid("--provisioner, --prune and --module-version apply to manifests: name them with -f")
	}
	j, err := newJob(p, lockFor(p, ""))
	if err != nil {
		return nil, err
	}
	if len(j.project.Pins.Lock.Components)+len(j.project.Pins.Lock.Modules) == 0 {
		return nil, errNoManifest
	}
	return []*job{j}, nil
}
