package activity

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	wantsPrefix = "wants/"
	// maxWants bounds the want-list. The names asked for longest ago give way.
	maxWants = 1000
)

// Want notes a name that an offline mirror lacks.
func (l *Log) Want(name artifact.Name) { l.want(wire.Want{Name: name}) }

// WantDownload is Want for an address.
func (l *Log) WantDownload(r download.Request) {
	name, _ := r.Address.FixedName()
	l.want(wire.Want{Name: name, URL: r.Address, Index: r.Index})
}

func (l *Log) want(want wire.Want) {
	want.Count = 1
	want.Last = l.clock.Now().UTC()
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier, ok := l.wants[want.Subject()]; ok || len(l.wants) < maxWants {
		l.wants[want.Subject()] = addTo(earlier, want)
	}
}

// addTo keeps what only the earlier want says of where a download is.
func addTo(earlier, want wire.Want) wire.Want {
	want.Count += earlier.Count
	want.URL = cmp.Or(want.URL, earlier.URL)
	want.Index = cmp.Or(want.Index, earlier.Index)
	return want
}

// Wants returns the want-list of all replicas, most recent first.
func (l *Log) Wants(ctx context.Context) ([]wire.Want, error) {
	if err := l.Flush(ctx); err != nil {
		return nil, err
	}
	wants, _, err := l.loadWants(ctx, nil)
	return wants, err
}

// loadWants merges the stored lists with fresh wants, and names the lists that it read.
func (l *Log) loadWants(ctx context.Context, fresh []wire.Want) (wants []wire.Want, keys []string, err error) {
	keys, err = store.Keys(ctx, l.store, wantsPrefix, "")
	if err != nil {
		return nil, nil, err
	}
	lists, err := store.GetAll[[]wire.Want](ctx, l.store, keys)
	if err != nil {
		return nil, nil, fault.Unavailable("read the want-list; try again: %w", err)
	}
	merged := map[string]wire.Want{}
	for _, want := range slices.Concat(lists...) {
		// An older replica drops the URL, and so may leave nothing.
		if want.Subject() != "" && want.Last.After(merged[want.Subject()].Last) {
			merged[want.Subject()] = want // each list includes those that it replaced
		}
	}
	for _, want := range fresh {
		merged[want.Subject()] = addTo(merged[want.Subject()], want)
	}
	wants = slices.SortedFunc(maps.Values(merged), func(a, b wire.Want) int { return b.Last.Compare(a.Last) })
	return wants[:min(len(wants), maxWants)], keys, nil
}

func (l *Log) flushWants(ctx context.Context) error {
	l.mu.Lock()
	fresh := l.wants
	l.wants = map[string]wire.Want{}
	l.mu.Unlock()
	if len(fresh) == 0 {
		return nil
	}

	err := l.saveWants(ctx, slices.Collect(maps.Values(fresh)))
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		maps.Copy(l.wants, fresh)
	}
	return err
}

// saveWants writes one list in place of those that it read, so the store's share stays bounded too.
func (l *Log) saveWants(ctx context.Context, fresh []wire.Want) error {
	wants, replaced, err := l.loadWants(ctx, fresh)
	if err != nil {
		return err
	}
	if err := putBatch(ctx, l, wantsPrefix, wants); err != nil {
		return err
	}
	for _, key := range replaced {
		_ = l.store.Delete(ctx, key) // one that stays is merged again next time
	}
	return nil
}
