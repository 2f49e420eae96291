package fetch

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// ProviderVersions returns the versions of a provider that can be had, oldest first.
// A platform whose zip is blocked or denied is left out, and so is a version that has no other.
func (f *Fetcher) ProviderVersions(ctx context.Context, provider tofudist.Provider) ([]tofudist.Version, error) {
	viaMirror := func() ([]tofudist.Package, error) { return f.zipsAtMirror(ctx, provider) }
	viaOrigin := func() ([]tofudist.Package, error) { return f.zipsWithoutMirror(ctx, provider) }
	zips, err := uplink.Route(f.Uplink, viaMirror, viaOrigin)
	if err != nil {
		return nil, err
	}
	return tofudist.VersionsOf(zips), nil
}

func (f *Fetcher) zipsAtMirror(ctx context.Context, provider tofudist.Provider) ([]tofudist.Package, error) {
	list, err := f.Uplink.Mirror.ProviderVersions(ctx, provider)
	if err != nil {
		return nil, err
	}
	if list.Outage != "" {
		f.Report.Noticef("Choosing among the versions of %s that the mirror holds: %s", provider, list.Outage)
	}
	return list.Packages(provider), nil
}

// zipsWithoutMirror applies the blocks that bundles brought. It fails with one of them if they leave nothing.
func (f *Fetcher) zipsWithoutMirror(ctx context.Context, provider tofudist.Provider) ([]tofudist.Package, error) {
	records, err := f.providerRecords(ctx, provider)
	if err != nil {
		return nil, err
	}
	decisions := f.Cache.Decisions()
	var zips []tofudist.Package
	var refusal error
	for _, r := range records {
		if block, blocked := decisions.Block(r); blocked {
			refusal = block.BlockError()
			continue
		}
		zip, _ := tofudist.PackageOf(r.Name)
		zips = append(zips, zip)
	}
	if len(zips) == 0 {
		return nil, refusal
	}
	return zips, nil
}

// providerRecords asks the registry, unless the provider came in a bundle: such a machine may have no way out.
func (f *Fetcher) providerRecords(ctx context.Context, provider tofudist.Provider) ([]artifact.Record, error) {
	if f.Cache.Imported(provider.Source()) {
		if cached := f.cachedZips(provider); len(cached) > 0 {
			return cached, nil
		}
	}
	versions, err := f.Uplink.Origins.ProviderVersions(ctx, f.Sources.Get(provider.Source()))
	if errors.Is(err, origin.ErrNoList) {
		const format = "%s has origins of its own, which list no versions: use a mirror that holds it, or a lock"
		return nil, fault.Absent(format, provider)
	}
	if err != nil {
		return nil, err
	}
	var records []artifact.Record
	for _, zip := range provider.Packages(versions) {
		name, err := zip.Name()
		if err != nil {
			return nil, err
		}
		records = append(records, artifact.Record{Name: name})
	}
	return records, nil
}

func (f *Fetcher) cachedZips(provider tofudist.Provider) (records []artifact.Record) {
	for _, file := range f.Cache.List() {
		if zip, ok := tofudist.PackageOf(file.Name); ok && zip.Provider == provider {
			records = append(records, file.Record)
		}
	}
	return records
}
