package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/moduleneeds"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/providers"
)

// moduleNeeds returns the descriptors and providers of the Terraform modules among records, and the CLI.
// That takes a selection which names their engine: a site that syncs for Pulumi may have no way to a registry.
func (r *run) moduleNeeds(
	ctx context.Context, c *recall, selection wire.Selection, records []artifact.Record,
) []target {
	modules := slices.DeleteFunc(slices.Clone(records), func(record artifact.Record) bool {
		return !moduleneeds.IsModule(record.Name)
	})
	if len(modules) == 0 {
		return nil
	}
	if !selection.NamesEngine(contract.Terraform) {
		r.report.Note("the Terraform modules come without their providers and the CLI: " +
			"for those, sync with --engine terraform or --lock")
		return nil
	}
	chooser := moduleneeds.NewChooser(r.providerVersions, selection.ParsedPlatforms())
	var targets []target
	seen := map[artifact.Name]bool{}
	for _, record := range modules {
		if ctx.Err() != nil {
			return nil
		}
		descriptors, err := moduleneeds.Descriptors(record.Name)
		if err != nil {
			r.report.Fail(fault.Invalid("%w", err))
			continue
		}
		targets = append(targets, target{name: descriptors})
		for _, name := range r.providersOf(ctx, c, chooser, record) {
			if !seen[name] {
				seen[name] = true
				targets = append(targets, target{name: name})
			}
		}
	}
	return append(targets, cliTargets(selection)...)
}

// cliTargets takes no platforms to mean those that the CLI turns out to have.
func cliTargets(selection wire.Selection) (targets []target) {
	platforms := selection.ParsedPlatforms()
	guessed := len(platforms) == 0
	if guessed {
		platforms = platform.All()
	}
	for _, name := range moduleneeds.CLI(platforms) {
		isArchive := assetkind.Of(name).HasFiles()
		targets = append(targets, target{name: name, optional: guessed && isArchive})
	}
	return targets
}

// requirementsOf reads a module only if the last sync has not.
func (r *run) requirementsOf(ctx context.Context, c *recall, module artifact.Record) ([]tfmodule.Requirement, error) {
	if known, ok := c.last.requirementsOf(module.Content.Digest); ok {
		return known, nil
	}
	content, err := r.upkeep.Ingest.OpenContent(ctx, module)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return moduleneeds.Requirements(module, content.File)
}

func (r *run) providersOf(
	ctx context.Context, c *recall, chooser *moduleneeds.Chooser, module artifact.Record,
) []artifact.Name {
	requirements, err := r.requirementsOf(ctx, c, module)
	if err != nil {
		r.fail(ctx, err)
		return nil
	}
	c.note(func(found *synced) { found.Needs[module.Content.Digest] = needsOf(requirements) })
	names, failures := chooser.Meet(ctx, module.Name, requirements)
	for _, err := range failures {
		// As with a plugin, what the operator has ruled out is no failure.
		if errors.Is(err, artifact.ErrRefused) {
			r.report.Add("denied", 0)
			r.report.Note(err.Error())
			continue
		}
		r.report.Fail(err)
	}
	return names
}

// providerVersions fails the run if the list may lack the newest, and still gives what is held.
func (r *run) providerVersions(ctx context.Context, provider tofudist.Provider) ([]tofudist.Version, error) {
	u := r.upkeep
	lister := providers.Lister{Catalog: u.Catalog, Policy: u.Policy, Ingest: u.Ingest, Trees: u.Trees}
	list, err := lister.All(ctx, policy.Operator, provider)
	if err != nil {
		return nil, err
	}
	if list.Outage != "" {
		r.report.Fail(fault.New(fault.ErrOrigin, "look for newer versions of %s: %s", provider, list.Outage))
	}
	return tofudist.VersionsOf(list.Packages()), nil
}
