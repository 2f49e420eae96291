package locking

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
)

// No command mends a lock whose folders name different versions. This file advises a lock for each.

func (in *inspection) noteUse(ref releases.Ref, cfg *clientconfig.Config) {
	i := slices.IndexFunc(in.uses, func(u *use) bool { return u.ref.SameComponent(ref) })
	if i < 0 {
		in.uses = append(in.uses, &use{ref: ref, settings: []*clientconfig.Config{cfg}})
		return
	}
	in.uses[i].add(cfg)
}

// filesAtOdds returns the repository's files that name different versions of a kind or a CLI.
func (in *inspection) filesAtOdds(ctx context.Context) (files []string) {
	all, err := in.job.withOtherUses(ctx, in.uses)
	if err != nil {
		all = in.uses // the gaps matter more, and the lock command reports it
	}
	compare := func(key string, settings []*clientconfig.Config) {
		if _, err := in.job.agree("", key, settings); err == nil {
			return
		}
		for _, cfg := range settings {
			if cfg.IsFromRepo(key) {
				files = append(files, cfg.RepoFile)
			}
		}
	}
	for _, u := range in.uses {
		compare(moduleVersion, u.settings)
	}
	var ofNewKinds []*clientconfig.Config // whose engines are not known
	for _, settings := range in.newKinds {
		compare(moduleVersion, settings)
		ofNewKinds = append(ofNewKinds, settings...)
	}
	for _, c := range []cli{pulumiCLI, tofuCLI} {
		if !c.isLeftOut(in.opts) {
			compare(c.key, slices.Concat(c.settingsOf(all), ofNewKinds))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// adviseOwnLocks starts each folder from a copy of the lock, which keeps its platforms and digests.
func (in *inspection) adviseOwnLocks(files []string) string {
	shared, _ := filepath.Abs(in.job.path()) // the current folder has been read
	var names, steps []string
	for _, file := range files {
		names = append(names, fromHere(file))
		dir := filepath.Dir(file)
		own := fromHere(filepath.Join(dir, lockfile.FileName))
		below, err := filepath.Rel(dir, shared)
		holdsShared := err == nil && filepath.IsLocal(below)
		switch {
		case holdsShared || machine.Exists(own):
		case machine.Exists(shared):
			steps = append(steps, "cp "+pins.ShellWord(fromHere(shared))+" "+pins.ShellWord(own))
		default:
			steps = append(steps, in.command([]string{fromHere(dir)}, own))
		}
	}
	steps = append(steps, in.command(in.locations, ""))
	return "A lock holds one version of each kind and CLI, and " + strings.Join(names, " and ") + " differ.\n" +
		"To mend it, make them agree, or give each folder a lock of its own:\n  " + strings.Join(steps, "\n  ")
}
