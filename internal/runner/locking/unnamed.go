package locking

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
)

// A lock may serve manifests that the command does not name. This file keeps it from changing what they run.

// refuseOtherMoves fails if refs change the version of a manifest that is not named.
// A lock holds one version of each component, so all the manifests of a kind move together.
func (j *job) refuseOtherMoves(ctx context.Context, refs []releases.Ref) error {
	chooser := j.project.Releases
	moving := slices.DeleteFunc(slices.Clone(refs), func(ref releases.Ref) bool {
		locked, ok := chooser.Locked(ref)
		return !ok || locked.Tag == ref.Tag
	})
	if len(moving) == 0 {
		return nil
	}
	mentions, err := j.unnamed(ctx)
	if err != nil {
		return err
	}
	var others []string
	for _, mention := range mentions {
		i := slices.IndexFunc(moving, func(ref releases.Ref) bool { return j.wouldRun(mention, ref) })
		if i >= 0 {
			locked, _ := chooser.Locked(moving[i])
			move := fmt.Sprintf("  %s, from %s to %s", fromHere(mention.Path), locked.Tag, moving[i].Tag)
			others = append(others, move)
		}
	}
	if len(others) == 0 {
		return nil
	}
	return fault.Refused("%s holds one version of each kind, so this would also move:\n%s\n"+
		"To move them too, name them with -f. To leave them, %s",
		fromHere(j.path()), strings.Join(slices.Compact(others), "\n"), j.adviseOwnLock())
}

// keptUses returns the locked components that named leaves out. With prune, that is only those whose kind
// another manifest has. The kind alone counts, since that manifest may be deployed with any --source.
func (j *job) keptUses(ctx context.Context, named []releases.Ref, prune bool) ([]*use, error) {
	var leftOut []*use
	for _, e := range slices.Concat(j.project.Pins.Lock.Components, j.project.Pins.Lock.Modules) {
		if ref := j.project.Releases.RefOf(e); !slices.ContainsFunc(named, ref.SameComponent) {
			leftOut = append(leftOut, &use{ref: ref})
		}
	}
	if !prune || len(leftOut) == 0 {
		return leftOut, nil
	}
	mentions, err := j.unnamed(ctx)
	if err != nil {
		return nil, err
	}
	var kept []*use
	for _, u := range leftOut {
		ref := u.ref
		i := slices.IndexFunc(mentions, func(m manifest.Mention) bool { return spelling.Same(m.Kind, ref.Component) })
		if i >= 0 {
			const format = "Keeping the component %s, which %s uses"
			j.project.Report.Noticef(format, ref.Component, fromHere(mentions[i].Path))
			kept = append(kept, u)
		}
	}
	return kept, nil
}

// unnamed returns the manifests whose deploys read the lock, and that the command does not name.
func (j *job) unnamed(ctx context.Context) ([]manifest.Mention, error) {
	// No search finds a lock of another name, so nothing shows which manifests are deployed with it.
	if filepath.Base(j.path()) != lockfile.FileName || j.hasSurveyed {
		return j.others, nil
	}
	caches := append(engines.Homes(), j.project.Config.Home)
	mentions, err := manifest.Survey(ctx, filepath.Dir(j.path()), j.project.Sources.All(), caches)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, m := range j.manifests {
		named[placeOf(m.Path)] = true
	}
	j.others = slices.DeleteFunc(mentions, func(m manifest.Mention) bool {
		return named[placeOf(m.Path)] || !j.governs(m.Path)
	})
	j.hasSurveyed = true
	return j.others, nil
}

// placeOf is the same for two paths that are one entry of one folder. Two links to a file are two places.
func placeOf(path string) string {
	dir, _ := filepath.Abs(filepath.Dir(path)) // the current folder has been read
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return filepath.Join(dir, filepath.Base(path))
}

// wouldRun reports whether a deploy of the file would take ref's entry in the lock.
func (j *job) wouldRun(mention manifest.Mention, ref releases.Ref) bool {
	if !spelling.Same(mention.Kind, ref.Component) {
		return false
	}
	if mention.APIVersion == "" {
		return true
	}
	src, err := j.project.Sources.All().Choose(j.project.Config.Source, mention.APIVersion)
	return err == nil && src.Name == ref.Source.Name
}

func (j *job) governs(path string) bool {
	nearest, ok := lockfile.Find(filepath.Dir(path))
	return !ok || sameLock(nearest, j.path())
}

func (j *job) adviseOwnLock() string {
	own := filepath.Join(j.manifests[0].Dir, lockfile.FileName)
	if j.manifests[0].Dir == "" || sameLock(own, j.path()) {
		return "put these in a folder of their own, with a copy of the lock, and run this again"
	}
	return fmt.Sprintf("give each folder a lock of its own: copy %s to %s, and run this again", fromHere(j.path()), own)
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
