package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
)

// WrittenLock is a lock, and where it is.
type WrittenLock struct {
	Path string
	Lock *lockfile.Lock
}

// lockJob is one lock, and the named manifests whose deploys read it.
type lockJob struct {
	project   *Project
	manifests []*manifest.Manifest
	next      *lockfile.Lock
}

// WriteLocks pins each manifest at these locations in the lock that its deploy reads. With no
// location, it adds to the nearest lock. Nothing is written unless all of it can be had.
func WriteLocks(
	ctx context.Context, d *download.Downloader, locations []string, opts LockOptions,
) ([]WrittenLock, error) {
	d.Settings().Locked = false
	jobs, err := lockJobs(ctx, d, locations, opts)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if err := job.resolve(ctx, opts); err != nil {
			return nil, err
		}
	}
	var written []WrittenLock
	for _, job := range jobs {
		p := job.project
		if err := job.next.Write(p.LockPath); err != nil {
			return written, err
		}
		p.reportChanges(job.next)
		written = append(written, WrittenLock{p.LockPath, job.next})
	}
	return written, nil
}

// openToLock is Open for a lock that may not exist yet. It is then in the current folder.
func openToLock(d *download.Downloader, dir string) (*Project, error) {
	p, err := Open(d, dir)
	if errors.Is(err, fs.ErrNotExist) {
		p.Lock, err = &lockfile.Lock{}, nil
	}
	p.LockPath = cmp.Or(p.LockPath, lockfile.FileName)
	return p, err
}

func lockJobs(ctx context.Context, d *download.Downloader, locations []string, opts LockOptions) ([]*lockJob, error) {
	if len(locations) == 0 {
		return amendingJob(d, opts)
	}
	found, err := manifest.ReadAll(ctx, locations, d.Sources(), d.OpenURL)
	if err != nil {
		return nil, err
	}
	if len(found.Foreign) > 0 && d.SourcesUnknown() != nil {
		return nil, fmt.Errorf("ask the mirror whether %s is of one of its sources: %w",
			found.Foreign[0].Path, d.SourcesUnknown())
	}
	for _, notice := range found.Notices {
		d.Noticef("%s", notice)
	}
	if len(found.Manifests) == 0 {
		return nil, errNoManifest
	}
	var jobs []*lockJob
	for _, m := range found.Manifests {
		path := cmp.Or(lockPath(d.Settings(), m.Dir), lockfile.FileName)
		i := slices.IndexFunc(jobs, func(job *lockJob) bool { return sameLock(job.project.LockPath, path) })
		if i >= 0 {
			jobs[i].manifests = append(jobs[i].manifests, m)
			continue
		}
		p, err := openToLock(d, m.Dir)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, &lockJob{project: p, manifests: []*manifest.Manifest{m}})
	}
	return jobs, nil
}

func sameLock(a, b string) bool { return a == b || manifest.SamePlace(a, b) }

var errNoManifest = fault.Invalid(
	"no manifest found: name one with -f, or a folder of files whose apiVersion is in a source's domain")

// amendingJob is for a command that names no manifest, and so can only add to a lock.
func amendingJob(d *download.Downloader, opts LockOptions) ([]*lockJob, error) {
	if opts.Prune || d.Settings().From["module-version"] == clientconfig.FromFlag {
		return nil, fault.Invalid("--prune and --module-version apply to manifests: name them with -f")
	}
	p, err := openToLock(d, "")
	if err != nil {
		return nil, err
	}
	if len(p.Lock.Components) == 0 {
		return nil, errNoManifest
	}
	return []*lockJob{{project: p}}, nil
}

func (job *lockJob) resolve(ctx context.Context, opts LockOptions) (err error) {
	p := job.project
	var refs []Ref
	for _, m := range job.manifests {
		if err := p.CheckKind(m.Kind, m.APIVersion); err != nil {
			return err
		}
		ref, err := p.Choose(ctx, m.Kind, m.APIVersion)
		if err != nil {
			return err
		}
		if ref.Tag == "" {
			return p.noVersion(ref)
		}
		refs = append(refs, ref)
	}
	if err := job.refuseOtherMoves(ctx, refs); err != nil {
		return err
	}
	if opts.Prune {
		kept, err := job.stillUsed(ctx, refs)
		if err != nil {
			return err
		}
		refs = append(refs, kept...)
	}
	// A lock that was written without the CLI does not gain one because a plugin or a platform is added.
	wantsPulumi := len(refs) > 0 || len(p.Lock.Pulumi) > 0 || p.Settings().From["pulumi-version"] == clientconfig.FromFlag
	opts.NoPulumi = opts.NoPulumi || !wantsPulumi
	job.next, err = p.nextLock(ctx, refs, opts)
	return err
}

