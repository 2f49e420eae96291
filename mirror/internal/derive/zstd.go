package derive

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Zstd queues the encoding of content. The channel is closed when that has been tried.
func (d *Deriver) Zstd(content artifact.Blob, priority work.Priority) <-chan struct{} {
	t := d.zstdTask(content)
	return d.queue.Add(t.key, priority, t.run)
}

func (d *Deriver) zstdTask(content artifact.Blob) task {
	return task{key: "zstd " + content.Digest.Hex(), run: func(ctx context.Context) error {
		return unlessCollected(d.opts.Blobs.MakeZstd(ctx, content, d.zstdRoom.take))
	}}
}

// ZstdRemoved says that the store may have room for more.
func (d *Deriver) ZstdRemoved() { d.zstdRoom.forget() }

// measureEvery is how long other replicas' zstd may go unnoticed.
const measureEvery = time.Hour

// zstdRoom holds the store's spare zstd to a bound.
type zstdRoom struct {
	blobs *blobs.Blobs
	bound int64
	clock *clock.Clock
	log   *slog.Logger

	mu       sync.Mutex
	used     int64
	measured time.Time
	warned   bool // since then
}

// has reports whether size more bytes fit.
func (z *zstdRoom) has(ctx context.Context, size int64) bool {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.fits(ctx, size)
}

// take is has that counts them as used if they do.
func (z *zstdRoom) take(ctx context.Context, size int64) bool {
	z.mu.Lock()
	defer z.mu.Unlock()
	if !z.fits(ctx, size) {
		return false
	}
	z.used += size
	return true
}

// fits needs the lock.
func (z *zstdRoom) fits(ctx context.Context, size int64) bool {
	if z.clock.Since(z.measured) > measureEvery {
		used, err := z.blobs.SpareZstdSize(ctx)
		if err != nil {
			return false // a store that cannot be listed would not take it
		}
		z.used = used
		z.measured = z.clock.Now()
		z.warned = false
	}
	if z.used+size <= z.bound {
		return true
	}
	if !z.warned {
		z.log.Warn("the store has all the zstd that max-zstd-size allows; until trim makes room, more is only cached",
			"size", units.Bytes(z.used))
		z.warned = true
	}
	return false
}

func (z *zstdRoom) forget() {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.measured = time.Time{}
}
