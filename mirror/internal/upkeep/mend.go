package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// checkRequired examines what a bundle takes to be here already. It fails, and names every gap, if the
// import cannot do without one. Otherwise it returns the damage that the import will leave as it is.
func (u *Upkeep) checkRequired(ctx context.Context, inv *bundle.Inventory) (damage []error, err error) {
	e := newExaminer(u.Blobs)
	var gaps []error
	for _, h := range inv.Earlier {
		if !h.Required {
			continue
		}
		records, err := u.Catalog.Records(ctx, h.Name)
		recordDamaged := errors.Is(err, artifact.ErrCorrupt)
		if err != nil && !recordDamaged {
			return nil, err
		}
		c, err := e.examine(ctx, h.Content.Digest)
		if err != nil {
			return nil, err
		}
		asFiles := false
		if c.empty() {
			asFiles, err = u.holdsFiles(ctx, h.Content.Digest, e.rehash)
			if err != nil {
				return nil, err
			}
		}
		switch {
		case len(records) == 0 && !recordDamaged:
			gaps = append(gaps, h.Missing())
		case asFiles:
			continue
		case c.empty():
			u.Activity.Want(h.Name)
			gaps = append(gaps, fault.Absent("%w; or %s", h.Missing(), wire.AskForRepair))
		case c.usable() && !recordDamaged:
			continue
		case inv.BuildsOn(h.Content) && !u.canOpen(ctx, h.Content):
			gaps = append(gaps, fault.Corrupt("the base %s is damaged here: %s first", h.Name, wire.AskForRepair))
		default:
			damage = append(damage, fault.Corrupt("%s is damaged here: %s", h.Name, wire.AskForRepair))
		}
	}
	if len(gaps) > 0 {
		return nil, errors.Join(slices.Concat(gaps, damage)...)
	}
	return damage, nil
}

// canOpen reports whether content can still be had, as it can from the cache after the store's copy is damaged.
func (u *Upkeep) canOpen(ctx context.Context, content artifact.Blob) bool {
	f, err := u.Blobs.OpenContent(ctx, content)
	if err != nil {
		return !blobs.Lost(err)
	}
	f.Close()
	return true
}

// dropReplaced removes the bad objects of the content that a bundle carried, where a sound one now stands beside them.
func (u *Upkeep) dropReplaced(ctx context.Context, inv *bundle.Inventory) error {
	suspects, err := u.Activity.Suspects(ctx)
	if err != nil {
		return err
	}
	e := newExaminer(u.Blobs)
	e.rehash = u.inDoubt(suspects) // the import has just read or written the others
	for _, o := range inv.Objects {
		c, err := e.examine(ctx, o.Content.Digest)
		if err != nil {
			return err
		}
		if !c.usable() {
			continue
		}
		for _, bad := range c.bad() {
			if err := u.Blobs.DeleteBad(ctx, bad, c.sound); err != nil {
				return err
			}
		}
		if suspects[o.Content.Digest] {
			if err := u.Activity.Clear(ctx, o.Content.Digest); err != nil {
				return err
			}
		}
	}
	return nil
}
