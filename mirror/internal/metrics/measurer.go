package metrics

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const (
	// StepInterval is how often [Measurer.Step] should be called.
	StepInterval = time.Minute
	// measureInterval is the longest time between two listings.
	measureInterval = 6 * time.Hour
)

// Measurer decides when the store is listed for its size. It is for one goroutine.
type Measurer struct {
	Metrics *Metrics
	Store   store.Store
	// Indexed returns the published bytes of all that the index has, with no request to the store.
	Indexed func() (int64, error)

	// listedAt is when the last listing ended. stored is what it found, and indexed what the index had before it.
	listedAt        time.Time
	stored, indexed int64
}

// Step lists the store if that is due. After an error it still is.
func (m *Measurer) Step(ctx context.Context) error {
	indexed, err := m.Indexed()
	if err != nil {
		indexed = m.indexed // the interval alone decides
	}
	if !m.isDue(indexed) {
		return nil
	}
	if err := m.Metrics.MeasureStore(ctx, m.Store); err != nil {
		return err
	}
	m.listedAt = m.Metrics.Clock.Now()
	m.stored, _ = m.Metrics.StoreSize()
	m.indexed = indexed
	return nil
}

// isDue compares growth and not totals, since deltas and gc leave a store far smaller than its index says.
// Others must have added half as much again, so listings get rarer as the store grows.
func (m *Measurer) isDue(indexed int64) bool {
	if m.listedAt.IsZero() || m.Metrics.Clock.Since(m.listedAt) >= measureInterval {
		return true
	}
	stored, _ := m.Metrics.StoreSize()
	writtenHere := max(0, stored-m.stored)
	return indexed-m.indexed-writtenHere > stored/2
}
