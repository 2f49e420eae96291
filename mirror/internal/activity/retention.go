package activity

import (
	"context"
	"iter"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Retention says how long batches are kept. Zero is for ever.
type Retention struct{ Audit, Usage time.Duration }

// Expired yields the batches that are no longer to be kept, oldest first of each kind.
func (l *Log) Expired(ctx context.Context, keep Retention) iter.Seq2[store.Object, error] {
	if keep.Usage > 0 {
		keep.Usage += usageStep // UsedSince looks that much further back
	}
	return func(yield func(store.Object, error) bool) {
		for prefix, life := range map[string]time.Duration{auditPrefix: keep.Audit, usagePrefix: keep.Usage} {
			if life <= 0 {
				continue
			}
			horizon := prefix + wire.Stamp(l.clock.Now().Add(-life))
			for batch, err := range l.store.List(ctx, prefix, "") {
				if err == nil && batch.Key >= horizon {
					break
				}
				if !yield(batch, err) {
					return
				}
			}
		}
	}
}
