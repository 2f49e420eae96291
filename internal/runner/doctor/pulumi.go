package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func checkInstalled(ctx context.Context, p *project.Project) (string, error) {
	p = underLock(p)
	results := append(plugins.New(p).Diagnose(ctx), pulumicli.New(p).Diagnose(ctx)...)
	found := fmt.Sprintf("%d plugins and CLIs", len(results))
	if ofTofu := tofu.New(p).Diagnose(ctx); len(ofTofu) > 0 {
		found += fmt.Sprintf(" of Pulumi, and %d providers and CLIs of OpenTofu", len(ofTofu))
		results = append(results, ofTofu...)
	}
	return found + ", with no damage found", errors.Join(results...)
}

func checkPulumi(ctx context.Context, p *project.Project) (string, error) {
	if usesOnlyTofu(p) {
		return notNeeded, nil
	}
	if err := pulumicli.CheckOverrides(); err != nil {
		return "", err
	}
	found, toInstall, err := pulumicli.New(underLock(p)).Locate(ctx)
	if err != nil {
		const format = "put Pulumi %s or later on PATH, or let the mirror serve %s\n" +
			"If you deploy only Terraform modules, 'planton lock' or --tofu-version says so"
		return "", withFix(err, fmt.Sprintf(format, pulumicli.Oldest, pulumidist.CLISource))
	}
	if toInstall != "" {
		return toInstall + " will be installed on first use", nil
	}
	return found.Version + " at " + found.Path, nil
}

func checkBackend(ctx context.Context, p *project.Project) (string, error) {
	p = underLock(p)
	if usesOnlyTofu(p) {
		return tofu.New(p).DescribeBackend()
	}
	found, err := backend.Finder{Config: p.Config, CLI: pulumicli.New(p)}.Probe(ctx)
	// One that the settings name is OpenTofu's too, so its failure stands.
	if err != nil && p.Config.BackendURL == "" && seemsOnlyTofu(p) {
		return tofu.New(p).DescribeBackend()
	}
	return found, err
}

func checkPulumiHome(_ context.Context, p *project.Project) (string, error) {
	if usesOnlyTofu(p) {
		return notNeeded, nil
	}
	return "Pulumi keeps them in " + pulumicli.Home(), pulumicli.CheckHome()
}
