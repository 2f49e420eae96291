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
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// fromParent stages an asset from the parent mirror. Unless its published bytes
// are what is wanted, a component comes as a delta or compressed, and an archive may come as its files.
func (in *Ingest) fromParent(ctx context.Context, parent supply.Mirror, fill *Fill) (*Staged, error) {
	if fill.order.ahead {
		ctx = remote.ForUpkeep(ctx)
	} else {
		ctx = remote.OneDownload(ctx, fill.order.name)
	}
	r, err := parent.Record(ctx, fill.order.name)
	if err != nil {
		return nil, err
	}
	if err := in.limits.CheckSize(r.Original.Size); err != nil {
		return nil, err
	}
	if fill.order.form == Files && assetkind.Of(r.Name).HasFiles() {
		if staged, ok := in.asFiles(ctx, parent, r); ok {
			return staged, nil
		}
	}
	if fill.order.form == Original || !assetkind.Of(r.Name).Reencoded() {
		staged, err := in.asOriginal(ctx, parent, r, fill)
		if !errors.Is(err, supply.ErrNoOriginal) {
			return staged, err
		}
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

// asContent stages content without its original. Any trouble with a delta only means a whole download.
func (in *Ingest) asContent(ctx context.Context, parent supply.Mirror, r artifact.Record) (*Staged, error) {
	var staged *Staged
	stage := func(write func(io.Writer) error) (err error) {
		staged, err = in.StageContent(ctx, r, write)
		return err
	}
	item := wire.Item{Record: r}
	if in.deltaFromParent(ctx, parent, item, wire.ItemsOf(in.basesFor(ctx, r)), stage) == nil {
		return staged, nil
	}
	err := in.wholeFromParent(ctx, parent, item, stage)
	return staged, err
}

// keeper verifies and keeps what write writes. It is called anew for each try.
type keeper func(write func(io.Writer) error) error

func (in *Ingest) deltaFromParent(
	ctx context.Context, parent supply.Mirror, item wire.Item, bases []wire.Item, keep keeper,
) error {
	return parent.Delta(ctx, item, bases, func(base wire.Item, body io.Reader) error {
		return keep(func(w io.Writer) error {
			return in.Rebuild(ctx, w, item.Blob().Size, base, metered{body, in.metrics})
		})
	})
}

func (in *Ingest) wholeFromParent(ctx context.Context, parent supply.Mirror, item wire.Item, keep keeper) error {
	return parent.Content(ctx, item, func(body *httpget.Body) error {
		return keep(func(w io.Writer) error {
			_, err := remote.DecodeContent(w, metered{body, in.metrics}, body.Header, item.Sums().WithoutBlake3())
			return err
		})
	})
}

// metered counts what is read as bytes from an origin.
type metered struct {
	r       io.Reader
	metrics *metrics.Metrics
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.metrics.OriginBytes.Add(int64(n))
	return n, err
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
