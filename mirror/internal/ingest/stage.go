package ingest

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// Staged is verified bytes on local disk, not yet stored. Defer Discard.
type Staged struct {
	Record artifact.Record
	object blobs.Object    // what goes into the store: the original if there is one, else zstd
	data   *filecache.Temp // its bytes
	plain  *filecache.Temp // the content, where that differs and the cache has room for it
	// stored, if set, takes the place of all three: the store has the content already.
	stored []blobs.Object
}

// Discard removes whatever the cache did not take over.
func (s *Staged) Discard() {
	if s != nil {
		s.data.Discard()
		s.plain.Discard()
	}
}

// CheckSize refuses an asset by its declared length, before any of it is read.
func (in *Ingest) CheckSize(size int64) error { return in.limits.CheckSize(size) }

// Stage verifies an asset as published.
func (in *Ingest) Stage(ctx context.Context, name artifact.Name, r io.Reader) (*Staged, error) {
	spool, err := in.blobs.NewSpool(ctx, -1)
	if err != nil {
		return nil, err
	}
	s, err := in.stage(name, tee{r, spool}, spool, 0)
	if err != nil {
		spool.Discard()
		return nil, err
	}
	return s, nil
}

// tee is io.TeeReader, except that nothing counts as read unless it was written.
type tee struct {
	r io.Reader
	w io.Writer
}

func (t tee) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	if _, err := t.w.Write(p[:n]); err != nil {
		return 0, err
	}
	return n, err
}

// stage is Stage for a reader that copies itself into spool. size is the asset's, if that is known.
func (in *Ingest) stage(name artifact.Name, r io.Reader, spool *filecache.Temp, size int64) (*Staged, error) {
	copied := &filecache.Copy{}
	if assetkind.Of(name).Gzipped() {
		copied = in.blobs.Cache.NewCopy(size)
	}
	record, err := verify.Asset(name, r, copied, in.limits)
	plain := copied.Temp()
	if err != nil {
		plain.Discard()
		return nil, err
	}
	return &Staged{Record: record, object: blobs.OriginalOf(record), data: spool, plain: plain}, nil
}

// StageContent verifies content that arrives without its original, as from a
// bundle or a parent mirror. write writes it, and r says what it must be.
func (in *Ingest) StageContent(ctx context.Context, r artifact.Record, write func(io.Writer) error) (*Staged, error) {
	if r.Content.Size > in.limits.Content {
		return nil, fault.Refused("%s is larger than max-content-size", r.Name)
	}
	plain, err := in.blobs.Cache.NewTemp(ctx, filecache.Need{Size: r.Content.Size})
	if err != nil {
		return nil, err
	}
	plain.Park() // a delta's base and the zstd need room too
	got, err := verify.Sums{Blob: r.Content}.Write(plain, write)
	if err != nil {
		plain.Discard()
		return nil, err
	}
	r.Blake3 = got.Blake3 // the sender's is not taken on trust
	object, data, err := in.blobs.EncodeZstd(ctx, r.Content, plain)
	s := &Staged{Record: r, object: object, data: data, plain: plain}
	if err != nil {
		s.Discard()
		return nil, err
	}
	return s, nil
}
