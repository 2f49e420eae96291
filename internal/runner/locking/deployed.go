package locking

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/downloads"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
)

// A kind is the same in a base and in its overlays, and a download is not. This file finds what is really deployed.

// toSurvey returns the named manifests. With none named, a command that may move a download takes all of the lock's.
func (j *job) toSurvey(ctx context.Context, opts pins.Options) ([]*manifest.Manifest, error) {
	if len(j.manifests) > 0 {
		return j.asDeployed(ctx, j.manifests, j.locations)
	}
	if !opts.Downloads && !opts.Upgrade && !opts.Update {
		return nil, nil
	}
	root := []string{fromHere(filepath.Dir(j.path()))}
	below, err := findManifests(ctx, j.project, root)
	if err != nil {
		return nil, fmt.Errorf("the downloads in %s come from its manifests: %w", fromHere(j.path()), err)
	}
	below = slices.DeleteFunc(below, func(m *manifest.Manifest) bool {
		return !sameLock(lockFor(j.project, m.Dir), j.path()) || !j.hasKind(m)
	})
	return j.asDeployed(ctx, below, root)
}

// asDeployed leaves out the files of kustomize that a search has found, and adds the overlays that the lock knows.
func (j *job) asDeployed(
	ctx context.Context, found []*manifest.Manifest, locations []string,
) ([]*manifest.Manifest, error) {
	isNamed := func(path string) bool {
		return slices.ContainsFunc(locations, func(l string) bool { return child.Absolute(l) == child.Absolute(path) })
	}
	var deployed []*manifest.Manifest
	var base string
	for _, m := range found {
		if m.Path != "" && manifest.IsOverlay(m.Dir) && !isNamed(m.Path) {
			base = m.Dir
			continue
		}
		deployed = append(deployed, m)
	}
	overlays := j.overlaysBelow(locations)
	if base != "" && len(overlays) == 0 && !slices.ContainsFunc(locations, manifest.IsOverlay) {
		const format = "%s is for kustomize: to have its downloads pinned, name each overlay's folder with -f"
		j.project.Report.Noticef(format, fromHere(base))
	}
	overlays = slices.DeleteFunc(overlays, isNamed)
	if len(overlays) == 0 {
		return deployed, nil
	}
	built, err := findManifests(ctx, j.project, overlays)
	return append(deployed, built...), err
}

func (j *job) overlaysBelow(locations []string) (overlays []string) {
	for _, e := range j.project.Pins.Lock.Downloads {
		for _, user := range e.For {
			resource := downloads.ParseResource(user, j.path())
			dir := child.Absolute(resource.Path())
			holds := func(location string) bool {
				relative, err := filepath.Rel(child.Absolute(location), dir)
				return err == nil && filepath.IsLocal(relative)
			}
			if resource.File != "" && manifest.IsOverlay(dir) && slices.ContainsFunc(locations, holds) {
				overlays = append(overlays, fromHere(dir))
			}
		}
	}
	slices.Sort(overlays)
	return slices.Compact(overlays)
}
