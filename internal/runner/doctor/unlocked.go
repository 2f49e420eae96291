package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// With no lock, only the settings and the home can tell which engine is used.

// showsTofu reports whether OpenTofu is named in the settings, or has been given its CLI or a provider.
func showsTofu(p *project.Project) bool {
	isOfTofu := func(f cache.File) bool {
		provider, _ := tofudist.ProviderOf(f.Name.Source())
		return f.Name.Source() == tofudist.CLISource || provider.Host == tofudist.TofuRegistry
	}
	return p.Config.TofuVersion != "" || slices.ContainsFunc(tofu.New(p).Installed(), isOfTofu)
}

// seemsOnlyTofu reports whether there is no lock, and signs of modules but not of a run of Pulumi.
func seemsOnlyTofu(p *project.Project) bool {
	p = underLock(p)
	if p.Pins.HasFile() || p.Config.PulumiVersion != "" || machine.Exists(p.Config.Path("workspaces")) {
		return false
	}
	return showsTofu(p) || machine.Exists(p.Config.TofuPath("workspaces"))
}

// ofPulumi excuses the failure of a check that only Pulumi needs, for one who seems not to use it.
func ofPulumi(run check) check {
	return func(ctx context.Context, p *project.Project) (string, error) {
		found, err := run(ctx, p)
		if err != nil && seemsOnlyTofu(p) {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			return "not needed, since only Terraform modules seem to be used here\n" + cause, nil
		}
		return found, err
	}
}
