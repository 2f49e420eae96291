package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
)

// importPlan says what an import does with each name that is not simply held.
type importPlan struct {
	fresh map[artifact.Name]bool
	// mends are the names with a damaged record that the import rewrites.
	mends map[artifact.Name]bool
	// unmendable are those whose damaged record is of other bytes. They stay as they are, and stop no other name.
	unmendable map[artifact.Name]error
}

// planImport finds what would stop an import before any of it is read.
func (u *Upkeep) planImport(ctx context.Context, inv *bundle.Inventory) (importPlan, error) {
	plan := importPlan{
		fresh:      map[artifact.Name]bool{},
		mends:      map[artifact.Name]bool{},
		unmendable: map[artifact.Name]error{},
	}
	var fresh []artifact.Record
	for _, r := range inv.Records {
		records, err := u.Catalog.Reload(ctx, r.Name)
		if errors.Is(err, artifact.ErrCorrupt) {
			records, _, err = u.Catalog.PlanMend(ctx, r)
			if errors.Is(err, artifact.ErrCorrupt) {
				plan.unmendable[r.Name] = err
				continue
			}
			plan.mends[r.Name] = true
		}
		if err != nil {
			return importPlan{}, err
		}
		if slices.ContainsFunc(records, func(held artifact.Record) bool { return held.Content == r.Content }) {
			continue
		}
		if len(records) > 0 {
			if err := inv.CheckConflict(u.Catalog.Winner(records), r); err != nil {
				return importPlan{}, err
			}
		}
		plan.fresh[r.Name] = true
		fresh = append(fresh, r)
	}
	if err := u.checkImportFits(fresh); err != nil {
		return importPlan{}, err
	}
	return plan, nil
}

// checkImportFits needs local room for what stays there, and to stage the largest asset.
func (u *Upkeep) checkImportFits(fresh []artifact.Record) error {
	var lasting, staging int64
	for _, r := range fresh {
		lasting += r.Original.Size
		staging = max(staging, 2*r.Content.Size+r.Original.Size)
	}
	if u.Blobs.Path == nil {
		lasting = 0 // it goes to the bucket
	}
	return bundle.CheckSpace(u.Config.Now().DataDir, lasting+staging-u.Blobs.Cache.Used()) // the cache gives way
}
