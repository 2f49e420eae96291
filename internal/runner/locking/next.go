package locking

import (
	"cmp"
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// nextLock pins the job's components and all that they need, beside what the lock has.
func (j *job) nextLock(ctx context.Context, opts pins.Options) (*lockfile.Lock, error) {
	p, before := j.project, j.project.Pins.Lock
	named, err := j.namedUses(ctx, opts)
	if err != nil {
		return nil, err
	}
	kept, err := j.keptUses(ctx, refsOf(named), opts.Prune)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(named, kept)
	for _, u := range all {
		if err := j.addUnnamed(ctx, u); err != nil {
			return nil, err
		}
	}
	inScope := named
	if len(j.manifests) == 0 {
		inScope = kept
	}
	if err := j.upgrade(ctx, inScope, opts); err != nil {
		return nil, err
	}
	if err := j.refuseOtherMoves(ctx, refsOf(named)); err != nil {
		return nil, err
	}

	wantsCLI := func(c cli) bool {
		// A lock that was written without a CLI does not gain one because a plugin or a platform is added.
		stays := c.lockedIn(before) != "" && (!opts.Prune || len(ofEngine(kept, c.tool.Engine())) > 0)
		return stays || slices.ContainsFunc(refsOf(named), c.runs) || p.Config.IsFlag(c.key)
	}
	opts.NoCLI = opts.NoCLI || !wantsCLI(pulumiCLI)
	opts.NoTofu = opts.NoTofu || !wantsCLI(tofuCLI)
	cfg, err := j.withCLIVersions(ctx, all, opts)
	if err != nil {
		return nil, err
	}

	draft := pins.NewDraft(before, opts, p.Fetcher.Describe)
	draft.Renews = renewal(refsOf(inScope), opts)
	if j.pinsDownloads(opts) {
		if err := draft.NeedNewestFormat("downloads"); err != nil {
			return nil, err
		}
	}
	tools := engines.Of(p.With(cfg).Under(pins.None(false)))
	// Terraform's go first, since they may move the lock to a format that says more of every file.
	for _, engine := range []contract.Engine{contract.Terraform, contract.Pulumi} {
		if err := tools[engine].Pin(ctx, draft, withRules(ofEngine(all, engine))); err != nil {
			return nil, adviseOnly(err, opts)
		}
	}
	if !j.pinsDownloads(opts) {
		return draft.Next, nil
	}
	return draft.Next, j.pinDownloads(ctx, draft.Next, opts)
}

// namedUses returns each component of the job's manifests, once for each tool.
func (j *job) namedUses(ctx context.Context, opts pins.Options) ([]*use, error) {
	var uses []*use
	for _, m := range j.manifests {
		there, err := j.project.WithSettingsOf(m.Dir)
		if err != nil {
			return nil, err
		}
		ref, err := j.choose(ctx, m, there.Config, opts)
		if err != nil {
			return nil, err
		}
		isSame := func(u *use) bool {
			return ref.SameComponent(u.ref) && (ref.Tool.Engine() == contract.Pulumi || ref.Tool == u.ref.Tool)
		}
		if !slices.ContainsFunc(uses, isSame) {
			uses = append(uses, &use{ref: ref})
		}
		// tofu and terraform share an entry, and so its version.
		for _, u := range uses {
			if ref.SameComponent(u.ref) {
				u.add(there.Config)
			}
		}
	}
	for _, u := range uses {
		first := uses[slices.IndexFunc(uses, func(other *use) bool { return other.ref.SameComponent(u.ref) })]
		demanded, err := j.agree(u.ref.Component, moduleVersion, first.settings)
		if err != nil {
			return nil, err
		}
		u.ref.Tag = cmp.Or(demanded.version, first.ref.Tag)
		u.settings = slices.Clone(first.settings)
	}
	return uses, nil
}

// choose is a deploy's choice, except that the repository's version beats the lock's.
func (j *job) choose(
	ctx context.Context, m *manifest.Manifest, cfg *clientconfig.Config, opts pins.Options,
) (releases.Ref, error) {
	if demandOf(cfg, moduleVersion).version != "" {
		cfg = cfg.AsFlag(moduleVersion)
	} else if opts.Upgrade && cfg.ModuleVersion == "" {
		cfg = cfg.Clone()
		cfg.ModuleVersion = latestTag
	}
	p := j.project.With(cfg)
	if err := p.Releases.CheckKind(m.Kind, m.APIVersion); err != nil {
		return releases.Ref{}, err
	}
	ref, err := engines.Choose(ctx, p, m, engines.Wish{Tool: opts.Tool})
	if err != nil {
		return ref, err
	}
	return ref, p.Releases.RequireVersion(ref)
}
