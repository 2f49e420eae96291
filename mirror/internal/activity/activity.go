// Package activity remembers what happened: the audit log, which content is in
// use or damaged, and what an offline mirror lacked. Requests only add to memory;
// batches go to the store in the background.
package activity

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	// FlushInterval bounds what a crash can lose.
	FlushInterval = 10 * time.Second
	// maxPending bounds memory while the store is away.
	maxPending = 200_000

	auditPrefix = "audit/"
	usagePrefix = "usage/"
	// usageStep is how stale a content's last use may be: it is reported once a step.
	usageStep = 6 * time.Hour
)

// Log collects activity. Make one with New.
type Log struct {
	// Clock is what ages are counted by. Nil is the system's.
	Clock *clock.Clock

	store store.Store

	flushMu sync.Mutex
	mu      sync.Mutex
	entries map[wire.Entry]occurrence // keys have no Time or Count
	dropped int
	used    map[artifact.Digest]struct{}
	wants   map[artifact.Name]wire.Want
	// suspects are the notes of damage that are still to be written.
	suspects map[artifact.Digest]bool

	reported *lru.Cache[artifact.Digest, time.Time]
}

type occurrence struct {
	first time.Time
	count int
}

// New returns an empty Log that flushes to s.
func New(s store.Store) *Log {
	reported, _ := lru.New[artifact.Digest, time.Time](1 << 16) // fails only for a size below one
	return &Log{store: s, reported: reported, suspects: map[artifact.Digest]bool{},
		entries: map[wire.Entry]occurrence{}, used: map[artifact.Digest]struct{}{}, wants: map[artifact.Name]wire.Want{}}
}

// Add notes an event for the audit log.
func (l *Log) Add(e wire.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(e, occurrence{l.Clock.Now().UTC(), 1})
	if e.Action == damageAction {
		l.suspects[e.Digest] = true
	}
}

func (l *Log) add(e wire.Entry, o occurrence) {
	if held, ok := l.entries[e]; ok {
		l.entries[e] = occurrence{held.first, held.count + o.count}
	} else if len(l.entries) < maxPending {
		l.entries[e] = o
	} else {
		l.dropped += o.count
	}
}

// Use notes that content is wanted by someone, which keeps it from collection.
func (l *Log) Use(content artifact.Digest) {
	if last, ok := l.reported.Peek(content); ok && l.Clock.Since(last) < usageStep {
		return
	}
	l.reported.Add(content, l.Clock.Now())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[content] = struct{}{}
}

// Flush writes what has gathered. What cannot be written is kept for the next time.
func (l *Log) Flush(ctx context.Context) error {
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	l.mu.Lock()
	entries, used, wants := l.entries, l.used, l.wants
	l.entries, l.used, l.wants = map[wire.Entry]occurrence{}, map[artifact.Digest]struct{}{}, map[artifact.Name]wire.Want{}
	if l.dropped > 0 {
		entries[wire.Entry{Actor: "mirror", Action: "dropped", Detail: "entries that did not fit in memory"}] = occurrence{l.Clock.Now().UTC(), l.dropped}
		l.dropped = 0
	}
	l.mu.Unlock()

	var batch []wire.Entry
	for e, o := range entries {
		e.Time, e.Count = o.first, o.count
		batch = append(batch, e)
	}
	auditErr := putBatch(ctx, l, auditPrefix, batch)
	usageErr := putBatch(ctx, l, usagePrefix, slices.Collect(maps.Keys(used)))
	wantsErr := l.flushWants(ctx, slices.Collect(maps.Values(wants)))
	suspectsErr := l.SaveSuspects(ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	if auditErr != nil {
		for e, o := range entries {
			l.add(e, o)
		}
	}
	if usageErr != nil {
		maps.Copy(l.used, used)
	}
	if wantsErr != nil {
		maps.Copy(l.wants, wants)
	}
	return cmp.Or(auditErr, usageErr, wantsErr, suspectsErr)
}

func putBatch[T any](ctx context.Context, l *Log, prefix string, batch []T) error {
	if len(batch) == 0 {
		return nil
	}
	return store.PutJSON(ctx, l.store, store.TimedKey(prefix, l.Clock.Now()), batch)
}

// batches yields the items of every batch written since a time, newest batch first.
func batches[T any](ctx context.Context, l *Log, prefix string, since time.Time) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		err := l.Flush(ctx)
		var keys []string
		if err == nil {
			keys, err = store.Keys(ctx, l.store, prefix, prefix+wire.Stamp(since))
		}
		if err != nil {
			yield(nil, err)
			return
		}
		slices.Reverse(keys)
		for some := range slices.Chunk(keys, 64) {
			loaded, err := store.GetAll[[]T](ctx, l.store, some)
			if !yield(slices.Concat(loaded...), err) || err != nil {
				return
			}
		}
	}
}

// Search returns the newest entries since a time that match, up to limit, newest first.
func (l *Log) Search(ctx context.Context, since time.Time, limit int, match func(wire.Entry) bool) (found []wire.Entry, err error) {
	for entries, err := range batches[wire.Entry](ctx, l, auditPrefix, since) {
		if err != nil {
			return nil, err
		}
		if found = append(found, slices.DeleteFunc(entries, func(e wire.Entry) bool { return !match(e) })...); len(found) >= limit {
			break
		}
	}
	slices.SortFunc(found, func(a, b wire.Entry) int { return b.Time.Compare(a.Time) })
	return found[:min(len(found), limit)], nil
}

// UsedSince returns the content that any replica has served since a time. It
// errs towards used, and fails rather than guess at a batch that it cannot read.
func (l *Log) UsedSince(ctx context.Context, since time.Time) (map[artifact.Digest]bool, error) {
	used := map[artifact.Digest]bool{}
	for digests, err := range batches[artifact.Digest](ctx, l, usagePrefix, since.Add(-usageStep)) {
		if err != nil {
			return nil, err
		}
		for _, d := range digests {
			used[d] = true
		}
	}
	return used, nil
}
