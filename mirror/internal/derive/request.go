package derive

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Request is a client's wish for a delta.
type Request struct {
	Target wire.Item
	// Bases are what the client holds. Those of a file are in the order of their promise.
	Bases []wire.Item
	// Newest is the last version of the format that the client reads.
	Newest delta.Version
	// Wait is how long the client may be kept waiting.
	Wait time.Duration
	// Trusted exempts it from the rate limit, and has it wait for the best that can be made.
	Trusted bool
}

const (
	// encodeRate is about how many bytes of a target one core encodes in a second, on a good day.
	encodeRate = 20 << 20
	// A delta that is this many times smaller than the whole leaves nothing worth looking for.
	smallEnough = 100
	// longestWait is below the minute after which clients and most proxies give up on an answer.
	longestWait = 45 * time.Second
)

// Delta returns the smallest delta to the target from any of the bases, or nil.
// One request starts at most one encoding, from the most promising base.
func (d *Deriver) Delta(ctx context.Context, r Request) *filecache.File {
	r.Bases = r.rankedBases()
	if len(r.Bases) == 0 {
		return nil
	}
	best := d.openSmallest(r)
	p := pair{target: r.Target, base: r.Bases[0], version: r.Newest}
	wait := r.Wait
	if !r.Trusted {
		d.noteBase(p.target, p.base)
		if best != nil && best.Blob.Size < r.Target.WholeSize()/smallEnough {
			return best
		}
		if !d.lacks(p) || !d.mayDemand(p.job(), d.deltasOnDemand) {
			return best
		}
		wait = worthWaiting(r, best)
	}
	if wait == 0 {
		d.queueDelta(p, work.Wanted)
		return best
	}

	done := d.queueDelta(p, work.Awaited)
	ended := done == nil || await(ctx, done, wait)
	// To give up on an encoding that is under way would cost both the wait and the bytes.
	if !ended && best == nil && r.Newest > delta.V1 && d.queue.IsRunning(p.job()) {
		await(ctx, done, longestWait-wait)
	}
	return keepSmaller(best, d.openSmallest(r))
}

// await reports whether a job has ended in time.
func await(ctx context.Context, done <-chan struct{}, patience time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false
}

// rankedBases leaves out those of another sort than the target.
func (r Request) rankedBases() []wire.Item {
	var files []wire.Item
	var contents []artifact.Record
	for _, base := range r.Bases {
		if base.IsFile() {
			files = append(files, base)
		} else {
			contents = append(contents, base.Record)
		}
	}
	if r.Target.IsFile() {
		return files
	}
	return wire.ItemsOf(deltabase.Rank(r.Target.Record.Name, r.Target.Record.Content.Size, contents))
}

// worthWaiting returns how long to wait for a delta to be made. That is zero if it could not be ready by then.
func worthWaiting(r Request, inHand *filecache.File) time.Duration {
	wait := r.Wait
	if inHand != nil {
		// A better one is worth waiting for only as long as that one would take.
		wait = time.Duration(float64(wait) * float64(inHand.Blob.Size) / float64(r.Target.WholeSize()))
	}
	encoding := time.Duration(r.Target.Blob().Size) * time.Second / encodeRate
	if r.Newest > delta.V1 && encoding > wait {
		return 0
	}
	return wait
}

// openSmallest returns the smallest delta that the cache has for a request, or nil.
func (d *Deriver) openSmallest(r Request) *filecache.File {
	var best *filecache.File
	for _, base := range r.Bases {
		for version := delta.V1; version <= r.Newest; version++ {
			if f, ok := d.opts.Deltas.Get(pair{r.Target, base, version}.key()); ok {
				best = keepSmaller(best, f)
			}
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
