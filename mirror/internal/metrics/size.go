package metrics

import (
	"context"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// measured are the folders of the store that its size is of. The rest is small.
var measured = []string{"content/", "members/"}

// storeSize follows the store's size: by a listing now and then, and by this replica's writes in between.
// It knows the size of each object, so a second write of one adds nothing.
type storeSize struct {
	seed maphash.Seed
	// measuring is held for a whole listing.
	measuring sync.Mutex

	mu sync.Mutex
	// sizes are by the hash of the key. It is nil until the first listing has ended.
	sizes map[uint64]int64
	// changes are the writes since the listing in progress began, which that may miss. It is nil if there is none.
	changes map[uint64]int64
	total   int64
	// known says that total is a measurement, if only one from before a restart.
	known bool
}

// observe takes note of a call that has succeeded.
func (s *storeSize) observe(call store.Call) {
	if (call.Op != "put" && call.Op != "delete") || !isMeasured(call.Key) {
		return
	}
	key := maphash.String(s.seed, call.Key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changes != nil {
		s.changes[key] = call.Size
	}
	if s.sizes != nil {
		s.set(key, call.Size)
	}
}

func isMeasured(key string) bool {
	for _, prefix := range measured {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

func (s *storeSize) set(key uint64, size int64) {
	s.total += size - s.sizes[key]
	if size == 0 {
		delete(s.sizes, key)
	} else {
		s.sizes[key] = size
	}
}

// assume gives a figure to show until the first listing has ended.
func (s *storeSize) assume(total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.known {
		s.total = total
		s.known = true
	}
}

// StoreSize returns the bytes of content in the store. It reports false while nothing is known of that.
func (m *Metrics) StoreSize() (int64, bool) {
	m.size.mu.Lock()
	defer m.size.mu.Unlock()
	return m.size.total, m.size.known
}

// MeasureStore lists the store's content, which finds what other replicas have written and removed.
// After an error the last figure stands.
func (m *Metrics) MeasureStore(ctx context.Context, from store.Store) error {
	s := &m.size
	s.measuring.Lock()
	defer s.measuring.Unlock()
	s.mu.Lock()
	s.changes = map[uint64]int64{}
	s.mu.Unlock()

	sizes, total, err := s.list(ctx, from)

	s.mu.Lock()
	defer s.mu.Unlock()
	changes := s.changes
	s.changes = nil
	if err != nil {
		return err
	}
	s.sizes = sizes
	s.total = total
	s.known = true
	for key, size := range changes {
		s.set(key, size)
	}
	return nil
}

func (s *storeSize) list(ctx context.Context, from store.Store) (sizes map[uint64]int64, total int64, err error) {
	sizes = map[uint64]int64{}
	for _, prefix := range measured {
		for object, err := range from.List(ctx, prefix, "") {
			if err != nil {
				return nil, 0, err
			}
			sizes[maphash.String(s.seed, object.Key)] = object.Size
			total += object.Size
		}
	}
	return sizes, total, nil
}
