// Package habits remembers which assets a fleet uses and how it asks for them, across releases, replicas and restarts.
package habits

import (
	"context"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Habit is one way in which clients ask for an asset, in whichever release.
type Habit struct {
	Source string
	// Asset has anyTag's version in place of its own, if its name has one.
	Asset string
	// Base is the sibling that they hold, or else Whole or Somehow.
	Base string
}

// No asset's name starts with a dash.
const (
	// Whole is the Base of a component that clients take with none.
	Whole = "-"
	// Somehow is the Base that says no more than that an asset is used.
	Somehow = "-used"
)

// Life is how long a habit counts after it was last noted.
const Life = 30 * 24 * time.Hour

const (
	prefix = "habits/"
	anyTag = "vVERSION"

	noteEvery = 24 * time.Hour
	listEvery = time.Minute
)

// For returns the habit of asking for a name's asset with a base.
func For(name artifact.Name, base string) Habit {
	return Habit{Source: name.Source(), Asset: deltabase.AssetAt(name, anyTag), Base: base}
}

// Sample returns a name that the habit is of, though in no real release.
func (h Habit) Sample() (artifact.Name, error) { return artifact.NewName(h.Source, anyTag, h.Asset) }

func (h Habit) key() string { return prefix + h.Source + "/" + h.Asset + "/" + h.Base }

func parse(key string) (Habit, bool) {
	parts := strings.Split(strings.TrimPrefix(key, prefix), "/")
	if len(parts) != 4 {
		return Habit{}, false
	}
	return Habit{Source: parts[0] + "/" + parts[1], Asset: parts[2], Base: parts[3]}, true
}

// Book keeps each habit as a key in the store, whose time says when it was noted.
type Book struct {
	store  store.Store
	clock  *clock.Clock
	noted  *memo.Memo[Habit, struct{}]
	listed *memo.Memo[string, []Habit]
}

// New makes no request. A nil clock is the system's.
func New(s store.Store, c *clock.Clock) *Book {
	return &Book{
		store:  s,
		clock:  c,
		noted:  memo.New[Habit, struct{}](1<<14, c),
		listed: memo.New[string, []Habit](64, c),
	}
}

// IsNews reports whether a habit is worth noting. It says so once a day, so that a hit costs no write.
func (b *Book) IsNews(h Habit) bool {
	if _, noted := b.noted.Get(h); noted {
		return false
	}
	b.noted.Put(h, struct{}{}, noteEvery)
	return true
}

// Note writes a habit down.
func (b *Book) Note(ctx context.Context, h Habit) error {
	defer b.listed.Forget(h.Source)
	err := store.PutJSON(ctx, b.store, h.key(), struct{}{})
	if err != nil {
		b.noted.Forget(h)
	}
	return err
}

// Of returns a source's habits, and removes those that have lapsed.
func (b *Book) Of(ctx context.Context, source string) ([]Habit, error) {
	if all, ok := b.listed.Get(source); ok {
		return all, nil
	}
	all, err := b.list(ctx, prefix+source+"/")
	if err != nil {
		return nil, err
	}
	b.listed.Put(source, all, listEvery)
	return all, nil
}

// All is Of for every source.
func (b *Book) All(ctx context.Context) ([]Habit, error) { return b.list(ctx, prefix) }

func (b *Book) list(ctx context.Context, below string) ([]Habit, error) {
	var all []Habit
	for stored, err := range b.store.List(ctx, below, "") {
		if err != nil {
			return nil, err
		}
		h, isHabit := parse(stored.Key)
		if !isHabit {
			continue
		}
		if b.clock.Since(stored.Modified) < Life {
			all = append(all, h)
			continue
		}
		if err := b.store.Delete(ctx, stored.Key); err != nil {
			return nil, err
		}
	}
	return all, nil
}
