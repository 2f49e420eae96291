package ingest

import (
	"context"
	"errors"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// maxRestarts is how often a download may begin again because the asset changed under it.
const maxRestarts = 2

// obtain stages a fill's asset. What is derived says nothing of the origin's health: the fill of its input does.
func (in *Ingest) obtain(ctx context.Context, src source.Source, fill *Fill) (*Staged, error) {
	if isDerived(fill.order.name) {
		return in.stageDescriptors(ctx, src, fill)
	}
	staged, err := in.download(ctx, src, fill)
	if err == nil && staged.stored != nil && !fill.order.listed.IsZero() {
		return staged, nil // a twin, for which nobody was asked
	}
	fill.askedOrigin = true
	return staged, in.noteOutcome(ctx, in.supply.about(src, fill.order.name.String()), err)
}

// download stages a fill's asset from its source's supplier.
func (in *Ingest) download(ctx context.Context, src source.Source, fill *Fill) (*Staged, error) {
	from := in.supply.unwatched(src)
	for range maxRestarts {
		staged, err := in.downloadOnce(ctx, from, fill)
		if !errors.Is(err, httpget.ErrChanged) {
			return staged, err
		}
	}
	return in.downloadOnce(ctx, from, fill)
}

func (in *Ingest) downloadOnce(ctx context.Context, from origin.Origin, fill *Fill) (*Staged, error) {
	if parent, ok := from.(supply.Mirror); ok {
		return in.fromParent(ctx, parent, fill)
	}
	o := fill.order
	if download.IsName(o.name) {
		return in.fromAddress(ctx, o)
	}
	var twin *Staged
	findTwin := func(original artifact.Digest) bool {
		if o.again {
			return false // it is the bytes themselves that are wanted
		}
		twin = in.stageTwin(ctx, o.name, original)
		return twin != nil
	}
	if !o.listed.IsZero() && findTwin(o.listed) {
		return twin, nil
	}
	d, err := from.Open(ctx, origin.Want{Name: o.name, Holds: findTwin})
	if err != nil {
		return nil, err
	}
	if twin != nil {
		twin.Record.From = d.From
		return twin, nil
	}
	defer d.Close()
	return in.receive(ctx, fill, d, o.listed)
}

// receive stages a download, and lets the fill's clients read along.
func (in *Ingest) receive(
	ctx context.Context, fill *Fill, d *origin.Download, listed artifact.Digest,
) (*Staged, error) {
	if err := in.limits.CheckSize(d.Size); err != nil {
		return nil, err
	}
	spool, err := in.blobs.NewSpool(ctx, d.Size)
	if err != nil {
		return nil, err
	}
	body := &feed{from: tee{d, spool}, fill: fill, progress: progress{spool: spool, size: d.Size, private: d.Private}}
	staged, err := in.stage(fill.order.name, body, spool, d.Size)
	in.metrics.OriginBytes.Add(body.progress.written)
	if err != nil {
		fill.report(progress{})
		spool.Discard()
		return nil, err
	}
	verified, err := d.Check(staged.Record.Original.Digest, listed)
	if err != nil {
		fill.report(progress{})
		staged.Discard()
		return nil, err
	}
	staged.Record.From = d.From
	staged.Record.Private = d.Private
	staged.Record.Verified = verified
	return staged, nil
}

// feed tells a fill's clients how much of the spool is written.
type feed struct {
	from     io.Reader
	fill     *Fill
	progress progress
}

const (
	// minStreamed is the size below which waiting for the commit costs nothing.
	minStreamed = 32 << 10
	// headSize is how much the verifier needs to tell an error page from an asset.
	headSize = 512
)

func (f *feed) Read(p []byte) (int, error) {
	// Reporting before the read, and not at the start, means that the verifier
	// has seen the head and come back for more. An error page gets a status, not a cut body.
	if f.progress.written >= headSize && f.progress.size >= minStreamed {
		f.fill.report(f.progress)
	}
	n, err := f.from.Read(p)
	f.progress.written += int64(n)
	return n, err
}
