// Package catalog is the mirror's memory: what each name means, and what
// operators have decided. Both live in the store. The index and the decisions
// held in memory follow it, which is how replicas agree with no other service.
package catalog

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

const (
	recordPrefix = "records/"
	// JournalPrefix holds a note of each commit, by time, so that other replicas
	// find new records without listing them all.
	JournalPrefix = "journal/"
)

// Options configure a Catalog.
type Options struct {
	Store   store.Store
	StoreID string
	Index   *index.Index
	Group   *work.Group
	Log     *slog.Logger
	// MaxStale is how long decisions are trusted while the store cannot be read.
	MaxStale time.Duration
	// Clock is what ages are counted by. Nil is the system's.
	Clock *clock.Clock
}

// Catalog reads and appends records and decisions.
type Catalog struct {
	opts Options

	decisions atomic.Pointer[Decisions]
	eventsMu  sync.Mutex // serialises changes to events and decisions
	events    map[string]wire.Event

	complete  atomic.Bool                  // the index has every record up to its checkpoint
	resets    atomic.Int64                 // how often the index was emptied, which voids a scan in progress
	damage    atomic.Pointer[[]Unreadable] // the names that the last rescan could not read
	rescanMu  sync.Mutex
	journalMu sync.Mutex
	journal   journalState
}

// Open loads the decisions, without which nothing may be answered. If the index
// is not whole, Follow rebuilds it while names are looked up in the store.
func Open(ctx context.Context, opts Options) (*Catalog, error) {
	c := &Catalog{opts: opts, events: map[string]wire.Event{}}
	if err := c.loadCheckpoint(); err != nil {
		return nil, err
	}
	if err := c.RefreshDecisions(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// heal passes on an error from the index, or none. If it shows damage, heal first replaces the index.
func (c *Catalog) heal(err error) error {
	if !errors.Is(err, artifact.ErrCorrupt) {
		return err
	}
	c.opts.Log.Warn("the index is damaged and will be rebuilt from the store", "error", err)
	if resetErr := c.resetIndex(); resetErr != nil {
		err = resetErr
	}
	return fault.Unavailable("the index is being rebuilt; try again: %w", err)
}

// nowAfter returns the time for what must sort after last, so that a slow clock cannot put it first.
func (c *Catalog) nowAfter(last time.Time) time.Time {
	now := c.opts.Clock.Now().UTC()
	if now.After(last) {
		return now
	}
	return last.Add(time.Nanosecond)
}
