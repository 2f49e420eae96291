package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// A record's key holds its name, its time and its original's digest, and outlives damage to the file.
// A record is only ever rewritten to one with the same key, so no mend can change what a name stands for.

const (
	maxRecordSize = 1 << 20
	mendAdvice    = "run 'planton-mirror verify --repair', import a bundle that has the name, " +
		"or restore the file from a backup"
)

// File is what the store has under a record's key.
type File struct {
	Key    string
	Record artifact.Record
	// Err is absent, corrupt, or refused for a newer format.
	Err error
}

// Unreadable is a name with a record that neither the store nor the index can give.
type Unreadable struct {
	Name artifact.Name
	// Err is corrupt, or refused for a newer format.
	Err error
}

func isUnreadable(err error) bool {
	return errors.Is(err, artifact.ErrCorrupt) || errors.Is(err, artifact.ErrRefused)
}

// load reads the files under these keys. It fails only if the store does.
func (c *Catalog) load(ctx context.Context, keys []string) ([]File, error) {
	files := make([]File, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i, key := range keys {
		group.Go(func() error {
			r, err := c.loadRecord(ctx, key)
			files[i] = File{Key: key, Record: r, Err: err}
			if files[i].Damaged() {
				c.noteDamage(ctx, key)
			}
			if isUnreadable(err) || errors.Is(err, artifact.ErrAbsent) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return files, nil
}

func (c *Catalog) loadRecord(ctx context.Context, key string) (artifact.Record, error) {
	body, err := c.opts.Store.Get(ctx, key)
	if err != nil {
		return artifact.Record{}, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxRecordSize))
	if err != nil {
		return artifact.Record{}, fault.Unavailable("read %s: %w", key, err)
	}
	if err := store.RefuseNewer(key, data); err != nil {
		return artifact.Record{}, err
	}
	r, flaw := parseRecord(key, data)
	if flaw == nil {
		return r, nil
	}
	// A newer replica may have raised the store's format since this one started.
	if err := store.CheckFormat(ctx, c.opts.Store); err != nil {
		return artifact.Record{}, err
	}
	damage := fault.Corrupt("%s in the store is damaged (%w): %s", key, flaw, mendAdvice)
	return artifact.Record{}, &damageError{damage}
}

// damageError is the one proof that a record's file may be overwritten.
type damageError struct{ error }

func (e *damageError) Unwrap() error { return e.error }

// Damaged reports whether the file is there, and is no record of this format or of a newer one.
func (f File) Damaged() bool {
	var damage *damageError
	return errors.As(f.Err, &damage)
}

func parseRecord(key string, data []byte) (r artifact.Record, err error) {
	if err := json.Unmarshal(data, &r); err != nil {
		return r, err
	}
	if !strings.EqualFold(recordKey(r), key) {
		return r, errors.New("it does not match its key")
	}
	mayDiffer := assetkind.Of(r.Name).Gzipped()
	if r.Content.Digest.IsZero() || (r.Content != r.Original && !mayDiffer) {
		return r, errors.New("its content cannot be its original's")
	}
	return r, nil
}

// Files returns what the store now has in the place of each record.
func (c *Catalog) Files(ctx context.Context, records []artifact.Record) ([]File, error) {
	keys := make([]string, len(records))
	for i, r := range records {
		keys[i] = recordKey(r)
	}
	return c.load(ctx, keys)
}

// Rewrite stores a record again, in the place of a damaged or missing file.
func (c *Catalog) Rewrite(ctx context.Context, r artifact.Record) error {
	if err := store.CheckFormat(ctx, c.opts.Store); err != nil {
		return err
	}
	if err := store.PutJSON(ctx, c.opts.Store, recordKey(r), r); err != nil {
		return err
	}
	c.opts.Log.Warn("rewrote a damaged record", "key", recordKey(r))
	_ = c.opts.Store.Delete(ctx, noteKey(recordKey(r))) // or Recheck does
	return nil
}

// PlanMend returns a name's records as Append would find them after mending, and those that it would rewrite.
// It fails as corrupt if one is damaged that neither the index nor the offered record can replace.
func (c *Catalog) PlanMend(
	ctx context.Context, offered artifact.Record,
) (records, mends []artifact.Record, err error) {
	keys, err := store.Keys(ctx, c.opts.Store, nameFolder(offered.Name), "")
	if err != nil {
		return nil, nil, err
	}
	files, err := c.load(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	for i, f := range files {
		if !f.Damaged() {
			continue
		}
		r, found := c.replacement(f.Key, offered)
		if !found {
			return nil, nil, fault.Corrupt(
				"%s in the store is damaged, and is the record of other bytes than the original %s: "+
					"bring those that its key names, or restore the file from a backup",
				f.Key, offered.Original.Digest)
		}
		files[i] = File{Key: f.Key, Record: r}
		mends = append(mends, r)
	}
	records, err = recordsOf(files)
	if err != nil {
		return nil, nil, err
	}
	return onlyOf(offered.Name, records), mends, nil
}

// replacement finds a record for a key: the index's copy, or else the offered one, dated as the key is.
func (c *Catalog) replacement(key string, offered artifact.Record) (artifact.Record, bool) {
	candidates, _ := c.opts.Index.Records(offered.Name) // a damaged index has no copy to give
	stamp, _, _ := strings.Cut(path.Base(key), "-")
	if seen, err := wire.ParseStamp(stamp); err == nil {
		offered.FirstSeen = seen
		candidates = append(candidates, offered)
	}
	i := slices.IndexFunc(candidates, func(r artifact.Record) bool { return recordKey(r) == key })
	if i < 0 {
		return artifact.Record{}, false
	}
	return candidates[i], true
}

// readMending returns a name's records, after rewriting those that are damaged.
func (c *Catalog) readMending(ctx context.Context, offered artifact.Record) ([]artifact.Record, error) {
	records, mends, err := c.PlanMend(ctx, offered)
	if err != nil {
		return nil, err
	}
	for _, r := range mends {
		if err := c.Rewrite(ctx, r); err != nil {
			return nil, err
		}
	}
	return records, nil
}
