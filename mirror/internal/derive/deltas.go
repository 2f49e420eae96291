package derive

import (
	"bytes"
	"context"
	"io"
	"os"
	"runtime/debug"
	"strconv"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// pair is what one delta is made of.
type pair struct {
	target, base wire.Item
	version      delta.Version
}

// key names the delta in the cache.
func (p pair) key() string {
	key := p.target.Blob().Digest.Hex() + "." + p.base.Blob().Digest.Hex()
	if p.version == delta.V1 {
		return key
	}
	return key + ".v" + strconv.Itoa(int(p.version))
}

func (p pair) job() string { return "delta " + p.key() }

// size is that of the larger side.
func (p pair) size() int64 { return max(p.base.Blob().Size, p.target.Blob().Size) }

// Worthwhile reports whether a delta is enough smaller than the whole to be used.
func Worthwhile(size int64, target wire.Item) bool { return size < target.WholeSize()*2/3 }

// lacks reports whether a delta is not there, and may be worth making.
func (d *Deriver) lacks(p pair) bool {
	limit := min(d.opts.MaxDeltaSize, delta.MaxSize2)
	if p.version == delta.V1 {
		limit = min(limit, delta.MaxSize)
	}
	if p.base.Blob() == p.target.Blob() || p.size() > limit {
		return false
	}
	return !d.opts.Deltas.Has(p.key()) && !d.useless.Contains(p.key())
}

// queueDelta returns nil if nothing is coming.
func (d *Deriver) queueDelta(p pair, priority work.Priority) <-chan struct{} {
	if !d.lacks(p) {
		return nil
	}
	t := d.deltaTask(p)
	return d.queue.Add(t.key, priority, t.run)
}

func (d *Deriver) deltaTask(p pair) task {
	return task{key: p.job(), run: func(ctx context.Context) error { return unlessCollected(d.makeDelta(ctx, p)) }}
}

func (d *Deriver) makeDelta(ctx context.Context, p pair) error {
	if p.size() > delta.MaxSize {
		if err := d.large.Acquire(ctx, 1); err != nil {
			return err
		}
		defer d.large.Release(1)
		defer debug.FreeOSMemory() // or the process would keep that memory for minutes
	}
	base, err := d.opts.Trees.Open(ctx, p.base)
	if err != nil {
		return err
	}
	defer base.Close()
	target, err := d.opts.Trees.Open(ctx, p.target)
	if err != nil {
		return err
	}
	defer target.Close()

	h := delta.Header{Base: p.base.Blob(), Target: p.target.Blob()}
	if p.version == delta.V1 {
		data, err := delta.EncodeFiles(ctx, h, base.File, target.File)
		if err != nil {
			return err
		}
		return d.keep(p, bytes.NewReader(data), int64(len(data)))
	}
	return d.opts.Blobs.Cache.Scratch(ctx, p.target.WholeSize(), func(out *os.File) error {
		if err := delta.Write(ctx, out, h, base.File, target.File); err != nil {
			return err
		}
		info, err := out.Stat()
		if err != nil {
			return err
		}
		return d.keep(p, out, info.Size())
	})
}

func (d *Deriver) keep(p pair, data io.ReaderAt, size int64) error {
	if !Worthwhile(size, p.target) {
		d.useless.Add(p.key(), struct{}{})
		return nil
	}
	return d.opts.Deltas.Offer(p.key(), io.NewSectionReader(data, 0, size))
}
