package catalog

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// referencePrefix has a folder for each address that moves, with a note of each answer that it has given.
const referencePrefix = "references/"

func referenceFolder(address download.Address) string { return referencePrefix + address.Key() + "/" }

// Reference returns the newest note of what an address gave. It is absent if there is none that can be read.
func (c *Catalog) Reference(ctx context.Context, address download.Address) (download.Reference, error) {
	keys, err := store.Keys(ctx, c.opts.Store, referenceFolder(address), "")
	if err != nil {
		return download.Reference{}, err
	}
	newest, found, err := c.newestNote(ctx, keys)
	if err == nil && found < 0 {
		return download.Reference{}, fault.Absent("the mirror does not hold %s", address)
	}
	return newest, err
}

// newestNote returns the last of a folder's notes that is sound, and its place in keys or -1.
func (c *Catalog) newestNote(ctx context.Context, keys []string) (download.Reference, int, error) {
	for i, key := range slices.Backward(keys) {
		note, err := store.GetJSON[download.Reference](ctx, c.opts.Store, key)
		if errors.Is(err, artifact.ErrUnavailable) {
			return download.Reference{}, -1, err
		}
		if err := ctx.Err(); err != nil {
			return download.Reference{}, -1, err
		}
		if err == nil && note.IsValid() && strings.HasPrefix(key, referenceFolder(note.URL)) {
			return note, i, nil
		}
	}
	return download.Reference{}, -1, nil
}

// Refer notes a new answer, later than the last. Its name has a record already.
func (c *Catalog) Refer(ctx context.Context, next, last download.Reference) (download.Reference, error) {
	next.Time = c.nowAfter(last.Time)
	return next, c.ReplayReference(ctx, next)
}

// ReplayReference notes an answer with the time that it was given elsewhere, so that an old one undoes nothing.
func (c *Catalog) ReplayReference(ctx context.Context, r download.Reference) error {
	return store.PutJSON(ctx, c.opts.Store, referenceFolder(r.URL)+wire.Stamp(r.Time)+".json", r)
}

// References returns the newest note of every address, and the keys of the notes that those have replaced.
func (c *Catalog) References(ctx context.Context) (current []download.Reference, replaced []string, err error) {
	all, err := store.Keys(ctx, c.opts.Store, referencePrefix, "")
	if err != nil {
		return nil, nil, err
	}
	folders := map[string][]string{}
	for _, key := range all {
		folders[path.Dir(key)] = append(folders[path.Dir(key)], key)
	}
	for _, keys := range folders {
		newest, found, err := c.newestNote(ctx, keys)
		if err != nil {
			return nil, nil, err
		}
		if found >= 0 {
			current = append(current, newest)
			replaced = append(replaced, keys[:found]...)
		}
	}
	return current, replaced, nil
}

// Knows reports whether what was wanted has come since. In doubt, it has not.
func (c *Catalog) Knows(ctx context.Context, want wire.Want) bool {
	if !want.Name.IsZero() {
		return c.Indexed(want.Name)
	}
	_, err := c.Reference(ctx, want.URL)
	return err == nil
}
