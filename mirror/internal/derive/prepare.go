package derive

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/habits"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Prepared says how the forms of one record have fared.
type Prepared struct {
	// Made is false if there was nothing to do.
	Made bool
	// NoRoomForZstd says that the store's bound on zstd has been reached.
	NoRoomForZstd bool
	// DeltaBytes is the room that the deltas just made take in their cache.
	DeltaBytes int64
}

// Prepare makes a record's forms, whether or not the fleet uses it, and waits for them. With inStore, those
// that go in the store are known to be there. Deltas are this replica's own, and it tries each record's once.
func (d *Deriver) Prepare(ctx context.Context, r artifact.Record, inStore bool) (Prepared, error) {
	_, wasTried := d.prepared.Get(keyOf(r))
	if wasTried && inStore {
		return Prepared{}, nil
	}
	of, err := d.missingForms(ctx, r)
	if err != nil {
		return Prepared{}, err
	}
	if inStore {
		of = forms{deltas: of.deltas}
	}
	if wasTried {
		of.deltas = nil
	}
	var result Prepared
	if of.zstd && !d.zstdRoom.has(ctx, r.Original.Size) {
		of.zstd = false
		result.NoRoomForZstd = true
	}
	for _, t := range d.tasks(r, of) {
		if err := d.queue.Do(ctx, t.key, work.Ahead, t.run); err != nil {
			return Prepared{}, err
		}
		result.Made = true
	}
	d.prepared.Put(keyOf(r), struct{}{}, habits.Life)
	for _, p := range of.deltas {
		result.DeltaBytes += d.cachedSize(p)
	}
	return result, nil
}

func (d *Deriver) cachedSize(p pair) int64 {
	f, isCached := d.opts.Deltas.Get(p.key())
	if !isCached {
		return 0
	}
	defer f.Close()
	return f.Blob.Size
}
