package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func checkInstalled(ctx context.Context, p *project.Project) (string, error) {
	p = underLock(p)
	results := append(plugins.New(p).Diagnose(ctx), pulumicli.New(p).Diagnose(ctx)...)
	return fmt.Sprintf("%d plugins and CLIs, with no damage found", len(results)), errors.Join(results...)
}

func checkPulumi(ctx context.Context, p *project.Project) (string, error) {
	if err := pulumicli.CheckOverrides(); err != nil {
		return "", err
	}
	found, toInstall, err := pulumicli.New(underLock(p)).Locate(ctx)
	if err != nil {
		const format = "put Pulumi %s or later on PATH, or let the mirror serve %s"
		return "", withFix(err, fmt.Sprintf(format, pulumicli.Oldest, pulumidist.CLISource))
	}
	if toInstall != "" {
		return toInstall + " will be installed on first use", nil
	}
	return found.Version + " at " + found.Path, nil
}

func checkBackend(ctx context.Context, p *project.Project) (string, error) {
	return backend.Finder{Config: p.Config, CLI: pulumicli.New(underLock(p))}.Probe(ctx)
}

func checkPulumiHome(context.Context, *project.Project) (string, error) {
	return "Pulumi keeps them in " + pulumicli.Home(), pulumicli.CheckHome()
}
