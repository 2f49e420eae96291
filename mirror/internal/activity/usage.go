package activity

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

const (
	usagePrefix = "usage/"
	// usageStep is how stale a content's last use may be: it is reported once a step.
	usageStep = 6 * time.Hour
)

// Use notes that content is wanted by someone, which keeps it from collection.
func (l *Log) Use(content artifact.Digest) {
	if _, ok := l.reported.Get(content); ok {
		return
	}
	l.reported.Put(content, struct{}{}, usageStep)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[content] = struct{}{}
}

func (l *Log) flushUsage(ctx context.Context) error {
	l.mu.Lock()
	used := l.used
	l.used = map[artifact.Digest]struct{}{}
	l.mu.Unlock()

	err := putBatch(ctx, l, usagePrefix, slices.Collect(maps.Keys(used)))
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		maps.Copy(l.used, used)
	}
	return err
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
