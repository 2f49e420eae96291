package fetch

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
)

// Latest returns the tag of a source's newest full release whose Pulumi modules are complete.
func (f *Fetcher) Latest(ctx context.Context, src string) (string, error) {
	return f.LatestFor(ctx, src, contract.Pulumi)
}

// LatestFor is Latest for any engine. Terraform's modules are published first.
func (f *Fetcher) LatestFor(ctx context.Context, src string, engine contract.Engine) (string, error) {
	viaMirror := func() (string, error) { return f.Uplink.Mirror.Latest(ctx, src, engine) }
	viaOrigin := func() (string, error) {
		if tag, ok := f.Cache.ImportedLatest(src); ok {
			return tag, nil
		}
		return f.Uplink.Origins.Latest(ctx, f.Sources.Get(src), engine)
	}
	return uplink.Route(f.Uplink, viaMirror, viaOrigin)
}

// Assets lists a release. Where there is no list, it gives what the mirror or the cache holds, and says so.
func (f *Fetcher) Assets(ctx context.Context, src, tag string) (wire.Assets, error) {
	viaMirror := func() (wire.Assets, error) { return f.Uplink.Mirror.Assets(ctx, src, tag) }
	viaOrigin := func() (wire.Assets, error) { return f.assetsAtOrigin(ctx, src, tag) }
	return uplink.Route(f.Uplink, viaMirror, viaOrigin)
}

func (f *Fetcher) assetsAtOrigin(ctx context.Context, src, tag string) (wire.Assets, error) {
	held := wire.Assets{Assets: f.Cache.Assets(src, tag), HeldOnly: true}
	if _, imported := f.Cache.ImportedLatest(src); imported {
		return held, nil
	}
	listing, err := f.Uplink.Origins.List(ctx, f.Sources.Get(src), tag)
	if errors.Is(err, artifact.ErrAbsent) {
		return held, nil
	}
	return wire.Assets{Assets: listing.Names(), Unlisted: listing.Unlisted}, err
}

// Probe returns nil if a name can be had, without waiting for its bytes.
func (f *Fetcher) Probe(ctx context.Context, name artifact.Name) error {
	if f.Uplink.Mirror != nil {
		_, err := f.Uplink.Mirror.Resolve(ctx, name, true)
		if errors.Is(err, remote.ErrStreaming) {
			return nil
		}
		return err
	}
	want := origin.Want{Source: f.Sources.Get(name.Source()), Name: name, Open: f.Uplink.HTTP.Open}
	download, err := f.Uplink.Origins.Open(ctx, want)
	if err != nil {
		return err
	}
	return download.Close()
}
