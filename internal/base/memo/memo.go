// Package memo remembers a bounded number of answers, each for a while.
// It is the one expiring cache: whatever is believed for a time is kept here.
package memo

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
)

// Memo is safe for concurrent use. When it is full, the least used answer goes.
type Memo[K comparable, V any] struct {
	entries *lru.Cache[K, entry[V]]
	clock   *clock.Clock
}

type entry[V any] struct {
	value V
	until time.Time
}

// New returns a Memo for up to size answers, which age by c. A nil c is the system's clock.
func New[K comparable, V any](size int, c *clock.Clock) *Memo[K, V] {
	entries, _ := lru.New[K, entry[V]](max(size, 1)) // it fails only for a size below one
	return &Memo[K, V]{entries: entries, clock: c}
}

// Get returns the answer for key, unless its time is up.
func (m *Memo[K, V]) Get(key K) (V, bool) {
	e, ok := m.entries.Get(key)
	if !ok || !m.clock.Now().Before(e.until) {
		var none V
		return none, false
	}
	return e.value, true
}

// Put remembers an answer for the given time.
func (m *Memo[K, V]) Put(key K, value V, life time.Duration) {
	m.entries.Add(key, entry[V]{value, m.clock.Now().Add(life)})
}

// Forget drops the answer for key.
func (m *Memo[K, V]) Forget(key K) { m.entries.Remove(key) }
