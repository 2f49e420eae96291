package memo

import "sync"

// Once works out each answer the first time that it is asked for, and keeps it, even an error.
// It is for what holds as long as one command. The zero value is ready, and safe for concurrent use.
type Once[K comparable, V any] struct {
	mu      sync.Mutex
	answers map[K]func() (V, error)
}

// Get returns the answer for key. Those who ask while it is being found wait for it.
func (o *Once[K, V]) Get(key K, find func() (V, error)) (V, error) {
	o.mu.Lock()
	if o.answers == nil {
		o.answers = map[K]func() (V, error){}
	}
	if o.answers[key] == nil {
		o.answers[key] = sync.OnceValues(find)
	}
	answer := o.answers[key]
	o.mu.Unlock()
	return answer()
}
