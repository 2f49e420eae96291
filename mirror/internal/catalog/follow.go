package catalog

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	// maxSkew is how far replicas' clocks may differ. The journal is read again that far back.
	maxSkew = 5 * time.Minute
	// JournalLife is how long the journal is kept. An index that is older is rescanned.
	JournalLife = 7 * 24 * time.Hour
	// checkpointLife is how long a checkpoint is trusted. It ends before gc can remove the notes that follow it.
	checkpointLife = JournalLife - time.Hour
	// checkpointInterval is how often the checkpoint is saved.
	checkpointInterval = time.Hour
	// rescanInterval bounds how long a record with no note stays unindexed, as when its writer died between the two.
	rescanInterval = 6 * time.Hour
)

type journalState struct {
	readAt, savedAt time.Time
	seen            map[string]bool
}

// loadCheckpoint trusts the index only if it was built from this store.
func (c *Catalog) loadCheckpoint() error {
	checkpoint, err := c.opts.Index.Checkpoint()
	id, stamp, _ := strings.Cut(checkpoint, " ")
	if err != nil || id != c.opts.StoreID {
		return c.resetIndex()
	}
	at, err := time.Parse(time.RFC3339, stamp)
	if err == nil && c.opts.Clock.Since(at) < checkpointLife {
		c.journal.readAt = at
		c.complete.Store(true)
	}
	return nil
}

func (c *Catalog) resetIndex() error {
	c.complete.Store(false)
	c.resets.Add(1)
	if err := c.opts.Index.Reset(); err != nil {
		return err
	}
	return c.opts.Index.SetCheckpoint(c.opts.StoreID)
}

// Follow keeps decisions and index in step with the store until the group closes.
func (c *Catalog) Follow(interval time.Duration) {
	// Two loops, so that a long rebuild never lets the decisions go stale.
	c.opts.Group.Every(interval, c.logged("refresh the policy", c.RefreshDecisions))
	updateIndex := c.logged("bring the index up to date", c.updateIndex)
	c.opts.Group.Go(func(ctx context.Context) {
		updateIndex(ctx)
		for clock.Sleep(ctx, interval) == nil {
			updateIndex(ctx)
		}
	})
	c.opts.Group.Every(rescanInterval, c.logged("rescan the store", c.Rescan))
}

// logged turns a step into background work, whose failures go to the log.
func (c *Catalog) logged(what string, step func(context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		if err := step(ctx); err != nil && ctx.Err() == nil {
			c.opts.Log.Warn("cannot "+what, "error", err)
		}
	}
}

func (c *Catalog) updateIndex(ctx context.Context) error {
	if !c.Complete() {
		return c.Rescan(ctx)
	}
	return c.CatchUp(ctx, 0)
}

// CatchUp indexes what other replicas have committed, unless that was done within maxAge.
func (c *Catalog) CatchUp(ctx context.Context, maxAge time.Duration) error {
	asked := c.opts.Clock.Now()
	c.journalMu.Lock()
	defer c.journalMu.Unlock()
	j := &c.journal
	if !c.Complete() || j.readAt.After(asked.Add(-maxAge)) {
		return nil
	}
	began := c.opts.Clock.Now()
	resets := c.resets.Load()
	keys, err := store.Keys(ctx, c.opts.Store, JournalPrefix, JournalPrefix+wire.Stamp(j.readAt.Add(-maxSkew)))
	if err != nil {
		return err
	}
	unseen := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return j.seen[key] })
	for batch := range slices.Chunk(unseen, 1000) {
		notes, err := store.GetAll[[]artifact.Record](ctx, c.opts.Store, batch)
		if errors.Is(err, artifact.ErrCorrupt) {
			c.complete.Store(false) // the records themselves will do
			j.seen = setOf(keys)
		}
		if err != nil {
			return err
		}
		if err := c.opts.Index.Add(slices.Concat(notes...)...); err != nil {
			return c.heal(err)
		}
	}
	j.readAt = began
	j.seen = setOf(keys)
	if began.Sub(j.savedAt) > checkpointInterval && resets == c.resets.Load() {
		return c.saveCheckpoint()
	}
	return nil
}

func setOf(keys []string) map[string]bool {
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

func (c *Catalog) saveCheckpoint() error {
	c.journal.savedAt = c.journal.readAt
	return c.opts.Index.SetCheckpoint(c.opts.StoreID + " " + c.journal.readAt.UTC().Format(time.RFC3339))
}
