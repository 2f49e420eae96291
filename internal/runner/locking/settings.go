package locking

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Each folder may have a planton.yaml of its own, while they share a lock. This file makes one lock of them.

// The settings that name a version.
const (
	moduleVersion = "module-version"
	pulumiVersion = "pulumi-version"
	tofuVersion   = "tofu-version"
)

const latestTag = "latest"

// demand is a version that a lock must have. A variable and the home's file only stand in where it has none.
type demand struct {
	version string
	// by is the repository's file, or the flag.
	by string
}

// demandOf is zero if the settings leave the version to the lock.
func demandOf(cfg *clientconfig.Config, key string) demand {
	version := cfg.ModuleVersion
	switch key {
	case pulumiVersion:
		version = withV(cfg.PulumiVersion)
	case tofuVersion:
		version = withV(cfg.TofuVersion)
	}
	switch {
	case version == "" || version == latestTag:
	case cfg.IsFlag(key):
		return demand{version: version, by: "--" + key}
	case cfg.IsFromRepo(key):
		return demand{version: version, by: fromHere(cfg.RepoFile)}
	}
	return demand{}
}

func withV(version string) string {
	if version == "" {
		return ""
	}
	return "v" + strings.TrimPrefix(version, "v")
}

// agree returns the one version of something that all these settings leave possible.
func (j *job) agree(what, key string, all []*clientconfig.Config) (demand, error) {
	var agreed demand
	for _, cfg := range all {
		next := demandOf(cfg, key)
		if agreed.version == "" {
			agreed = next
		}
		if next.version != "" && next.version != agreed.version {
			const format = "%s holds one version of %s, but %s names %s and %s names %s: " +
				"make them agree, or give each folder a lock of its own, with " +
				"'planton lock -f DIR --lock-file DIR/planton.lock'"
			return demand{}, fault.Invalid(format,
				fromHere(j.path()), what, agreed.by, agreed.version, next.by, next.version)
		}
	}
	return agreed, nil
}

// use is a component, and the settings of the manifests that run it. There is at least one of those.
type use struct {
	ref      releases.Ref
	settings []*clientconfig.Config
}

func (u *use) add(cfg *clientconfig.Config) {
	if !slices.Contains(u.settings, cfg) {
		u.settings = append(u.settings, cfg)
	}
}

func refsOf(uses []*use) (refs []releases.Ref) {
	for _, u := range uses {
		refs = append(refs, u.ref)
	}
	return refs
}

// addUnnamed adds the settings of the manifests that the command does not name, if the lock already serves them.
func (j *job) addUnnamed(ctx context.Context, u *use) error {
	if _, isLocked := j.project.Releases.Locked(u.ref); !isLocked {
		return nil
	}
	mentions, err := j.unnamed(ctx)
	if err != nil {
		return err
	}
	var dirs []string
	for _, mention := range mentions {
		if j.wouldRun(mention, u.ref) {
			dirs = append(dirs, filepath.Dir(mention.Path))
		}
	}
	if len(dirs)+len(u.settings) == 0 {
		dirs = []string{filepath.Dir(j.path())}
	}
	for _, dir := range dirs {
		there, err := j.project.WithSettingsOf(dir)
		if err != nil {
			return err
		}
		u.add(there.Config)
	}
	return nil
}

func ofEngine(uses []*use, engine contract.Engine) []*use {
	return slices.DeleteFunc(slices.Clone(uses), func(u *use) bool { return u.ref.Tool.Engine() != engine })
}

// withRules returns each component once for each set of plugin rules that it is run with.
func withRules(uses []*use) (refs []releases.Ref) {
	for _, u := range uses {
		for i, cfg := range u.settings {
			sameRules := func(other *clientconfig.Config) bool {
				return slices.Equal(other.RepoPlugins, cfg.RepoPlugins)
			}
			if !slices.ContainsFunc(u.settings[:i], sameRules) {
				ref := u.ref
				ref.Rules = cfg.RepoPlugins
				refs = append(refs, ref)
			}
		}
	}
	return refs
}
