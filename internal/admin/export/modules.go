package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/moduleneeds"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// maxModule bounds a module that is read into memory. Upstream's largest is under 50 KB.
const maxModule = 256 << 20

// moduleNeeds returns all that the Terraform modules among the selected records need, or names what cannot be had.
func (e Exporter) moduleNeeds(
	ctx context.Context, s wire.Selection, selected []artifact.Record,
) ([]artifact.Record, error) {
	modules := slices.DeleteFunc(slices.Clone(selected), func(r artifact.Record) bool {
		return !moduleneeds.IsModule(r.Name)
	})
	if len(modules) == 0 {
		return nil, nil
	}
	if !s.NamesEngine(contract.Terraform) {
		e.Notice("The Terraform modules go without their providers and the CLI: " +
			"for those, pass --engine terraform or --lock")
		return nil, nil
	}
	platforms := s.ParsedPlatforms()
	if len(platforms) == 0 {
		platforms = []platform.Platform{platform.Host()}
	}
	names := moduleneeds.CLI(platforms)
	chooser := moduleneeds.NewChooser(e.providerVersions, platforms)
	var failures []error
	for _, module := range modules {
		needs, errs := e.needsOf(ctx, chooser, module)
		names = append(names, needs...)
		failures = append(failures, errs...)
	}
	slices.SortFunc(names, tagorder.CompareNames)
	var pins []lockfile.Pin
	for _, name := range slices.Compact(names) {
		pins = append(pins, lockfile.Pin{Name: name})
	}
	records, errs := e.resolve(ctx, pins)
	return records, errors.Join(slices.Concat(failures, errs)...)
}

func (e Exporter) needsOf(
	ctx context.Context, chooser *moduleneeds.Chooser, module artifact.Record,
) ([]artifact.Name, []error) {
	descriptors, err := moduleneeds.Descriptors(module.Name)
	if err != nil {
		return nil, []error{fault.Invalid("%w", err)}
	}
	content, err := e.readModule(ctx, module)
	if err != nil {
		return nil, []error{fmt.Errorf("read %s: %w", module.Name, err)}
	}
	names, failures := chooser.Providers(ctx, module, bytes.NewReader(content))
	return append(names, descriptors), failures
}

func (e Exporter) readModule(ctx context.Context, module artifact.Record) ([]byte, error) {
	if module.Content.Size > maxModule {
		return nil, fault.Refused("it is larger than %d MiB: export it with a lock", maxModule>>20)
	}
	var content bytes.Buffer
	err := e.Mirror.Stream(ctx, remote.ContentPath(module, ""), "", func(body *httpget.Body) error {
		content.Reset()
		_, err := remote.DecodeContent(&content, body, body.Header, verify.SumsOf(module))
		return err
	})
	return content.Bytes(), err
}

func (e Exporter) providerVersions(ctx context.Context, provider tofudist.Provider) ([]tofudist.Version, error) {
	list, err := e.Mirror.ProviderVersions(ctx, provider)
	if err != nil {
		return nil, err
	}
	if list.Outage != "" {
		e.Notice(fmt.Sprintf("Choosing among the versions of %s that the mirror holds: %s", provider, list.Outage))
	}
	return tofudist.VersionsOf(list.Packages(provider)), nil
}

// missingModules names the selected Terraform modules that are not among the assets. A pattern cannot be named.
func missingModules(s wire.Selection, src, tag string, assets []string) (missing []lockfile.Pin, err error) {
	if !s.NamesEngine(contract.Terraform) {
		return nil, nil
	}
	kinds := s.Components
	if len(kinds) == 0 {
		kinds = []string{"*"}
	}
	for _, kind := range kinds {
		one := wire.Selection{Components: []string{kind}, Engines: []string{string(contract.Terraform)}}
		if slices.ContainsFunc(assets, one.Matches) {
			continue
		}
		module := contract.Module{Engine: contract.Terraform, Kind: spelling.Fold(kind)}
		name, err := artifact.NewName(src, tag, module.Asset())
		if err != nil {
			const format = "the mirror holds no Terraform module %s under %s: sync it first, with --engine terraform"
			return nil, fault.Absent(format, kind, tag)
		}
		missing = append(missing, lockfile.Pin{Name: name})
	}
	return missing, nil
}
