package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// fromMirror takes the cheapest way that works: a cached copy or a delta from one, and then the whole file.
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
	if err := t.accept(r); err != nil {
		return cache.File{}, err
	}

	file, err := t.fromBase(ctx, r, deltabase.Rank(name, r.Content.Size, held))
	if err == nil {
		return file, nil
	}
	if errors.Is(err, artifact.ErrCorrupt) {
		t.fetcher.Report.Noticef("Fetching the whole file, because %v", err)
	}
	for attempt := range attempts {
		file, err = t.whole(ctx, r, attempt)
		if !isWrongBytes(err) {
			return file, err
		}
	}
	const format = "the mirror sent wrong bytes for %s; its operator can run 'planton-mirror verify --repair': %w"
	return cache.File{}, fmt.Errorf(format, name, err)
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

// fromBase builds the content from a cached file and a delta. It is absent if there is no such way.
func (t *transfer) fromBase(ctx context.Context, r artifact.Record, bases []artifact.Record) (cache.File, error) {
	if len(bases) == 0 {
		return cache.File{}, artifact.ErrAbsent
	}
	if i := slices.IndexFunc(bases, func(b artifact.Record) bool { return b.Content == r.Content }); i >= 0 {
		return t.installFrom(r, bases[i], nil)
	}
	data, base, err := t.fetcher.Uplink.Mirror.Delta(ctx, r, bases, false)
	if err != nil {
		return cache.File{}, err
	}
	if data == nil {
		return cache.File{}, artifact.ErrAbsent
	}
	return t.installFrom(r, base, data)
}

// installFrom applies a delta to a cached base. With no delta, the base is the content.
func (t *transfer) installFrom(r, base artifact.Record, data []byte) (cache.File, error) {
	from, err := os.Open(t.fetcher.Cache.Path(base.Name))
	if err != nil {
		return cache.File{}, err
	}
	defer from.Close()
	t.received = int64(len(data))
	t.how = fmt.Sprintf(" as a delta from %s %s", base.Name.Asset(), base.Name.Tag())
	return t.install(func(w io.Writer) (artifact.Record, error) {
		if data == nil {
			_, err := io.Copy(w, verify.Reader(from, r.Content))
			return r, err
		}
		return r, delta.ApplyFile(w, from, data, r.Content)
	})
}

// whileFilling downloads an asset as the mirror does, and then checks it against the record.
func (t *transfer) whileFilling(ctx context.Context) (file cache.File, err error) {
	link := t.fetcher.Uplink
	err = link.Mirror.Try(ctx, source.DownloadPath(t.pin.Name), true, func(req httpget.Request) error {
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
	r, err := t.fetcher.Uplink.Mirror.Resolve(ctx, t.pin.Name, false)
	if err != nil {
		return r, err
	}
	if err := verify.Match(got.Content, r.Content); err != nil {
		return r, err
	}
	return r, t.accept(r)
}

func (t *transfer) whole(ctx context.Context, r artifact.Record, attempt int) (file cache.File, err error) {
	err = t.fetcher.Uplink.Mirror.Try(ctx, remote.ContentPath(r, ""), false, func(req httpget.Request) error {
		body, err := t.resume(ctx, remote.AskContent(req, attempt))
		if err != nil {
			return err
		}
		defer body.Close()
		t.how = ""
		if body.Header.Get("Content-Encoding") == "zstd" {
			t.how = " as zstd"
		}
		file, err = t.install(func(w io.Writer) (artifact.Record, error) {
			decode := func(in io.Reader) error { return remote.DecodeContent(w, in, body.Header, r.Content) }
			return r, t.read(body, decode)
		})
		return err
	})
	return file, err
}
