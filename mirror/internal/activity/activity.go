// Package activity remembers what happened: the audit log, which content is in
// use or damaged, and what an offline mirror lacked. Requests only add to memory;
// batches go to the store in the background.
package activity

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// FlushInterval bounds what a crash can lose.
const FlushInterval = 10 * time.Second

// Log collects activity. Make one with New.
type Log struct {
	clock *clock.Clock
	store store.Store
	// reported is the content whose use was noted within the last usageStep.
	reported *memo.Memo[artifact.Digest, struct{}]
	flushMu  sync.Mutex

	// mu guards the rest, which is all that the store does not have yet.
	mu       sync.Mutex
	entries  map[wire.Entry]occurrence // keys have no Time or Count
	dropped  int
	refusals refusals
	used     map[artifact.Digest]struct{}
	wants    map[string]wire.Want
	suspects map[artifact.Digest]bool
}

// New returns an empty Log that flushes to s. now dates what is noted, and may be nil.
func New(s store.Store, now *clock.Clock) *Log {
	return &Log{
		clock:    now,
		store:    s,
		reported: memo.New[artifact.Digest, struct{}](1<<16, now),
		entries:  map[wire.Entry]occurrence{},
		used:     map[artifact.Digest]struct{}{},
		wants:    map[string]wire.Want{},
		suspects: map[artifact.Digest]bool{},
	}
}

// Flush writes what has gathered. What cannot be written is kept for the next time,
// and does not hold up the other kinds. It returns the first error.
func (l *Log) Flush(ctx context.Context) error {
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	var first error
	for _, flush := range []func(context.Context) error{l.flushAudit, l.flushUsage, l.flushWants, l.SaveSuspects} {
		err := flush(ctx)
		if first == nil {
			first = err
		}
	}
	return first
}

func putBatch[T any](ctx context.Context, l *Log, prefix string, batch []T) error {
	if len(batch) == 0 {
		return nil
	}
	return store.PutJSON(ctx, l.store, store.TimedKey(prefix, l.clock.Now()), batch)
}

// batches yields the items of every batch written since a time, newest batch first.
func batches[T any](ctx context.Context, l *Log, prefix string, since time.Time) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		if err := l.Flush(ctx); err != nil {
			yield(nil, err)
			return
		}
		keys, err := store.Keys(ctx, l.store, prefix, prefix+wire.Stamp(since))
		if err != nil {
			yield(nil, err)
			return
		}
		slices.Reverse(keys)
		for some := range slices.Chunk(keys, 64) {
			loaded, err := store.GetAll[[]T](ctx, l.store, some)
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(slices.Concat(loaded...), nil) {
				return
			}
		}
	}
}
