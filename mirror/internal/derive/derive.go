// Package derive makes, off the request path, what can be computed from stored
// content: zstd, deltas and lists of linked Go modules.
package derive

import (
	"context"
	"log/slog"
	"runtime"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Deriver owns the workers that need a core each. There is one for every two
// cores, so downloads always have the rest.
type Deriver struct {
	opts  Options
	queue *work.Queue
	// onDemand bounds the encodings that clients can cause, whatever bases they name.
	onDemand *rate.Limiter
	// useless has the keys of the deltas that turned out too large.
	useless *lru.Cache[string, struct{}]
	modules *lru.Cache[artifact.Digest, gobin.Info]
}

// Options configure a Deriver.
type Options struct {
	Blobs   *blobs.Blobs
	Deltas  *filecache.Cache
	Catalog *catalog.Catalog
	Group   *work.Group
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Clock is what the rate limit counts by. Nil is the system's.
	Clock *clock.Clock
}

// New starts the workers.
func New(opts Options) *Deriver {
	d := &Deriver{opts: opts, onDemand: rate.NewLimiter(rate.Every(4*time.Second), 30)}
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
	if !assetkind.Of(r.Name).Reencoded() {
		return
	}
	d.Zstd(r.Content, false)
	d.queue.Add("inspect "+r.Name.String(), false, func(ctx context.Context) error {
		d.queueNeighbourDeltas(ctx, r)
		_, err := d.Modules(ctx, r)
		return err
	})
}

// Zstd queues the encoding of content. The channel is closed when that has been tried.
func (d *Deriver) Zstd(content artifact.Blob, urgent bool) <-chan struct{} {
	return d.queue.Add("zstd "+content.Digest.Hex(), urgent, func(ctx context.Context) error {
		return d.opts.Blobs.MakeZstd(ctx, content)
	})
}
