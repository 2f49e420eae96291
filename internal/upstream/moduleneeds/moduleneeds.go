// Package moduleneeds names all that a run of a published Terraform module takes beside the module, as planton
// would choose it with no lock: its descriptors, its providers and the OpenTofu CLI.
package moduleneeds

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// IsModule reports whether a name is that of a Terraform module.
func IsModule(name artifact.Name) bool {
	module, ok := contract.ParseModule(name.Asset())
	return ok && module.Engine == contract.Terraform
}

// Descriptors returns the name of a module's schema.
func Descriptors(module artifact.Name) (artifact.Name, error) {
	parsed, _ := contract.ParseModule(module.Asset())
	return artifact.NewName(module.Source(), module.Tag(), contract.DescriptorsAsset(parsed.Kind))
}

// CLI returns the names of the usual OpenTofu CLI for some platforms, and of its checksums.
func CLI(platforms []platform.Platform) (names []artifact.Name) {
	for _, on := range platforms {
		archive, checksums, _ := tofudist.CLINames(tofudist.UsualCLI, on) // the version is valid
		if len(names) == 0 {
			names = append(names, checksums)
		}
		names = append(names, archive)
	}
	return names
}

// Lister returns the versions of a provider that can be had.
type Lister func(context.Context, tofudist.Provider) ([]tofudist.Version, error)

// Chooser chooses providers for one module after another, and lists each provider once.
type Chooser struct {
	list      Lister
	platforms []platform.Platform
	listed    map[tofudist.Provider]listing
}

type listing struct {
	versions []tofudist.Version
	err      error
}

// NewChooser takes no platforms to mean each that planton runs on and a provider is published for.
func NewChooser(list Lister, platforms []platform.Platform) *Chooser {
	return &Chooser{list: list, platforms: platforms, listed: map[tofudist.Provider]listing{}}
}

// Providers returns the zips that a module needs, and an error for each provider that cannot be chosen.
func (c *Chooser) Providers(
	ctx context.Context, module artifact.Record, content io.ReaderAt,
) ([]artifact.Name, []error) {
	requirements, err := Requirements(module, content)
	if err != nil {
		return nil, []error{err}
	}
	return c.Meet(ctx, module.Name, requirements)
}

// Meet is Providers for a module that has been read.
func (c *Chooser) Meet(
	ctx context.Context, module artifact.Name, requirements []tfmodule.Requirement,
) ([]artifact.Name, []error) {
	var names []artifact.Name
	var failures []error
	for _, requirement := range requirements {
		zips, err := c.choose(ctx, requirement)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s needs %s: %w", module, requirement.Provider, err))
		}
		names = append(names, zips...)
	}
	return names, failures
}

// Requirements returns the providers that a module asks for.
func Requirements(module artifact.Record, content io.ReaderAt) ([]tfmodule.Requirement, error) {
	files, err := zip.NewReader(content, module.Content.Size)
	if err != nil {
		return nil, fault.Corrupt("find the providers of %s: it is not a sound zip: %w", module.Name, err)
	}
	parsed, err := tfmodule.Read(files, ".", tofudist.TofuRegistry)
	if err != nil {
		return nil, fmt.Errorf("find the providers of %s: %w", module.Name, err)
	}
	return parsed.Providers, nil
}

func (c *Chooser) choose(ctx context.Context, requirement tfmodule.Requirement) ([]artifact.Name, error) {
	offered, err := c.versions(ctx, requirement.Provider)
	if err != nil {
		return nil, err
	}
	version, err := requirement.Choose(offered, c.platforms...)
	if err != nil {
		return nil, err
	}
	var names []artifact.Name
	for _, zip := range requirement.Provider.Packages(offered) {
		if zip.Version != version || !c.wants(zip.Platform) {
			continue
		}
		name, err := zip.Name()
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func (c *Chooser) versions(ctx context.Context, provider tofudist.Provider) ([]tofudist.Version, error) {
	known, ok := c.listed[provider]
	if !ok {
		known.versions, known.err = c.list(ctx, provider)
		c.listed[provider] = known
	}
	return known.versions, known.err
}

func (c *Chooser) wants(on platform.Platform) bool {
	if len(c.platforms) > 0 {
		return slices.Contains(c.platforms, on)
	}
	return slices.Contains(platform.All(), on)
}
