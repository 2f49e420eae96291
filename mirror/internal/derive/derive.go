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
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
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
	// These bound the encodings that clients can have done ahead of all else.
	deltasOnDemand, packsOnDemand *rate.Limiter
	// large lets one delta between large files be made at a time, since each holds both in memory.
	large *semaphore.Weighted
	// useless has the keys of the deltas that turned out too large.
	useless *lru.Cache[string, struct{}]
	modules *lru.Cache[artifact.Digest, gobin.Info]
	// summaries are by their keys in the store.
	summaries *lru.Cache[string, summary]
	zstdRoom  *zstdRoom

	habits *habits.Book
	// asked are the names that clients wait for, and readied the records whose forms have been queued.
	asked   *memo.Memo[artifact.Name, struct{}]
	readied *memo.Memo[recordKey, struct{}]
	// prepared are those that Prepare has been through.
	prepared *memo.Memo[recordKey, struct{}]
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
	// MaxZstdSize bounds the store's spare zstd.
	MaxZstdSize int64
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
		zstdRoom:       &zstdRoom{blobs: opts.Blobs, bound: opts.MaxZstdSize, clock: opts.Clock, log: opts.Log},
		asked:          memo.New[artifact.Name, struct{}](1<<12, opts.Clock),
		readied:        memo.New[recordKey, struct{}](1<<16, opts.Clock),
		prepared:       memo.New[recordKey, struct{}](1<<16, opts.Clock),
		habits:         habits.New(opts.Blobs.Store, opts.Clock),
	}
	// lru.New fails only for a size below one.
	d.useless, _ = lru.New[string, struct{}](1 << 14)
	d.modules, _ = lru.New[artifact.Digest, gobin.Info](512)
	d.summaries, _ = lru.New[string, summary](64)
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
	t := d.packTask(item)
	return d.queue.Add(t.key, priority, t.run)
}

func (d *Deriver) packTask(item wire.Item) task {
	return task{key: packJob(item), run: func(ctx context.Context) error {
		return unlessCollected(d.opts.Trees.Pack(ctx, item))
	}}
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
