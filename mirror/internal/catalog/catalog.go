// Package catalog is the mirror's memory: what each name means, and what
// operators have decided. Both live in the store. The index and the decisions
// held in memory follow it, which is how replicas agree with no other service.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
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
	return c, c.RefreshDecisions(ctx)
}

// nameFolder escapes a tag's slashes with "~", which no tag contains.
func nameFolder(n artifact.Name) string {
	return recordPrefix + n.Source() + "/" + strings.ReplaceAll(n.Tag(), "/", "~") + "/" + n.Asset() + "/"
}

// recordKey holds the time as well as the digest, so that a second writer adds
// a record and cannot change when the name was first seen.
func recordKey(r artifact.Record) string {
	return nameFolder(r.Name) + wire.Stamp(r.FirstSeen) + "-" + r.Original.Digest.Hex() + ".json"
}

// heal replaces an index that has shown damage.
func (c *Catalog) heal(err error) error {
	if !errors.Is(err, artifact.ErrCorrupt) {
		return err
	}
	c.opts.Log.Warn("the index is damaged and will be rebuilt from the store", "error", err)
	return fault.Unavailable("the index is being rebuilt; try again: %w", cmp.Or(c.resetIndex(), err))
}

// Records returns a name's records, earliest first.
func (c *Catalog) Records(ctx context.Context, name artifact.Name) ([]artifact.Record, error) {
	records, err := c.opts.Index.Records(name)
	if c.heal(err) == nil && len(records) > 0 {
		return records, nil
	}
	return c.Reload(ctx, name)
}

// Reload is Records from the store itself, past the index.
func (c *Catalog) Reload(ctx context.Context, name artifact.Name) ([]artifact.Record, error) {
	records, err := c.read(ctx, name)
	if err == nil && len(records) > 0 {
		c.remember(records)
	}
	return records, err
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
	return onlyOf(name, records), err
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
	approval, _ := c.decisions.Load().Get(wire.Approve, winner.Name.String())
	if i := slices.IndexFunc(records, func(r artifact.Record) bool { return r.Content.Digest.String() == approval.Value }); i >= 0 {
		winner = records[i]
	}
	winner.Verified = slices.ContainsFunc(records, func(r artifact.Record) bool { return r.Original == winner.Original && r.Verified })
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
	saysAsMuch := func(held artifact.Record) bool { return held.Original == r.Original && (held.Verified || !r.Verified) }
	if !slices.ContainsFunc(records, saysAsMuch) {
		r.FirstSeen = c.opts.Clock.Now().UTC()
		if n := len(records); n > 0 && !r.FirstSeen.After(records[n-1].FirstSeen) {
			r.FirstSeen = records[n-1].FirstSeen.Add(time.Nanosecond) // a slow clock must not take the name
		}
		if err := store.PutJSON(ctx, c.opts.Store, recordKey(r), r); err != nil {
			return nil, err
		}
		// Another replica may have written at the same moment.
		if records, err = c.read(ctx, r.Name); err != nil {
			return nil, err
		}
	}
	if len(records) == 0 {
		return nil, fault.Unavailable("the store does not list what was just written to it: it must be strongly consistent")
	}
	if err := store.PutJSON(ctx, c.opts.Store, store.TimedKey(JournalPrefix, c.opts.Clock.Now()), records); err != nil {
		return nil, err
	}
	c.remember(records)
	return records, nil
}
