package blobs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Deletion has two phases. A collector marks an object and waits out the grace
// period. It then claims it, looks at the records again, deletes it, and only
// then gives up the claim and the mark. A writer stores the object, writes its
// record, and calls Confirm. Either the collector's second look sees the record,
// or Confirm sees the claim or the gap, whatever other collectors do.
//
// The first release knows only marks. So a mark stays while any run claims its
// object, and Confirm heeds marks too.

// markPrefixes says where the marks on objects lie. The first release removes those on objects that it does not know.
var markPrefixes = map[string]string{contentPrefix: "tombstones/", memberPrefix: "tombstones2/"}

func tombstoneKey(key string) string {
	area, rest, _ := strings.Cut(key, "/")
	return markPrefixes[area+"/"] + rest
}

type tombstone struct {
	Job string `json:"job"`
}

// Mark announces that a job will delete an object.
func (b *Blobs) Mark(ctx context.Context, o Object, job string) error {
	return store.PutJSON(ctx, b.Store, tombstoneKey(o.Key()), tombstone{Job: job})
}

// Withdraw removes the marks that the given job made on these keys, except where a collector may be acting on one.
func (b *Blobs) Withdraw(ctx context.Context, keys []string, job string) error {
	var own []string
	for _, key := range keys {
		mark, err := store.GetJSON[tombstone](ctx, b.Store, tombstoneKey(key))
		switch {
		case errors.Is(err, artifact.ErrAbsent): // withdrawn already
		case errors.Is(err, artifact.ErrCorrupt): // no job could know it for its own
			own = append(own, key)
		case err != nil:
			return err
		case mark.Job == job:
			own = append(own, key)
		}
	}
	return b.Unmark(ctx, own)
}

// Tombstones returns the time of each mark, by the key of its object.
func (b *Blobs) Tombstones(ctx context.Context) (map[string]time.Time, error) {
	marks := map[string]time.Time{}
	for _, area := range []string{contentPrefix, memberPrefix} {
		for mark, err := range b.Store.List(ctx, markPrefixes[area], "") {
			if err != nil {
				return nil, err
			}
			marks[area+strings.TrimPrefix(mark.Key, markPrefixes[area])] = mark.Modified
		}
	}
	return marks, nil
}

// Unmark removes the marks on these keys, except where a collector may be acting on one.
func (b *Blobs) Unmark(ctx context.Context, keys []string) error {
	// Few enough at a time that the claims are fresh.
	for batch := range slices.Chunk(keys, 100) {
		claimed, err := b.Claimed(ctx)
		if err != nil {
			return err
		}
		for _, key := range batch {
			if claimed.Has(key) {
				continue
			}
			if err := b.Store.Delete(ctx, tombstoneKey(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Delete removes an object, and leaves any mark on it.
func (b *Blobs) Delete(ctx context.Context, o Object) error {
	if err := b.Store.Delete(ctx, o.Key()); err != nil {
		return err
	}
	b.damaged.Delete(o.Key())
	return nil
}
