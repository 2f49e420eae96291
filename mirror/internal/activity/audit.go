package activity

import (
	"context"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

const (
	auditPrefix = "audit/"
	// maxPending bounds memory while the store is away.
	maxPending = 200_000
)

// droppedEntry stands for those beyond maxPending.
var droppedEntry = wire.Entry{Actor: "mirror", Action: "dropped", Detail: "entries that did not fit in memory"}

type occurrence struct {
	first time.Time
	count int
}

// Add notes an event for the audit log.
func (l *Log) Add(e wire.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(e, occurrence{first: l.clock.Now().UTC(), count: 1})
	if e.Action == damageAction {
		l.suspects[e.Digest] = true
	}
}

// AddRefusal is Add for a request that was refused. Beyond their rations, refusals are only counted.
func (l *Log) AddRefusal(e wire.Entry) {
	e.Action = "refused"
	now := l.clock.Now().UTC()
	l.mu.Lock()
	defer l.mu.Unlock()
	_, isRepeat := l.entries[e]
	switch {
	case isRepeat:
	case len(l.entries) >= maxPending/2: // the rest is for other entries
		l.dropped++
		return
	default:
		e = l.refusals.admit(e, now)
	}
	l.add(e, occurrence{first: now, count: 1})
}

// add needs the lock.
func (l *Log) add(e wire.Entry, o occurrence) {
	held, known := l.entries[e]
	switch {
	case known:
		held.count += o.count
		l.entries[e] = held
	case len(l.entries) < maxPending:
		l.entries[e] = o
	default:
		l.dropped += o.count
	}
}

func (l *Log) flushAudit(ctx context.Context) error {
	entries := l.takeEntries()
	var batch []wire.Entry
	for e, o := range entries {
		e.Time = o.first
		e.Count = o.count
		batch = append(batch, e)
	}
	err := putBatch(ctx, l, auditPrefix, batch)
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		for e, o := range entries {
			l.add(e, o)
		}
	}
	return err
}

func (l *Log) takeEntries() map[wire.Entry]occurrence {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := l.entries
	l.entries = map[wire.Entry]occurrence{}
	l.refusals.startBatch()
	if l.dropped > 0 {
		entries[droppedEntry] = occurrence{first: l.clock.Now().UTC(), count: l.dropped}
		l.dropped = 0
	}
	return entries
}

// Search returns the newest entries since a time that match, up to limit, newest first.
func (l *Log) Search(
	ctx context.Context, since time.Time, limit int, match func(wire.Entry) bool,
) ([]wire.Entry, error) {
	var found []wire.Entry
	for entries, err := range batches[wire.Entry](ctx, l, auditPrefix, since) {
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if match(e) {
				found = append(found, e)
			}
		}
		if len(found) >= limit {
			break
		}
	}
	slices.SortFunc(found, func(a, b wire.Entry) int { return b.Time.Compare(a.Time) })
	return found[:min(len(found), limit)], nil
}
