// Package habits remembers how a fleet asks for each component, across releases, replicas and restarts.
package habits

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Habit is one way in which clients ask for a component.
type Habit struct {
	Source, Asset string
	// Base is the sibling that they hold. It is empty if they take the component whole.
	Base string
}

// Life is how long a habit counts after it was last noted.
const Life = 30 * 24 * time.Hour

const (
	prefix = "habits/"
	// whole stands in a key for no base. No asset's name starts so.
	whole = "-"

	noteEvery = 24 * time.Hour
	listEvery = time.Minute
)

func (h Habit) key() string { return prefix + h.Source + "/" + h.Asset + "/" + cmp.Or(h.Base, whole) }

func parse(source, key string) Habit {
	asset, base, _ := strings.Cut(strings.TrimPrefix(key, prefix+source+"/"), "/")
	return Habit{Source: source, Asset: asset, Base: strings.TrimPrefix(base, whole)}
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
		noted:  memo.New[Habit, struct{}](4096, c),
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
	var all []Habit
	for stored, err := range b.store.List(ctx, prefix+source+"/", "") {
		if err != nil {
			return nil, err
		}
		if b.clock.Since(stored.Modified) < Life {
			all = append(all, parse(source, stored.Key))
			continue
		}
		if err := b.store.Delete(ctx, stored.Key); err != nil {
			return nil, err
		}
	}
	b.listed.Put(source, all, listEvery)
	return all, nil
}
