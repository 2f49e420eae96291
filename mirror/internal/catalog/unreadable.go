package catalog

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// unreadablePrefix has a note for each record that some replica has found damaged, so that all know, also after a
// restart. Below it, a note has the record's own path. It is only a reason to look: the record says if it still holds.
const unreadablePrefix = "unreadable/"

type damageNote struct {
	Format int `json:"format"`
}

// DamagedRecord is a record's file that has been found damaged.
type DamagedRecord struct {
	Name  artifact.Name
	Key   string
	Since time.Time
}

func noteKey(recordKey string) string {
	return unreadablePrefix + strings.TrimPrefix(recordKey, recordPrefix)
}

// noteDamage leaves a note that is there as it is, since its time says when the damage was found.
func (c *Catalog) noteDamage(ctx context.Context, key string) {
	_, err := c.opts.Store.Stat(ctx, noteKey(key))
	if errors.Is(err, artifact.ErrAbsent) {
		err = store.PutJSON(ctx, c.opts.Store, noteKey(key), damageNote{Format: 1})
	}
	if err != nil && ctx.Err() == nil {
		c.opts.Log.Warn("cannot note that a record is damaged", "key", key, "error", err)
	}
}

// DamagedRecords returns those that any replica has met, and that are not known to be mended.
func (c *Catalog) DamagedRecords(ctx context.Context) ([]DamagedRecord, error) {
	var damaged []DamagedRecord
	for note, err := range c.opts.Store.List(ctx, unreadablePrefix, "") {
		if err != nil {
			return nil, err
		}
		key := recordPrefix + strings.TrimPrefix(note.Key, unreadablePrefix)
		if name, err := nameOfFolder(path.Dir(key)); err == nil {
			damaged = append(damaged, DamagedRecord{Name: name, Key: key, Since: note.Modified})
		}
	}
	return damaged, nil
}

// Recheck reads a damaged record again. If it is sound or gone, Recheck removes its note and reports true.
func (c *Catalog) Recheck(ctx context.Context, d DamagedRecord) (bool, error) {
	_, err := c.loadRecord(ctx, d.Key)
	if isUnreadable(err) {
		return false, nil
	}
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return false, err
	}
	return true, c.opts.Store.Delete(ctx, noteKey(d.Key))
}
