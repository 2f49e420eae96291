package locking

import (
	"cmp"
	"context"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// cli is a tool that a lock can pin. Terraform's own is never downloaded.
type cli struct {
	tool        contract.Tool
	key, source string
	// without is the lock command's flag that leaves it out.
	without string
}

var (
	pulumiCLI = cli{tool: contract.PulumiTool, key: pulumiVersion, source: pulumidist.CLISource, without: "--no-pulumi"}
	tofuCLI   = cli{tool: contract.TofuTool, key: tofuVersion, source: tofudist.CLISource, without: "--no-tofu"}
)

func (c cli) runs(ref releases.Ref) bool { return cmp.Or(ref.Tool, contract.PulumiTool) == c.tool }

func (c cli) isLeftOut(opts pins.Options) bool {
	if c == tofuCLI {
		return opts.NoTofu
	}
	return opts.NoCLI
}

func (c cli) entriesIn(lock *lockfile.Lock) []lockfile.Entry {
	if c == tofuCLI {
		return lock.Tofu
	}
	return lock.Pulumi
}

// settingsOf returns the settings that have a say in its version.
func (c cli) settingsOf(uses []*use) (all []*clientconfig.Config) {
	for _, u := range ofEngine(uses, c.tool.Engine()) {
		all = append(all, u.settings...)
	}
	return all
}

// lockedIn returns the version that a lock has, if any.
func (c cli) lockedIn(lock *lockfile.Lock) string {
	entries := c.entriesIn(lock)
	if len(entries) == 0 {
		return ""
	}
	return entries[0].Tag
}

// withCLIVersions returns settings that make the engines move each CLI that is to move.
func (j *job) withCLIVersions(ctx context.Context, uses []*use, opts pins.Options) (*clientconfig.Config, error) {
	cfg := j.project.Config
	for _, c := range []cli{pulumiCLI, tofuCLI} {
		if c.isLeftOut(opts) {
			continue
		}
		version, err := j.cliVersion(ctx, c, uses, opts)
		if err != nil {
			return nil, err
		}
		if version == "" {
			continue
		}
		cfg = cfg.AsFlag(c.key)
		if c == tofuCLI {
			cfg.TofuVersion = version
		} else {
			cfg.PulumiVersion = version
		}
	}
	return cfg, nil
}

// cliVersion is empty if that is left to the engine.
func (j *job) cliVersion(ctx context.Context, c cli, uses []*use, opts pins.Options) (string, error) {
	all := append([]*clientconfig.Config{j.project.Config}, c.settingsOf(uses)...)
	what := "the CLI " + string(c.tool)
	demanded, err := j.agree(what, c.key, all)
	if err != nil || !upgrades(opts, string(c.tool)) {
		return demanded.version, err
	}
	if demanded.version != "" {
		j.noteHeld(what, demanded)
		return demanded.version, nil
	}
	return j.newest(ctx, c.source, contract.Pulumi, c.lockedIn(j.project.Pins.Lock))
}
