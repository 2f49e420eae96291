package fetch

import (
	"context"
	"errors"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func (t *transfer) fromMirror(ctx context.Context) (cache.File, error) {
	mirror, name := t.fetcher.Uplink.Mirror, t.pin.Name
	held := t.otherRecords()

	// With a base at hand, waiting for the mirror's fill leads to a far smaller download.
	mayStream := len(deltabase.Rank(name, 0, held)) == 0
	r, err := mirror.Resolve(ctx, name, mayStream)
	if errors.Is(err, remote.ErrStreaming) {
		if file, err := t.whileFilling(ctx); err == nil {
			return file, nil
		}
		// A cut stream has no status. Resolving gives the reason, or the record if the mirror has recovered.
		r, err = mirror.Resolve(ctx, name, false)
	}
	if err != nil {
		return cache.File{}, err
	}
	if err := t.fetcher.accept(t.pin, r); err != nil {
		return cache.File{}, err
	}
	return t.pull(ctx, r, deltabase.Rank(name, r.Content.Size, held))
}

// otherRecords returns all that is cached but the transfer's own name, which is being replaced or is damaged.
func (t *transfer) otherRecords() (records []artifact.Record) {
	for _, f := range t.fetcher.Cache.List() {
		if f.Name != t.pin.Name {
			records = append(records, f.Record)
		}
	}
	return records
}

// pull installs the content of the mirror's record.
func (t *transfer) pull(ctx context.Context, r artifact.Record, bases []artifact.Record) (cache.File, error) {
	var file cache.File
	p := &pull{
		fetcher: t.fetcher,
		stream:  t.stream,
		item:    wire.Item{Record: r},
		want:    t.pin.Want(r),
		bases:   wire.ItemsOf(bases),
		pathOf:  func(base wire.Item) string { return t.fetcher.Cache.Path(base.Record.Name) },
	}
	p.keep = func(write writer) (err error) {
		file, err = t.install(func(w io.Writer) (artifact.Record, error) {
			got, err := write(w)
			verified := r
			verified.Blake3 = got.Blake3
			return verified, err
		})
		return err
	}
	if err := p.run(ctx, attempts); err != nil {
		return cache.File{}, err
	}
	t.how = p.how()
	return file, nil
}

// whileFilling downloads an asset as the mirror does, and then checks it against the record.
func (t *transfer) whileFilling(ctx context.Context) (file cache.File, err error) {
	link := t.fetcher.Uplink
	err = link.Mirror.TryDownload(ctx, source.DownloadPath(t.pin.Name), true, func(req httpget.Request) error {
		body, err := link.HTTP.Open(ctx, req)
		if err != nil {
			return err
		}
		defer body.Close()
		file, err = t.install(func(w io.Writer) (artifact.Record, error) { return t.readFill(ctx, w, body) })
		return err
	})
	return file, err
}

func (t *transfer) readFill(ctx context.Context, w io.Writer, body *httpget.Body) (artifact.Record, error) {
	got, err := t.readAsset(w, body)
	if err != nil {
		return got, err
	}
	r, err := t.fetcher.Uplink.Mirror.ResolveStreamed(ctx, t.pin.Name)
	if err != nil {
		return r, err
	}
	r.Blake3 = got.Blake3
	return r, verify.Match(got.Content, r.Content)
}
