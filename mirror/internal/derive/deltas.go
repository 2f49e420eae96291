package derive

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

func deltaKey(h delta.Header) string { return h.Target.Digest.Hex() + "." + h.Base.Digest.Hex() }

// Worthwhile reports whether a delta is enough smaller than the whole to be used.
func Worthwhile(size int, r artifact.Record) bool { return int64(size) < r.Original.Size*2/3 }

// makeDelta queues a delta unless it exists or is known to be too large. It returns nil if nothing is coming.
func (d *Deriver) makeDelta(target, base artifact.Record, urgent, limited bool) <-chan struct{} {
	h := delta.Header{Base: base.Content, Target: target.Content}
	key := deltaKey(h)
	if h.Base == h.Target || max(h.Base.Size, h.Target.Size) > delta.MaxSize || d.Deltas.Has(key) || d.useless.Contains(key) {
		return nil
	}
	if limited && !d.queue.Has("delta "+key) && !d.onDemand.AllowN(d.Clock.Now(), 1) {
		return nil
	}
	return d.queue.Add("delta "+key, urgent, func(ctx context.Context) error {
		data, err := d.Blobs.EncodeDelta(ctx, h)
		if errors.Is(err, artifact.ErrAbsent) {
			return nil // one of the two was collected
		} else if err != nil {
			return err
		}
		if !Worthwhile(len(data), target) {
			d.useless.Add(key, struct{}{})
			return nil
		}
		return d.Deltas.Offer(key, verify.Bytes(data), data)
	})
}

// Delta returns the smallest delta to target from any of bases, or nil. One
// request starts at most one encoding, from the most promising base, and waits
// for it no longer than wait. Only a trusted caller is exempt from the rate limit.
func (d *Deriver) Delta(ctx context.Context, target artifact.Record, bases []artifact.Record, wait time.Duration, trusted bool) (best *filecache.File) {
	if bases = deltabase.Rank(target.Name, target.Content.Size, bases); len(bases) == 0 {
		return nil
	}
	smallest := func() {
		for _, base := range bases {
			if f, ok := d.Deltas.Get(deltaKey(delta.Header{Base: base.Content, Target: target.Content})); ok {
				if best == nil || f.Blob.Size < best.Blob.Size {
					best, f = f, best
				}
				if f != nil {
					f.Close()
				}
			}
		}
	}
	// With a delta in hand, a better one is worth waiting for only as long as that one would take.
	if smallest(); best != nil && !trusted {
		wait = time.Duration(float64(wait) * float64(best.Blob.Size) / float64(target.Original.Size))
	}
	if done := d.makeDelta(target, bases[0], true, !trusted); done != nil {
		select {
		case <-done:
			smallest()
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return best
}

// Neighbours returns the records of the same asset in the releases before and after a name's, where there are any.
func (d *Deriver) Neighbours(ctx context.Context, name artifact.Name) (before, after []artifact.Record) {
	tags, _ := d.Catalog.Tags(name.Source(), name.Asset()) // without them, deltas are made on demand
	at, found := slices.BinarySearchFunc(tags, name.Tag(), tagorder.Compare)
	record := func(i int) []artifact.Record {
		if i < 0 || i >= len(tags) {
			return nil
		}
		other, _ := artifact.NewName(name.Source(), tags[i], name.Asset())
		if r, err := d.Catalog.Lookup(ctx, other); err == nil {
			return []artifact.Record{r}
		}
		return nil
	}
	if found {
		return record(at - 1), record(at + 1)
	}
	return record(at - 1), record(at)
}

// ahead makes the deltas between consecutive releases before anyone asks.
func (d *Deriver) ahead(ctx context.Context, r artifact.Record) {
	before, after := d.Neighbours(ctx, r.Name)
	for _, base := range before {
		d.makeDelta(r, base, false, false)
	}
	for _, target := range after {
		d.makeDelta(target, r, false, false)
	}
}
