// Package derive makes, off the request path, what can be computed from stored
// content: zstd, packed forms, deltas and lists of linked Go modules.
package derive

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/habits"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Deriver owns the workers that need a core each. What nobody waits for
// gets one for every two cores, so downloads always have the rest.
type Deriver struct {
	opts  Options
	queue *work.Queue
	// These bound the encodings that clients can cause, whatever they ask for.
	deltasOnDemand, packsOnDemand *rate.Limiter
	// large lets one delta between large files be made at a time, since each holds both in memory.
	large *semaphore.Weighted
	// useless has the keys of the deltas that turned out too large.
	useless *lru.Cache[string, struct{}]
	modules *lru.Cache[artifact.Digest, gobin.Info]
	habits  *habits.Book
}

// Options configure a Deriver.
type Options struct {
	Blobs   *blobs.Blobs
	Trees   *trees.Trees
	Deltas  *filecache.Cache
	Catalog *catalog.Catalog
	Group   *work.Group
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// MaxDeltaSize is the largest base or target of a delta.
	MaxDeltaSize int64
	// Clock is what the rate limit counts by. Nil is the system's.
	Clock *clock.Clock
}

// New starts the workers.
func New(opts Options) *Deriver {
	d := &Deriver{
		opts:           opts,
		deltasOnDemand: rate.NewLimiter(rate.Every(4*time.Second), 30),
		packsOnDemand:  rate.NewLimiter(rate.Every(4*time.Second), 30),
		large:          semaphore.NewWeighted(1),
		habits:         habits.New(opts.Blobs.Store, opts.Clock),
	}
	// lru.New fails only for a size below one.
	d.useless, _ = lru.New[string, struct{}](1 << 14)
	d.modules, _ = lru.New[artifact.Digest, gobin.Info](512)
	workers := min(max(runtime.GOMAXPROCS(0)/2, 1), 4)
	d.queue = work.NewQueue(opts.Group, workers, d.finished)
	return d
}

// finished counts a job by the first word of its key.
func (d *Deriver) finished(key string, err error) {
	job, _, _ := strings.Cut(key, " ")
	d.opts.Metrics.ObserveJob(job, err)
	if err != nil {
		d.opts.Log.Warn("a background job failed", "job", key, "error", err)
	}
}

// Pending returns the number of jobs waiting or running.
func (d *Deriver) Pending() int { return d.queue.Len() }

// Committed queues the work that follows a commit.
func (d *Deriver) Committed(r artifact.Record) {
	if deltabase.IsVersioned(r.Name) {
		d.queue.Add("unpack "+r.Name.String(), work.Ahead, func(ctx context.Context) error {
			return d.prepareFiles(ctx, r)
		})
	}
	if !assetkind.Of(r.Name).Reencoded() {
		return
	}
	d.Zstd(r.Content, work.Ahead)
	d.queue.Add("inspect "+r.Name.String(), work.Ahead, func(ctx context.Context) error {
		d.queueNeighbourDeltas(ctx, r)
		if _, err := d.Modules(ctx, r); err != nil {
			return err
		}
		return d.queueHabitual(ctx, r)
	})
}

// Zstd queues the encoding of content. The channel is closed when that has been tried.
func (d *Deriver) Zstd(content artifact.Blob, priority work.Priority) <-chan struct{} {
	return d.queue.Add("zstd "+content.Digest.Hex(), priority, func(ctx context.Context) error {
		return d.opts.Blobs.MakeZstd(ctx, content)
	})
}

// Pack queues the packing of an item that a client has had to do without. The channel is closed when that
// has been tried. It is nil if clients have caused too much work already, unless this one is trusted.
func (d *Deriver) Pack(item wire.Item, trusted bool) <-chan struct{} {
	if trusted {
		return d.queuePack(item, work.Awaited)
	}
	if !d.mayDemand(packJob(item), d.packsOnDemand) {
		return nil
	}
	d.TakenWhole(item)
	return d.queuePack(item, work.Wanted)
}

func packJob(item wire.Item) string { return "pack " + item.Blob().Digest.Hex() }

func (d *Deriver) queuePack(item wire.Item, priority work.Priority) <-chan struct{} {
	return d.queue.Add(packJob(item), priority, func(ctx context.Context) error {
		return unlessCollected(d.opts.Trees.Pack(ctx, item))
	})
}

// mayDemand reports whether a client may have a job done.
func (d *Deriver) mayDemand(job string, limit *rate.Limiter) bool {
	return d.queue.Has(job) || limit.AllowN(d.opts.Clock.Now(), 1)
}

// unlessCollected takes it for no failure that a job's input has gone while it waited.
func unlessCollected(err error) error {
	if errors.Is(err, artifact.ErrAbsent) {
		return nil
	}
	return err
}
