// Package engines is the list of the engines that planton has. Nothing else above them names one.
package engines

import (
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/programs"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Of returns a project's engines, by the name that manifests and releases know them by.
func Of(p *project.Project) map[contract.Engine]engine.Engine {
	return map[contract.Engine]engine.Engine{
		contract.Pulumi:    pulumi.New(p),
		contract.Terraform: tofu.New(p),
	}
}

// Schemas returns the finder that all engines share. A kind's Pulumi binary holds its descriptors, whatever deploys it.
func Schemas(p *project.Project) *schemas.Finder {
	return &schemas.Finder{
		Published: p.Releases,
		Binaries:  programs.New(p),
		Releases:  p.Releases,
		Dir:       p.Config.Path("schemas"),
	}
}

// Homes returns the folders in which the engines' tools keep their own files. No manifest is looked for there.
func Homes() []string { return []string{pulumicli.Home()} }
