package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// fromParent stages an asset from the parent mirror. Unless its published bytes
// are what is wanted, a component comes as a delta or as zstd.
func (in *Ingest) fromParent(ctx context.Context, name artifact.Name, fill *Fill) (s *Staged, err error) {
	r, err := in.Parent.Resolve(ctx, name, false)
	if err = cmp.Or(err, in.Limits.CheckSize(r.Original.Size)); err != nil {
		return nil, err
	}
	r.From, r.Irreplaceable = in.Parent.URL(), false
	if fill.original || !assetkind.Of(name).Reencoded() {
		err = in.Parent.Stream(ctx, source.DownloadPath(name), "", func(body *httpget.Body) (err error) {
			if body.Header.Get(wire.HeaderRecompressed) == "" {
				s, err = in.receive(name, &origin.Download{Body: body, From: r.From, Digest: r.Original.Digest, Private: r.Private}, artifact.Digest{}, fill)
			}
			return err
		})
		if s != nil {
			s.Record.Verified = r.Verified // matching the parent's record proves no more than that record does
		}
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
	bases := deltabase.Rank(r.Name, r.Content.Size, held)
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

// ErrOldParent is FollowParent's error for a parent that cannot answer it.
var ErrOldParent = errors.New("the parent is too old to say what it has approved: upgrade it")

// FollowParent fetches the bytes that the parent's operator has approved, for names that are held here with others.
// They are held aside until they are approved here too.
func (in *Ingest) FollowParent(ctx context.Context) error {
	if in.Parent == nil || in.Offline {
		return nil
	}
	approved, err := remote.Get[wire.Records](ctx, in.Parent, "/v1/approved")
	if errors.Is(err, artifact.ErrAbsent) {
		return ErrOldParent
	}
	errs := []error{FromOrigin(err)}
	for _, r := range approved.Records {
		if !in.Catalog.Indexed(r.Name) {
			continue
		}
		records, err := in.Catalog.Records(ctx, r.Name)
		if err == nil && !slices.ContainsFunc(records, func(held artifact.Record) bool { return held.Content == r.Content }) {
			_, err = in.Refetch(ctx, r.Name, artifact.Digest{})
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
