package locking

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Hold is a version that a repository's file names for an entry of a lock. An upgrade takes the entry no further.
type Hold struct {
	// Kind, Source and Name are the entry's, as the lock has them.
	Kind, Source, Name string
	Version, File      string
}

// Holds returns what the settings of the manifests below a project's lock hold in it.
func Holds(ctx context.Context, p *project.Project) ([]Hold, error) {
	j := &job{project: p}
	uses, err := j.withOtherUses(ctx, nil)
	if err != nil {
		return nil, err
	}
	var holds []Hold
	add := func(kind string, e lockfile.Entry, key string, all []*clientconfig.Config) {
		for _, cfg := range all {
			want := demandOf(cfg, key)
			if want.version != "" && cfg.IsFromRepo(key) {
				holds = append(holds,
					Hold{Kind: kind, Source: e.Source, Name: e.Name, Version: want.version, File: want.by})
			}
		}
	}
	for _, u := range uses {
		kind := lockfile.KindComponent
		if u.ref.Tool.Engine() == contract.Terraform {
			kind = lockfile.KindModule
		}
		entry, _ := p.Releases.Locked(u.ref)
		add(kind, entry, moduleVersion, u.settings)
	}
	for _, c := range []cli{pulumiCLI, tofuCLI} {
		for _, entry := range c.entriesIn(p.Pins.Lock) {
			add(lockfile.KindCLI, entry, c.key, c.settingsOf(uses))
		}
	}
	return holds, nil
}

// withOtherUses returns named and the rest of the lock's components, each with the settings of all its manifests.
func (j *job) withOtherUses(ctx context.Context, named []*use) ([]*use, error) {
	kept, err := j.keptUses(ctx, refsOf(named), false)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(named, kept)
	for _, u := range all {
		if err := j.addUnnamed(ctx, u); err != nil {
			return nil, err
		}
	}
	return all, nil
}
