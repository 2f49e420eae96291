package api

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// memo remembers a bounded number of answers for a while.
type memo[K comparable, V any] struct {
	life    time.Duration
	entries *lru.Cache[K, remembered[V]]
}

type remembered[V any] struct {
	value V
	until time.Time
}

func newMemo[K comparable, V any](life time.Duration) *memo[K, V] {
	entries, _ := lru.New[K, remembered[V]](4096) // fails only for a size below one
	return &memo[K, V]{life, entries}
}

func (m *memo[K, V]) get(key K, load func() V) V {
	if entry, ok := m.entries.Get(key); ok && time.Now().Before(entry.until) {
		return entry.value
	}
	value := load()
	m.entries.Add(key, remembered[V]{value, time.Now().Add(m.life)})
	return value
}
