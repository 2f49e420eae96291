package locking

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// isCalled reports whether a word of --only means an entry: a kind, a CLI, or the end of a provider's address.
func isCalled(name, word string) bool {
	return spelling.Same(name, word) || strings.HasSuffix(name, "/"+strings.ToLower(word))
}

// upgrades reports whether the entry of that name is to move.
func upgrades(opts pins.Options, name string) bool {
	isNamed := slices.ContainsFunc(opts.Only, func(word string) bool { return isCalled(name, word) })
	return opts.Upgrade && (len(opts.Only) == 0 || isNamed)
}

// upgrade moves components to their latest release, unless the settings of a manifest name another.
func (j *job) upgrade(ctx context.Context, uses []*use, opts pins.Options) error {
	for _, u := range uses {
		if !upgrades(opts, u.ref.Component) {
			continue
		}
		demanded, err := j.agree(u.ref.Component, moduleVersion, u.settings)
		if err != nil {
			return err
		}
		if demanded.version != "" {
			j.noteHeld(u.ref.Component, demanded)
			u.ref.Tag = demanded.version
			continue
		}
		u.ref.Tag, err = j.newest(ctx, u.ref.Source.Name, u.ref.Tool.Engine(), u.ref.Tag)
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *job) noteHeld(what string, demanded demand) {
	j.project.Report.Noticef("Holding %s at %s, which %s names", what, demanded.version, demanded.by)
}

type latestKey struct {
	source string
	engine contract.Engine
}

// newest returns a source's latest release, or the current one if that is later. It asks once for each source.
func (j *job) newest(ctx context.Context, source string, engine contract.Engine, current string) (string, error) {
	key := latestKey{source: source, engine: engine}
	if j.latest[key] == "" {
		latest, err := j.project.Fetcher.Newest(ctx, source, engine)
		if err != nil {
			return "", fmt.Errorf("find the latest release of %s (--only upgrades the rest): %w", source, err)
		}
		if !latest.Confirmed {
			j.project.Report.Noticef("The origin of %s was not asked, so there may be a later release than %s",
				source, latest.Tag)
		}
		j.latest[key] = latest.Tag
	}
	if current != "" && tagorder.Compare(current, j.latest[key]) > 0 {
		return current, nil
	}
	return j.latest[key], nil
}

// renewal picks the providers that are to move: those of the upgraded modules, and those that --only names.
func renewal(inScope []releases.Ref, opts pins.Options) func(lockfile.Entry, tofudist.Provider) bool {
	return func(module lockfile.Entry, provider tofudist.Provider) bool {
		isThis := func(ref releases.Ref) bool {
			isModule := ref.Tool.Engine() == contract.Terraform
			return isModule && ref.Component == module.Name && ref.Source.Name == module.Source
		}
		isNamed := upgrades(opts, module.Name) || upgrades(opts, provider.String())
		return isNamed && slices.ContainsFunc(inScope, isThis)
	}
}

// adviseOnly is for a kind that a later release has dropped, which would otherwise stop every upgrade.
func adviseOnly(err error, opts pins.Options) error {
	if !opts.Upgrade || !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	return fmt.Errorf("%w\nTo upgrade the rest, name them with --only", err)
}

// checkOnly fails if a word of --only means nothing that an upgrade moves in any of the locks.
func checkOnly(opts pins.Options, locks []*lockfile.Lock) error {
	var names []string
	for _, lock := range locks {
		for _, e := range slices.Concat(lock.Components, lock.Modules, lock.Providers, lock.Pulumi, lock.Tofu) {
			names = append(names, e.Name)
		}
	}
	for _, word := range opts.Only {
		if !slices.ContainsFunc(names, func(name string) bool { return isCalled(name, word) }) {
			return fault.Invalid("--only: the lock has no kind, provider or CLI called %q%s",
				word, spelling.Suggest(word, names))
		}
	}
	return nil
}
