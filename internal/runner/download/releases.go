package download

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
)

// Latest returns the tag of a source's newest full release whose Pulumi modules are complete.
func (d *Downloader) Latest(ctx context.Context, src string) (string, error) {
	if d.mirror != nil {
		if tag, err := d.mirror.Latest(ctx, src, contract.Pulumi); !d.goesRound(err) {
			return tag, err
		}
	}
	if tag, ok := d.importedLatest(src); ok {
		return tag, nil
	}
	return d.origins.Latest(ctx, d.Sources().Get(src), contract.Pulumi)
}

// Assets lists a release. Where there is no list, it gives what the mirror or the cache holds, and says so.
func (d *Downloader) Assets(ctx context.Context, src, tag string) (wire.Assets, error) {
	if d.mirror != nil {
		if listed, err := d.mirror.Assets(ctx, src, tag); !d.goesRound(err) {
			return listed, err
		}
	}
	held := wire.Assets{Assets: d.CachedAssets(src, tag), HeldOnly: true}
	if _, imported := d.importedLatest(src); imported {
		return held, nil
	}
	listing, err := d.origins.List(ctx, d.Sources().Get(src), tag)
	if errors.Is(err, artifact.ErrAbsent) {
		return held, nil
	}
	return wire.Assets{Assets: listing.Names(), Unlisted: listing.Unlisted}, err
}

// CachedAssets returns the assets of a release that are in the cache.
func (d *Downloader) CachedAssets(src, tag string) (assets []string) {
	for _, f := range d.Cached() {
		if f.Name.Source() == src && f.Name.Tag() == tag {
			assets = append(assets, f.Name.Asset())
		}
	}
	return assets
}

// Probe returns nil if a name can be had, without waiting for its bytes.
func (d *Downloader) Probe(ctx context.Context, name artifact.Name) error {
	if d.mirror != nil {
		_, err := d.mirror.Resolve(ctx, name, true)
		if errors.Is(err, remote.ErrStreaming) {
			return nil
		}
		return err
	}
	download, err := d.origins.Open(ctx, origin.Want{Source: d.Sources().Get(name.Source()), Name: name, Open: d.http.Open})
	if err != nil {
		return err
	}
	return download.Close()
}