// refuseOtherMoves fails if refs change the version of a manifest that is not named.
// A lock holds one version of each component, so all the manifests of a kind move together.
func (job *lockJob) refuseOtherMoves(ctx context.Context, refs []Ref) error {
	p := job.project
	moving := slices.DeleteFunc(slices.Clone(refs), func(ref Ref) bool {
		locked, ok := p.entry(ref)
		return !ok || locked.Tag == ref.Tag
	})
	if len(moving) == 0 {
		return nil
	}
	mentions, err := job.unnamed(ctx)
	if err != nil {
		return err
	}
	var others []string
	for _, mention := range mentions {
		i := slices.IndexFunc(moving, func(ref Ref) bool { return p.wouldRun(mention, ref) })
		if i >= 0 {
			locked, _ := p.entry(moving[i])
			others = append(others, fmt.Sprintf("  %s, from %s to %s", fromHere(mention.Path), locked.Tag, moving[i].Tag))
		}
	}
	if len(others) == 0 {
		return nil
	}
	return fault.Refused("%s holds one version of each kind, so this would also move:\n%s\n"+
		"To move them too, name them with -f. To leave them, %s",
		fromHere(p.LockPath), strings.Join(slices.Compact(others), "\n"), job.adviseOwnLock())
}

// stillUsed returns the locked components that refs leave out, and whose kind a manifest that is not named has.
// The kind alone counts, since that manifest may be deployed with any --source.
func (job *lockJob) stillUsed(ctx context.Context, refs []Ref) ([]Ref, error) {
	p := job.project
	leftOut := slices.DeleteFunc(slices.Clone(p.Lock.Components), func(e lockfile.Entry) bool {
		return slices.ContainsFunc(refs, func(r Ref) bool { return r.Component == e.Name && r.Source.Name == e.Source })
	})
	if len(leftOut) == 0 {
		return nil, nil
	}
	mentions, err := job.unnamed(ctx)
	if err != nil {
		return nil, err
	}
	var kept []Ref
	for _, e := range leftOut {
		i := slices.IndexFunc(mentions, func(m manifest.Mention) bool { return spelling.Fold(m.Kind) == e.Name })
		if i < 0 {
			continue
		}
		p.Noticef("Keeping the component %s, which %s uses", e.Name, fromHere(mentions[i].Path))
		kept = append(kept, Ref{Component: e.Name, Source: p.Sources().Get(e.Source), Tag: e.Tag})
	}
	return kept, nil
}

// unnamed returns the manifests whose deploys read the lock, and that the command does not name.
func (job *lockJob) unnamed(ctx context.Context) ([]manifest.Mention, error) {
	p := job.project
	// No search finds a lock of another name, so nothing shows which manifests are deployed with it.
	if filepath.Base(p.LockPath) != lockfile.FileName {
		return nil, nil
	}
	caches := []string{p.Settings().Home, clientconfig.PulumiHome()}
	mentions, err := manifest.Survey(ctx, filepath.Dir(p.LockPath), p.Sources(), caches)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(mentions, func(m manifest.Mention) bool { return !job.governsUnnamed(m.Path) }), nil
}

// wouldRun reports whether a deploy of the file would take ref's entry in the lock.
func (p *Project) wouldRun(mention manifest.Mention, ref Ref) bool {
	component, err := componentname.OfKind(mention.Kind)
	if err != nil || component != ref.Component {
		return false
	}
	src, err := p.Sources().Choose(p.Settings().Source, mention.APIVersion)
	return mention.APIVersion == "" || err == nil && src.Name == ref.Source.Name
}

func (job *lockJob) governsUnnamed(path string) bool {
	nearest, ok := lockfile.Find(filepath.Dir(path))
	if ok && !sameLock(nearest, job.project.LockPath) {
		return false
	}
	return !slices.ContainsFunc(job.manifests, func(m *manifest.Manifest) bool { return manifest.SamePlace(m.Path, path) })
}

func (job *lockJob) adviseOwnLock() string {
	shared := job.project.LockPath
	own := filepath.Join(job.manifests[0].Dir, lockfile.FileName)
	if job.manifests[0].Dir == "" || sameLock(own, shared) {
		return "put these in a folder of their own, with a copy of the lock, and run this again"
	}
	return fmt.Sprintf("give each folder a lock of its own: copy %s to %s, and run this again", fromHere(shared), own)
}

// fromHere shortens a path that is below the current folder.
func fromHere(path string) string {
	here, _ := os.Getwd()
	relative, err := filepath.Rel(here, path)
	if err != nil || !filepath.IsLocal(relative) {
		return path
	}
	return relative
}

// reportChanges names all that next moves or drops.
func (p *Project) reportChanges(next *lockfile.Lock) {
	report := func(what string, before, after []lockfile.Entry) {
		for _, old := range before {
			i := slices.IndexFunc(after, func(e lockfile.Entry) bool { return e.Name == old.Name && e.Source == old.Source })
			if i < 0 {
				p.Noticef("Dropped the %s %s, at %s of %s", what, old.Name, old.Tag, old.Source)
			} else if after[i].Tag != old.Tag {
				p.Noticef("Moved the %s %s from %s to %s, for every deploy that reads %s",
					what, old.Name, old.Tag, after[i].Tag, fromHere(p.LockPath))
			}
		}
	}
	report("component", p.Lock.Components, next.Components)
	report("plugin", p.Lock.Plugins, next.Plugins)
	report("CLI", p.Lock.Pulumi, next.Pulumi)
}
