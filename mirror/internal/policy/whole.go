package policy

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	// A small index is rebuilt in moments, so a listing waits for it this often and this long.
	rebuildWaits = 40
	rebuildWait  = 50 * time.Millisecond
	// JournalLag is how far an answer may be behind what other replicas have committed.
	JournalLag = 100 * time.Millisecond
)

// AwaitWholeIndex fails unless a listing would be whole, and judged by current decisions.
func (p *Policy) AwaitWholeIndex(ctx context.Context) error {
	if _, err := p.Catalog.Decisions(); err != nil {
		return err
	}
	for range rebuildWaits {
		if p.Catalog.Complete() {
			return p.Catalog.CatchUp(ctx, JournalLag)
		}
		if err := clock.Sleep(ctx, rebuildWait); err != nil {
			return err
		}
	}
	return fault.Unavailable("the index is being rebuilt, so a listing would be incomplete; try again")
}
