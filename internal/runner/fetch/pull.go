package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// writer writes an item's bytes, and returns their sums once it has checked them.
type writer func(io.Writer) (verify.Sums, error)

// pull is one item's way from the mirror, whether it is a component or a file of an archive.
type pull struct {
	fetcher *Fetcher
	stream  *stream
	item    wire.Item
	want    verify.Sums
	// bases are what this machine holds that the item may be made from, and pathOf says where.
	bases  []wire.Item
	pathOf func(wire.Item) string
	// keep calls a writer with an empty file, and keeps that if it succeeds.
	keep func(writer) error

	// The way that worked: a base, or else an encoding.
	base     wire.Item
	encoding string
}

// run takes the cheapest way that works: a local copy or a delta from one, and then the whole, up to tries times.
func (p *pull) run(ctx context.Context, tries int) error {
	err := p.fromBase(ctx)
	if err == nil {
		return nil
	}
	p.base = wire.Item{}
	if errors.Is(err, artifact.ErrCorrupt) {
		p.fetcher.Report.Noticef("Fetching the whole file, because %v", err)
	}
	for attempt := range tries {
		err = p.whole(ctx, attempt)
		if !isWrongBytes(err) || errors.Is(err, lockfile.ErrInconsistent) {
			return err
		}
		p.want = p.want.WithoutBlake3() // it may be that sum which is wrong
	}
	const format = "the mirror sent wrong bytes for %s; its operator can run 'planton-mirror verify --repair': %w"
	return fmt.Errorf(format, p.item.Record.Name, err)
}

func (p *pull) fromBase(ctx context.Context) error {
	if twin, ok := p.item.TwinIn(p.bases); ok {
		p.base = twin
		return p.keep(func(w io.Writer) (verify.Sums, error) { return p.want.CopyFile(w, p.pathOf(twin)) })
	}
	request := remote.DeltaRequest{Target: p.item, Bases: p.bases, Newest: delta.V2}
	return p.fetcher.Uplink.Mirror.Delta(ctx, request, func(base wire.Item, body io.Reader) error {
		p.base = base
		return p.applyDelta(ctx, body)
	})
}

// applyDelta keeps the delta in a file, since one between large programs does not belong in memory.
func (p *pull) applyDelta(ctx context.Context, body io.Reader) error {
	from, err := os.Open(p.pathOf(p.base))
	if err != nil {
		return err
	}
	defer from.Close()
	spool, err := p.stream.partial.temporary()
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()

	size, err := io.Copy(spool, body)
	p.stream.received += size
	if err != nil {
		return err
	}
	leave, err := p.fetcher.Uplink.Lanes.Enter(ctx, p.want.Blob.Size)
	if err != nil {
		return err
	}
	defer leave()
	return p.keep(func(w io.Writer) (verify.Sums, error) {
		got, err := p.want.Write(w, func(w io.Writer) error { return delta.Rebuild(w, from, spool, p.want.Blob.Size) })
		if errors.Is(err, artifact.ErrCorrupt) {
			return got, fmt.Errorf("the delta or its base is damaged: %w", err)
		}
		return got, err
	})
}

func (p *pull) whole(ctx context.Context, attempt int) error {
	leave, err := p.fetcher.Uplink.Lanes.Enter(ctx, p.want.Blob.Size)
	if err != nil {
		return err
	}
	defer leave()
	mirror := p.fetcher.Uplink.Mirror
	return mirror.TryDownload(ctx, remote.ItemPath(p.item, ""), false, func(req httpget.Request) error {
		body, err := p.stream.resume(ctx, remote.AskContent(req, attempt))
		if err != nil {
			return err
		}
		defer body.Close()
		p.encoding = body.Header.Get("Content-Encoding")
		return p.keep(func(w io.Writer) (got verify.Sums, err error) {
			err = p.stream.read(body, func(in io.Reader) (err error) {
				got, err = remote.DecodeContent(w, in, body.Header, p.want)
				return err
			})
			return got, err
		})
	})
}

// how describes the way that worked.
func (p *pull) how() string {
	switch base := p.base.Record.Name; {
	case !base.IsZero():
		return fmt.Sprintf(" as a delta from %s %s", base.Asset(), base.Tag())
	case p.encoding == "zstd":
		return " as zstd"
	case p.encoding == wire.EncodingPacked:
		return " as packed zstd"
	}
	return ""
}
