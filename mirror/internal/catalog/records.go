package catalog

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// nameFolder escapes a tag's slashes with "~", which no tag contains.
func nameFolder(n artifact.Name) string {
	return recordPrefix + n.Source() + "/" + strings.ReplaceAll(n.Tag(), "/", "~") + "/" + n.Asset() + "/"
}

// recordKey holds the time as well as the digest, so that a second writer adds
// a record and cannot change when the name was first seen.
func recordKey(r artifact.Record) string {
	return nameFolder(r.Name) + wire.Stamp(r.FirstSeen) + "-" + r.Original.Digest.Hex() + ".json"
}

// nameOfFolder is the inverse of nameFolder, for a folder with no slash at its end.
func nameOfFolder(folder string) (artifact.Name, error) {
	release, asset := path.Split(strings.TrimPrefix(folder, recordPrefix))
	return artifact.ParseName(strings.ReplaceAll(release, "~", "/") + asset)
}

// Records returns a name's records, earliest first.
func (c *Catalog) Records(ctx context.Context, name artifact.Name) ([]artifact.Record, error) {
	records, err := c.opts.Index.Records(name)
	if err != nil {
		_ = c.heal(err) // the store can still answer
		return c.Reload(ctx, name)
	}
	if len(records) == 0 {
		return c.Reload(ctx, name)
	}
	return records, nil
}

// Reload is Records from the store itself, past the index.
func (c *Catalog) Reload(ctx context.Context, name artifact.Name) ([]artifact.Record, error) {
	records, err := c.read(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(records) > 0 {
		c.remember(records)
	}
	return records, nil
}

// remember indexes records that are safe in the store. If that fails, say on a
// full disk, they are still found there, and a later rescan catches up.
func (c *Catalog) remember(records []artifact.Record) {
	if err := c.heal(c.opts.Index.Add(records...)); err != nil {
		c.opts.Log.Error("cannot write the index", "error", err)
		c.complete.Store(false)
	}
}

func (c *Catalog) read(ctx context.Context, name artifact.Name) ([]artifact.Record, error) {
	keys, err := store.Keys(ctx, c.opts.Store, nameFolder(name), "")
	if err != nil {
		return nil, err
	}
	records, err := c.readKeys(ctx, keys)
	if err != nil {
		return nil, err
	}
	return onlyOf(name, records), nil
}

// onlyOf is for a disk that ignores case, and so mixes names that differ only in it.
func onlyOf(name artifact.Name, records []artifact.Record) []artifact.Record {
	return slices.DeleteFunc(records, func(r artifact.Record) bool { return r.Name != name })
}

func (c *Catalog) readKeys(ctx context.Context, keys []string) ([]artifact.Record, error) {
	files, err := c.load(ctx, keys)
	if err != nil {
		return nil, err
	}
	return recordsOf(files)
}

// recordsOf returns the records of all the listed files, or of none.
func recordsOf(files []File) (records []artifact.Record, err error) {
	for _, f := range files {
		if errors.Is(f.Err, artifact.ErrAbsent) {
			return nil, fault.Unavailable("the store listed a record that it cannot produce: %w", f.Err)
		}
		if f.Err != nil {
			return nil, f.Err
		}
		records = append(records, f.Record)
	}
	return records, nil
}

// Lookup returns the record that a name stands for. It is absent if the name was never seen.
func (c *Catalog) Lookup(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	records, err := c.Records(ctx, name)
	if err != nil {
		return artifact.Record{}, err
	}
	if len(records) == 0 {
		return artifact.Record{}, fault.Absent("the mirror does not hold %s", name)
	}
	return c.Winner(records), nil
}

// Winner picks, from all of a name's records, the first with the approved
// content, or else the first. A later record can add that those bytes were verified.
func (c *Catalog) Winner(records []artifact.Record) artifact.Record {
	winner := records[0]
	if len(records) == 1 {
		return winner
	}
	if i := slices.IndexFunc(records, c.decisions.Load().latest.Approves); i >= 0 {
		winner = records[i]
	}
	for _, r := range records {
		if r.Verified && r.Original == winner.Original {
			winner.Verified = true
		}
	}
	return winner
}

// Append adds a record whose content is already stored, unless the name has one
// that says as much of these bytes. It returns all of the name's records.
// It first mends those that are damaged, and adds nothing if it cannot.
func (c *Catalog) Append(ctx context.Context, r artifact.Record) ([]artifact.Record, error) {
	records, err := c.readMending(ctx, r)
	if err != nil {
		return nil, err
	}
	if !alreadySaid(records, r) {
		r.FirstSeen = c.nowAfter(lastSeen(records))
		if err := store.PutJSON(ctx, c.opts.Store, recordKey(r), r); err != nil {
			return nil, err
		}
		// Another replica may have written at the same moment.
		records, err = c.read(ctx, r.Name)
		if err != nil {
			return nil, err
		}
	}
	if len(records) == 0 {
		return nil, fault.Unavailable("the store does not list what was just written to it: " +
			"it must be strongly consistent")
	}
	note := store.TimedKey(JournalPrefix, c.opts.Clock.Now())
	if err := store.PutJSON(ctx, c.opts.Store, note, records); err != nil {
		return nil, err
	}
	c.remember(records)
	return records, nil
}

// alreadySaid reports whether one of records says as much of r's bytes as r does.
func alreadySaid(records []artifact.Record, r artifact.Record) bool {
	return slices.ContainsFunc(records, func(held artifact.Record) bool {
		addsVerified := r.Verified && !held.Verified
		return held.Original == r.Original && !addsVerified
	})
}

// lastSeen returns the time of the last of a name's records, or zero if it has none.
func lastSeen(records []artifact.Record) time.Time {
	if len(records) == 0 {
		return time.Time{}
	}
	return records[len(records)-1].FirstSeen
}
