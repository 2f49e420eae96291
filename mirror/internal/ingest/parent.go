package ingest

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/delta"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/origin"
	"github.com/planton-mirror/planton-mirror/internal/remote"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/wire"
)

// fromParent stages an asset from the parent mirror. Unless its published bytes
// are what is wanted, a component comes as a delta or as zstd.
func (in *Ingest) fromParent(ctx context.Context, name artifact.Name, fill *Fill) (s *Staged, err error) {
	r, err := in.Parent.Resolve(ctx, name, false)
	if err = cmp.Or(err, in.Limits.CheckSize(r.Original.Size)); err != nil {
		return nil, err
	}
	r.From, r.Irreplaceable = in.Parent.URL(), false
	if fill.original || !name.Compressed() {
		err = in.Parent.Stream(ctx, source.DownloadPath(name), "", func(body *httpget.Body) (err error) {
			if body.Header.Get(wire.HeaderRecompressed) == "" {
				s, err = in.receive(name, &origin.Download{Body: body, From: r.From, Digest: r.Original.Digest, Private: r.Private}, artifact.Digest{}, fill)
			}
			return err
		})
		if s != nil || err != nil {
			return s, err
		}
	}
	if s, err := in.byDelta(ctx, r); s != nil && err == nil {
		return s, nil
	}
	err = in.Parent.Stream(ctx, remote.ContentPath(r, ""), "zstd, gzip", func(body *httpget.Body) (err error) {
		s, err = in.StageContent(ctx, r, func(w io.Writer) error { return remote.DecodeContent(w, body, body.Header, r.Content) })
		in.Metrics.OriginBytes.Add(body.Offset)
		return err
	})
	return s, err
}

// byDelta returns nil if the parent has no delta from anything held here.
func (in *Ingest) byDelta(ctx context.Context, r artifact.Record) (*Staged, error) {
	before, after := in.Neighbours(ctx, r.Name)
	held := append(before, after...)
	siblings, _ := in.Catalog.List(index.Page{Source: r.Name.Source(), Tag: r.Name.Tag(), Limit: 200}) // they are only candidates
	for _, records := range siblings {
		held = append(held, in.Catalog.Winner(records))
	}
	bases := source.RankBases(r.Name, r.Content.Size, held)
	if len(bases) == 0 {
		return nil, nil
	}
	data, base, err := in.Parent.Delta(ctx, r, bases, false)
	if err != nil || data == nil {
		return nil, err
	}
	in.Metrics.OriginBytes.Add(int64(len(data)))
	from, err := in.Blobs.OpenContent(ctx, base.Content)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	return in.StageContent(ctx, r, func(w io.Writer) error { return delta.ApplyFile(w, from.File, data, r.Content) })
}

// Listing returns the assets that the origin has in a release. It is absent if the origin keeps no list.
func (in *Ingest) Listing(ctx context.Context, src source.Source, tag string) (assets []origin.Asset, err error) {
	switch {
	case in.Offline:
		return nil, fault.New(fault.ErrOffline, "the mirror is offline")
	case in.Parent != nil:
		listed, err := remote.Get[wire.Assets](ctx, in.Parent, "/v1/assets/"+src.Name+"/"+source.Escape(tag))
		for _, name := range listed.Assets {
			assets = append(assets, origin.Asset{Name: name})
		}
		return assets, err
	case slices.Contains(src.Places(), source.GitHub):
		return in.Origins.Assets(ctx, src, tag)
	}
	return nil, fault.Absent("%s has no list of assets", src.Name)
}
