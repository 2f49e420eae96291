package blobs

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Deletion has two phases. A collector marks an object, waits out the grace
// period, looks at the records again, deletes the object, and only then removes
// the mark. A writer stores the object, writes its record, and calls Confirm.
// Either the collector's second look sees the record, or Confirm sees the mark
// or the gap.

const tombstonePrefix = "tombstones/"

func tombstoneKey(key string) string {
	return tombstonePrefix + strings.TrimPrefix(key, contentPrefix)
}

type tombstone struct {
	Job string `json:"job"`
}

// Mark announces that a job will delete an object.
func (b *Blobs) Mark(ctx context.Context, o Object, job string) error {
	return store.PutJSON(ctx, b.Store, tombstoneKey(o.Key()), tombstone{job})
}

// Withdraw removes a mark if the given job made it.
func (b *Blobs) Withdraw(ctx context.Context, key, job string) error {
	mark, err := store.GetJSON[tombstone](ctx, b.Store, tombstoneKey(key))
	if errors.Is(err, artifact.ErrAbsent) || err == nil && mark.Job != job {
		return nil
	}
	return b.unmark(ctx, key)
}

// Tombstones returns the time of each mark, by the key of its object.
func (b *Blobs) Tombstones(ctx context.Context) (map[string]time.Time, error) {
	marks := map[string]time.Time{}
	for mark, err := range b.Store.List(ctx, tombstonePrefix, "") {
		if err != nil {
			return nil, err
		}
		marks[contentPrefix+strings.TrimPrefix(mark.Key, tombstonePrefix)] = mark.Modified
	}
	return marks, nil
}

// unmark removes the mark on the object with this key.
func (b *Blobs) unmark(ctx context.Context, key string) error {
	return b.Store.Delete(ctx, tombstoneKey(key))
}

// Delete removes an object, and then its mark.
func (b *Blobs) Delete(ctx context.Context, o Object) error {
	if err := b.Store.Delete(ctx, o.Key()); err != nil {
		return err
	}
	b.damaged.Delete(o.Key())
	return b.unmark(ctx, o.Key())
}

// Confirm makes sure that an object outlives any collection that began before
// its record was written. If it is marked or gone, a copy is stored under a key
// that no collector has seen. data may be nil; the store's bytes are then copied.
func (b *Blobs) Confirm(ctx context.Context, o Object, data io.ReaderAt) error {
	_, err := b.Store.Stat(ctx, tombstoneKey(o.Key()))
	if errors.Is(err, artifact.ErrAbsent) {
		if _, err = b.Store.Stat(ctx, o.Key()); !errors.Is(err, artifact.ErrAbsent) {
			return err
		}
	} else if err != nil {
		return err
	}
	if data == nil {
		f, err := b.Open(ctx, o)
		if err != nil {
			return fault.Unavailable("%s was collected while it was being stored; try again: %w", o.Content, err)
		}
		defer f.Close()
		o.Blob, data = f.Blob, f
	}
	o.Copy = strings.ToLower(rand.Text()[:10])
	return b.Put(ctx, o, data)
}
