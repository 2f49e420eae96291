package ingest

import (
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
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// fromParent stages an asset from the parent mirror. Unless its published bytes
// are what is wanted, a component comes as a delta or as zstd.
func (in *Ingest) fromParent(ctx context.Context, parent supply.Mirror, fill *Fill) (*Staged, error) {
	r, err := parent.Record(ctx, fill.order.name)
	if err != nil {
		return nil, err
	}
	if err := in.limits.CheckSize(r.Original.Size); err != nil {
		return nil, err
	}
	if fill.order.original || !assetkind.Of(r.Name).Reencoded() {
		staged, err := in.asOriginal(ctx, parent, r, fill)
		if !errors.Is(err, supply.ErrNoOriginal) {
			return staged, err
		}
	}
	if staged, ok := in.asDelta(ctx, parent, r); ok {
		return staged, nil
	}
	return in.asContent(ctx, parent, r)
}

func (in *Ingest) asOriginal(
	ctx context.Context, parent supply.Mirror, r artifact.Record, fill *Fill,
) (*Staged, error) {
	var staged *Staged
	err := parent.Original(ctx, r, func(d *origin.Download) (err error) {
		staged, err = in.receive(ctx, fill, d, artifact.Digest{})
		return err
	})
	if err != nil {
		return nil, err
	}
	staged.Record.Verified = r.Verified // matching the parent's record proves no more than that record does
	return staged, nil
}

// asDelta reports false if the parent has no delta from anything held here. Any trouble only means a whole download.
func (in *Ingest) asDelta(ctx context.Context, parent supply.Mirror, r artifact.Record) (*Staged, bool) {
	bases := in.basesFor(ctx, r)
	if len(bases) == 0 {
		return nil, false
	}
	data, base, err := parent.Delta(ctx, r, bases)
	if err != nil || data == nil {
		return nil, false
	}
	in.metrics.OriginBytes.Add(int64(len(data)))
	from, err := in.blobs.OpenContent(ctx, base.Content)
	if err != nil {
		return nil, false
	}
	defer from.Close()
	staged, err := in.StageContent(ctx, r, func(w io.Writer) error {
		return delta.ApplyFile(w, from.File, data, r.Content)
	})
	return staged, err == nil
}

// basesFor returns what is held here that a delta to r could start from, the likeliest first.
func (in *Ingest) basesFor(ctx context.Context, r artifact.Record) []artifact.Record {
	before, after := in.neighbours(ctx, r.Name)
	held := slices.Concat(before, after)
	release := index.Page{Source: r.Name.Source(), Tag: r.Name.Tag(), Limit: 200}
	siblings, _ := in.catalog.List(release) // they are only candidates
	for _, records := range siblings {
		held = append(held, in.catalog.Winner(records))
	}
	return deltabase.Rank(r.Name, r.Content.Size, held)
}

func (in *Ingest) asContent(ctx context.Context, parent supply.Mirror, r artifact.Record) (*Staged, error) {
	var staged *Staged
	err := parent.Content(ctx, r, func(body *httpget.Body) (err error) {
		staged, err = in.StageContent(ctx, r, func(w io.Writer) error {
			return remote.DecodeContent(w, body, body.Header, r.Content)
		})
		in.metrics.OriginBytes.Add(body.Offset)
		return err
	})
	return staged, err
}

// FollowParent fetches the bytes that the parent's operator has approved, for names that are held here with others.
// They are held aside until they are approved here too. One name's failure stops no other.
func (in *Ingest) FollowParent(ctx context.Context) error {
	approved, err := in.supply.Approved(ctx)
	if err != nil {
		return FromOrigin(err)
	}
	var errs []error
	for _, r := range approved {
		errs = append(errs, in.fetchApproved(ctx, r))
	}
	return errors.Join(errs...)
}

func (in *Ingest) fetchApproved(ctx context.Context, r artifact.Record) error {
	if !in.catalog.Indexed(r.Name) {
		return nil
	}
	records, err := in.catalog.Records(ctx, r.Name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(records, func(held artifact.Record) bool { return held.Content == r.Content }) {
		return nil
	}
	_, err = in.Refetch(ctx, r.Name, artifact.Digest{})
	return err
}
