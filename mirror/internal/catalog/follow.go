package catalog

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	// maxSkew is how far replicas' clocks may differ. The journal is read again that far back.
	maxSkew = 5 * time.Minute
	// JournalLife is how long the journal is kept. An index that is older is rescanned.
	JournalLife = 7 * 24 * time.Hour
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
	if at, err := time.Parse(time.RFC3339, stamp); err == nil && c.opts.Clock.Since(at) < JournalLife-time.Hour {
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
	logged := func(what string, fn func(context.Context) error) func(context.Context) {
		return func(ctx context.Context) {
			if err := fn(ctx); err != nil && ctx.Err() == nil {
				c.opts.Log.Warn("cannot "+what, "error", err)
			}
		}
	}
	// Two loops, so that a long rebuild never lets the decisions go stale.
	c.opts.Group.Every(interval, logged("refresh the policy", c.RefreshDecisions))
	index := logged("bring the index up to date", func(ctx context.Context) error {
		if !c.Complete() {
			return c.Rescan(ctx)
		}
		return c.CatchUp(ctx, 0)
	})
	// A replica that dies between a record and its note leaves the journal one short.
	c.opts.Group.Every(6*time.Hour, logged("rescan the store", c.Rescan))
	c.opts.Group.Go(func(ctx context.Context) {
		for index(ctx); clock.Sleep(ctx, interval) == nil; {
			index(ctx)
		}
	})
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
	began, resets := c.opts.Clock.Now(), c.resets.Load()
	keys, err := store.Keys(ctx, c.opts.Store, JournalPrefix, JournalPrefix+wire.Stamp(j.readAt.Add(-maxSkew)))
	if err != nil {
		return err
	}
	for fresh := range slices.Chunk(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return j.seen[key] }), 1000) {
		notes, err := store.GetAll[[]artifact.Record](ctx, c.opts.Store, fresh)
		if errors.Is(err, artifact.ErrCorrupt) {
			c.complete.Store(false) // the records themselves will do
			j.seen = setOf(keys)
		}
		if err != nil {
			return err
		}
		if err := c.heal(c.opts.Index.Add(slices.Concat(notes...)...)); err != nil {
			return err
		}
	}
	if j.readAt, j.seen = began, setOf(keys); began.Sub(j.savedAt) > time.Hour && resets == c.resets.Load() {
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

// Rescan lists every record in the store and indexes those that are missing.
// When it returns, the index has all that was committed before the call.
func (c *Catalog) Rescan(ctx context.Context) error {
	c.rescanMu.Lock()
	defer c.rescanMu.Unlock()
	began, resets := c.opts.Clock.Now(), c.resets.Load()
	var missing []string
	var damage []Unreadable
	flush := func() error {
		records, err := c.readKeys(ctx, missing)
		if isUnreadable(err) {
			records, err = c.readAroundDamage(ctx, missing, &damage)
		}
		if missing = missing[:0]; err != nil || len(records) == 0 {
			return err
		}
		return c.heal(c.opts.Index.Add(records...))
	}
	var folder string
	for object, err := range c.opts.Store.List(ctx, recordPrefix, "") {
		if err != nil {
			return err
		}
		// A name is indexed with all its records or none, or it could show the wrong winner.
		if dir := path.Dir(object.Key); dir != folder {
			if folder = dir; len(missing) >= 2000 {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		name, err := nameOfFolder(folder)
		if err != nil {
			continue // not a record of this version's
		}
		held, err := c.opts.Index.Records(name)
		if err != nil {
			return c.heal(err)
		}
		if !slices.ContainsFunc(held, func(r artifact.Record) bool { return recordKey(r) == object.Key }) {
			missing = append(missing, object.Key)
		}
	}
	if err := flush(); err != nil {
		return err
	}
	c.damage.Store(&damage)
	c.journalMu.Lock()
	defer c.journalMu.Unlock()
	if resets != c.resets.Load() {
		return fault.Unavailable("the index was reset while it was being rebuilt; try again")
	}
	if c.complete.Swap(true) {
		return nil
	}
	c.journal.readAt = began
	return c.saveCheckpoint()
}

// readAroundDamage reads keys a name at a time. A name with a damaged record is
// left out whole, so that asking for it fails and cannot give another winner.
func (c *Catalog) readAroundDamage(ctx context.Context, keys []string, damage *[]Unreadable) (records []artifact.Record, err error) {
	for len(keys) > 0 {
		n := 1
		for n < len(keys) && path.Dir(keys[n]) == path.Dir(keys[0]) {
			n++
		}
		some, err := c.readKeys(ctx, keys[:n])
		if isUnreadable(err) {
			name, _ := nameOfFolder(path.Dir(keys[0])) // Rescan has parsed it
			*damage = append(*damage, Unreadable{Name: name, Err: err})
		} else if err != nil {
			return nil, err
		}
		records, keys = append(records, some...), keys[n:]
	}
	return records, nil
}

// Unreadable returns the names that the last rescan could not index.
func (c *Catalog) Unreadable() []Unreadable {
	if damage := c.damage.Load(); damage != nil {
		return *damage
	}
	return nil
}
