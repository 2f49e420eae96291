// Package memo remembers a bounded number of answers, each for a while.
package memo

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Memo is safe for concurrent use. When it is full, the least used answer goes.
type Memo[K comparable, V any] struct {
	entries *lru.Cache[K, entry[V]]
}

type entry[V any] struct {
	value V
	until time.Time
}

// New returns a Memo for up to size answers.
func New[K comparable, V any](size int) *Memo[K, V] {
	entries, _ := lru.New[K, entry[V]](max(size, 1)) // it fails only for a size below one
	return &Memo[K, V]{entries}
}

// Get returns the answer for key, unless its time is up.
func (m *Memo[K, V]) Get(key K) (V, bool) {
	e, ok := m.entries.Get(key)
	if !ok || !time.Now().Before(e.until) {
		var none V
		return none, false
	}
	return e.value, true
}

// Put remembers an answer for the given time.
func (m *Memo[K, V]) Put(key K, value V, life time.Duration) {
	m.entries.Add(key, entry[V]{value, time.Now().Add(life)})
}

// Forget drops the answer for key.
func (m *Memo[K, V]) Forget(key K) { m.entries.Remove(key) }
