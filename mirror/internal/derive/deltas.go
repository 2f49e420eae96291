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

// deltaKey names a delta in the cache.
func deltaKey(target, base artifact.Record) string {
	return target.Content.Digest.Hex() + "." + base.Content.Digest.Hex()
}

// Worthwhile reports whether a delta is enough smaller than the whole to be used.
func Worthwhile(size int, r artifact.Record) bool { return int64(size) < r.Original.Size*2/3 }

// demand says who wants a delta.
type demand int

const (
	// nobodyYet waits behind all other work.
	nobodyYet demand = iota
	// anyClient goes first, within the rate limit.
	anyClient
	// trustedClient goes first.
	trustedClient
)

// queueDelta queues a delta unless it exists or is known to be too large. It returns nil if nothing is coming.
func (d *Deriver) queueDelta(target, base artifact.Record, wantedBy demand) <-chan struct{} {
	if base.Content == target.Content || max(base.Content.Size, target.Content.Size) > delta.MaxSize {
		return nil
	}
	key := deltaKey(target, base)
	if d.opts.Deltas.Has(key) || d.useless.Contains(key) {
		return nil
	}
	job := "delta " + key
	if wantedBy == anyClient && !d.queue.Has(job) && !d.onDemand.AllowN(d.opts.Clock.Now(), 1) {
		return nil
	}
	urgent := wantedBy != nobodyYet
	return d.queue.Add(job, urgent, func(ctx context.Context) error { return d.makeDelta(ctx, target, base) })
}

func (d *Deriver) makeDelta(ctx context.Context, target, base artifact.Record) error {
	data, err := d.opts.Blobs.EncodeDelta(ctx, delta.Header{Base: base.Content, Target: target.Content})
	if errors.Is(err, artifact.ErrAbsent) {
		return nil // one of the two was collected
	}
	if err != nil {
		return err
	}
	key := deltaKey(target, base)
	if !Worthwhile(len(data), target) {
		d.useless.Add(key, struct{}{})
		return nil
	}
	return d.opts.Deltas.Offer(key, verify.Bytes(data), data)
}

// Delta returns the smallest delta to target from any of bases, or nil. One
// request starts at most one encoding, from the most promising base, and waits
// for it no longer than wait. Only a trusted caller is exempt from the rate limit.
func (d *Deriver) Delta(
	ctx context.Context, target artifact.Record, bases []artifact.Record, wait time.Duration, trusted bool,
) *filecache.File {
	bases = deltabase.Rank(target.Name, target.Content.Size, bases)
	if len(bases) == 0 {
		return nil
	}
	best := d.openSmallest(target, bases)
	if best != nil && !trusted {
		// With a delta in hand, a better one is worth waiting for only as long as that one would take.
		wait = time.Duration(float64(wait) * float64(best.Blob.Size) / float64(target.Original.Size))
	}
	wantedBy := anyClient
	if trusted {
		wantedBy = trustedClient
	}
	done := d.queueDelta(target, bases[0], wantedBy)
	if done == nil {
		return best
	}
	select {
	case <-done:
		return keepSmaller(best, d.openSmallest(target, bases))
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return best
}

// openSmallest returns the smallest delta to target that the cache has from any of bases, or nil.
func (d *Deriver) openSmallest(target artifact.Record, bases []artifact.Record) *filecache.File {
	var best *filecache.File
	for _, base := range bases {
		if f, ok := d.opts.Deltas.Get(deltaKey(target, base)); ok {
			best = keepSmaller(best, f)
		}
	}
	return best
}

// keepSmaller returns the smaller of two files, either of which may be nil, and closes the other.
func keepSmaller(a, b *filecache.File) *filecache.File {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case b.Blob.Size < a.Blob.Size:
		a.Close()
		return b
	}
	b.Close()
	return a
}

// Neighbours returns the records of the same asset in the releases before and after a name's, where there are any.
func (d *Deriver) Neighbours(ctx context.Context, name artifact.Name) (before, after []artifact.Record) {
	tags, _ := d.opts.Catalog.Tags(name.Source(), name.Asset()) // without them, deltas are made on demand
	at, found := slices.BinarySearchFunc(tags, name.Tag(), tagorder.Compare)
	next := at
	if found {
		next++
	}
	if at > 0 {
		before = d.underTag(ctx, name, tags[at-1])
	}
	if next < len(tags) {
		after = d.underTag(ctx, name, tags[next])
	}
	return before, after
}

// underTag returns the one record of a name's asset under another tag, or none.
func (d *Deriver) underTag(ctx context.Context, name artifact.Name, tag string) []artifact.Record {
	other, err := artifact.NewName(name.Source(), tag, name.Asset())
	if err != nil {
		return nil
	}
	r, err := d.opts.Catalog.Lookup(ctx, other)
	if err != nil {
		return nil
	}
	return []artifact.Record{r}
}

// queueNeighbourDeltas makes the deltas between consecutive releases before anyone asks.
func (d *Deriver) queueNeighbourDeltas(ctx context.Context, r artifact.Record) {
	before, after := d.Neighbours(ctx, r.Name)
	for _, base := range before {
		d.queueDelta(r, base, nobodyYet)
	}
	for _, target := range after {
		d.queueDelta(target, r, nobodyYet)
	}
}
