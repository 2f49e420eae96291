package upkeep

import (
	"context"
	"fmt"

	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// baselines returns the decisions that keep from collection what the next bundle will build on.
func baselines(inv *bundle.Inventory) (events []wire.Event) {
	for _, h := range bundle.Newest(inv.All()) { // in order of source
		src := h.Name.Source()
		if len(events) == 0 || events[len(events)-1].Subject != src {
			events = append(events, wire.Event{
				ID:      fmt.Sprintf("%s-baseline%d", wire.Stamp(inv.Created), len(events)),
				Time:    inv.Created,
				Kind:    wire.Baseline,
				Subject: src,
			})
		}
		last := &events[len(events)-1]
		last.Digests = append(last.Digests, h.Content.Digest)
	}
	return events
}

// Inventory lists what the mirror holds, for an export outside to leave out, and what it has lost, for that
// export to carry. It keeps the likely bases from collection.
func (u *Upkeep) Inventory(ctx context.Context) (*bundle.Inventory, error) {
	h, err := u.holdings(ctx)
	if err != nil {
		return nil, err
	}
	inv := bundle.NewInventory()
	inv.Lost = h.lost
	inv.Earlier = h.usable
	for _, e := range baselines(inv) {
		if _, err := u.Catalog.Replay(ctx, e); err != nil {
			return nil, err
		}
	}
	return inv, nil
}
