package catalog

import (
	"context"
	"path"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	minRescanBatch = 2000
	// maxRescanBatch bounds the memory that a rebuild takes.
	maxRescanBatch = 128_000
)

// rescanBatch returns about how many records to index in one transaction, after so many.
// Digests fall all over the index, so a small batch writes nearly as many pages as one of the index's own size.
func rescanBatch(indexed int) int { return min(max(indexed, minRescanBatch), maxRescanBatch) }

// Rescan lists every record in the store and indexes those that are missing.
// When it returns, the index has all that was committed before the call.
func (c *Catalog) Rescan(ctx context.Context) error {
	c.rescanMu.Lock()
	defer c.rescanMu.Unlock()
	began := c.opts.Clock.Now()
	resets := c.resets.Load()
	damage, err := c.indexMissing(ctx)
	if err != nil {
		return err
	}
	c.damage.Store(&damage)

	c.journalMu.Lock()
	defer c.journalMu.Unlock()
	if resets != c.resets.Load() {
		return fault.Unavailable("the index was reset while it was being rebuilt; try again")
	}
	if wasComplete := c.complete.Swap(true); wasComplete {
		return nil
	}
	c.journal.readAt = began
	return c.saveCheckpoint()
}

// indexMissing adds the records that the index lacks, and returns the names that it could not read.
func (c *Catalog) indexMissing(ctx context.Context) ([]Unreadable, error) {
	var damage []Unreadable
	var missing []string
	var lastFolder string
	indexed := 0
	for object, err := range c.opts.Store.List(ctx, recordPrefix, "") {
		if err != nil {
			return nil, err
		}
		// A name is indexed with all its records or none, or it could show the wrong winner.
		folder := path.Dir(object.Key)
		if folder != lastFolder && len(missing) >= rescanBatch(indexed) {
			unreadable, err := c.indexKeys(ctx, missing)
			if err != nil {
				return nil, err
			}
			damage = append(damage, unreadable...)
			indexed += len(missing)
			missing = nil
		}
		lastFolder = folder

		name, err := nameOfFolder(folder)
		if err != nil {
			continue // not a record of this version's
		}
		held, err := c.opts.Index.Records(name)
		if err != nil {
			return nil, c.heal(err)
		}
		if !slices.ContainsFunc(held, func(r artifact.Record) bool { return recordKey(r) == object.Key }) {
			missing = append(missing, object.Key)
		}
	}
	unreadable, err := c.indexKeys(ctx, missing)
	if err != nil {
		return nil, err
	}
	return append(damage, unreadable...), nil
}

// indexKeys adds the records under these keys, and returns the names that it could not read.
func (c *Catalog) indexKeys(ctx context.Context, keys []string) ([]Unreadable, error) {
	var damage []Unreadable
	records, err := c.readKeys(ctx, keys)
	if isUnreadable(err) {
		records, damage, err = c.readAroundDamage(ctx, keys)
	}
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return damage, nil
	}
	if err := c.opts.Index.Add(records...); err != nil {
		return nil, c.heal(err)
	}
	return damage, nil
}

// readAroundDamage reads keys a name at a time. A name with a damaged record is
// left out whole, so that asking for it fails and cannot give another winner.
func (c *Catalog) readAroundDamage(
	ctx context.Context, keys []string,
) (records []artifact.Record, damage []Unreadable, err error) {
	for len(keys) > 0 {
		folder := path.Dir(keys[0])
		n := 1
		for n < len(keys) && path.Dir(keys[n]) == folder {
			n++
		}
		ofName, err := c.readKeys(ctx, keys[:n])
		switch {
		case isUnreadable(err):
			name, _ := nameOfFolder(folder) // indexMissing has parsed it
			damage = append(damage, Unreadable{Name: name, Err: err})
		case err != nil:
			return nil, nil, err
		default:
			records = append(records, ofName...)
		}
		keys = keys[n:]
	}
	return records, damage, nil
}

// Unreadable returns the names that the last rescan could not index.
func (c *Catalog) Unreadable() []Unreadable {
	if damage := c.damage.Load(); damage != nil {
		return *damage
	}
	return nil
}
