package upkeep

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// importReferences comes after the records. It notes what each address that moves gives,
// and the rules under which the mirror now has downloads.
func (u *Upkeep) importReferences(ctx context.Context, inv *bundle.Inventory) error {
	for _, r := range inv.References {
		if err := u.Catalog.ReplayReference(ctx, r); err != nil {
			return err
		}
	}
	for _, h := range inv.All() {
		address, isDownload := download.AddressOf(h.Record)
		if !isDownload || !u.Catalog.Indexed(h.Name) {
			continue
		}
		if err := u.importRule(ctx, download.RuleFor(address)); err != nil {
			return err
		}
	}
	return nil
}

func (u *Upkeep) importRule(ctx context.Context, rule download.Rule) error {
	const actor = "import"
	d, err := u.Catalog.Decisions()
	if err != nil {
		return err
	}
	if known, _ := d.Get(wire.Host, rule.String()); known.Actor == actor {
		return nil
	}
	_, err = u.Catalog.Decide(ctx, wire.Event{Kind: wire.Host, Subject: rule.String(), Actor: actor})
	return err
}
