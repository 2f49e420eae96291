package activity

import (
	"context"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	wantsPrefix = "wants/"
	// maxWants bounds the want-list. The names asked for longest ago give way.
	maxWants = 1000
)

// Want notes a name that an offline mirror lacks.
func (l *Log) Want(name artifact.Name) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if want, ok := l.wants[name]; ok || len(l.wants) < maxWants {
		l.wants[name] = wire.Want{Name: name, Count: want.Count + 1, Last: l.clock.Now().UTC()}
	}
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
	merged := map[artifact.Name]wire.Want{}
	for _, want := range slices.Concat(lists...) {
		if want.Last.After(merged[want.Name].Last) {
			merged[want.Name] = want // each list includes those that it replaced
		}
	}
	for _, want := range fresh {
		want.Count += merged[want.Name].Count
		merged[want.Name] = want
	}
	wants = slices.SortedFunc(maps.Values(merged), func(a, b wire.Want) int { return b.Last.Compare(a.Last) })
	return wants[:min(len(wants), maxWants)], keys, nil
}

func (l *Log) flushWants(ctx context.Context) error {
	l.mu.Lock()
	fresh := l.wants
	l.wants = map[artifact.Name]wire.Want{}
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
