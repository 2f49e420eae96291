// Package ingest is the one way into the store. Whatever brings bytes, whether
// a miss, a sync, a publisher, a bundle or a repair, they are verified, then
// stored, then recorded, then indexed.
package ingest

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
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

// Stage verifies an asset as published.
func (in *Ingest) Stage(ctx context.Context, name artifact.Name, r io.Reader) (*Staged, error) {
	spool, err := in.Blobs.NewSpool(ctx, -1)
	if err != nil {
		return nil, err
	}
	s, err := in.stage(name, tee{r, spool}, spool, 0)
	if err != nil {
		spool.Discard()
	}
	return s, err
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
func (in *Ingest) stage(name artifact.Name, r io.Reader, spool *filecache.Temp, size int64) (s *Staged, err error) {
	s = &Staged{Record: artifact.Record{Name: name}, data: spool}
	plain := &filecache.Copy{}
	if assetkind.Of(name).Gzipped() {
		plain = in.Blobs.Cache.NewCopy(size)
	}
	s.Record.Original, s.Record.Content, err = verify.Asset(name, r, plain, in.Limits)
	s.plain = plain.Temp()
	if err != nil {
		s.plain.Discard()
		return nil, err
	}
	s.object = blobs.OriginalOf(s.Record)
	return s, nil
}

// StageContent verifies content that arrives without its original, as from a
// bundle or a parent mirror. fill writes it, and r says what it must be.
func (in *Ingest) StageContent(ctx context.Context, r artifact.Record, fill func(io.Writer) error) (s *Staged, err error) {
	if r.Content.Size > in.Limits.Content {
		return nil, fault.Refused("%s is larger than max-content-size", r.Name)
	}
	s = &Staged{Record: r}
	s.plain, err = in.Blobs.Cache.NewTemp(ctx, filecache.Need{Size: r.Content.Size})
	if err != nil {
		return nil, err
	}
	s.plain.Park() // a delta's base and the zstd need room too
	if err = fill(s.plain); err == nil {
		// Encoding ends by decoding against the digest, which also verifies what fill wrote.
		s.object, s.data, err = in.Blobs.EncodeZstd(ctx, r.Content, s.plain)
	}
	if err != nil {
		s.Discard()
		return nil, err
	}
	return s, nil
}

// Store writes staged bytes to the store, where they stay invisible until Record.
func (in *Ingest) Store(ctx context.Context, s *Staged) error {
	placed, err := in.Blobs.Place(ctx, s.object)
	if err != nil {
		return err
	}
	s.object = placed
	if err := in.Blobs.Put(ctx, s.object, s.data); err != nil {
		return err
	}
	if s.plain != nil {
		in.Blobs.WarmContent(s.Record.Content, s.plain)
	}
	return nil
}

// Commit stores and records staged bytes, and returns the record that the name
// now stands for. That is an earlier one if the name was held with other bytes.
func (in *Ingest) Commit(ctx context.Context, s *Staged, actor string) (artifact.Record, error) {
	if s.stored != nil {
		return in.Record(ctx, s.Record, actor, s.stored)
	}
	if err := in.Store(ctx, s); err != nil {
		return artifact.Record{}, err
	}
	return in.record(ctx, s.Record, actor, func() error {
		if err := in.Blobs.Confirm(ctx, s.object, s.data); err != nil {
			return err
		}
		in.Blobs.Warm(s.object, s.data)
		return nil
	})
}

// Record gives a name to content that the given objects hold.
func (in *Ingest) Record(ctx context.Context, r artifact.Record, actor string, objects []blobs.Object) (artifact.Record, error) {
	return in.record(ctx, r, actor, func() error {
		for _, o := range objects {
			if err := in.Blobs.Confirm(ctx, o, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func (in *Ingest) record(ctx context.Context, r artifact.Record, actor string, confirm func() error) (artifact.Record, error) {
	began := time.Now()
	records, err := in.Catalog.Append(ctx, r)
	if err != nil {
		return artifact.Record{}, err
	}
	if err := confirm(); err != nil {
		return artifact.Record{}, err
	}
	winner := in.Catalog.Winner(records)
	if last := records[len(records)-1]; last.Original == r.Original && !last.FirstSeen.Before(began) {
		entry := wire.Entry{Actor: actor, Action: "store", Subject: r.Name.String(), Digest: r.Content.Digest, Detail: r.From}
		seenBefore := slices.ContainsFunc(records[:len(records)-1], func(old artifact.Record) bool { return old.Original == r.Original })
		if seenBefore {
			entry.Action = "verified"
		} else if winner.Content != r.Content {
			entry.Action = "changed"
			in.Metrics.Changed.Inc()
			in.Log.Warn("the origin has other bytes under a held name; they are held aside until approved",
				"name", r.Name, "serving", winner.Content.Digest, "offered", r.Content.Digest)
		}
		in.Activity.Add(entry)
	}
	in.Committed(r)
	return winner, nil
}
