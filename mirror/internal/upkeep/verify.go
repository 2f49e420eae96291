package upkeep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// verify rehashes objects, and looks for content that is gone without gc having removed it.
func (r *run) verify(ctx context.Context) error {
	fraction := cmp.Or(r.request.Fraction, 1)
	if fraction < 0 || fraction > 1 {
		return fault.Invalid("the fraction must be above 0 and at most 1")
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	for _, err := range r.Catalog.Damage() {
		r.report.Fail(err)
	}
	if err := r.forgetCollected(ctx, s); err != nil {
		return err
	}
	// In this order a base is mended before the deltas that need it.
	for _, content := range slices.SortedFunc(maps.Keys(s.records), s.order) {
		var damaged []blobs.Object
		var problem error
		for _, o := range s.objects[content] {
			if rand.Float64() >= fraction {
				continue
			}
			r.report.Add("checked", o.Blob.Size)
			if err := r.Blobs.Check(ctx, o); errors.Is(err, artifact.ErrCorrupt) {
				damaged, problem = append(damaged, o), err
			} else if err != nil && !errors.Is(err, artifact.ErrAbsent) {
				return err
			} else if o.Kind == blobs.Delta {
				if bases, err := r.Blobs.Objects(ctx, o.Base); err == nil && len(bases) == 0 && s.marks[o.Key()].IsZero() {
					damaged, problem = append(damaged, o), fault.Corrupt("the base of its delta, %s, is missing", o.Base)
				}
			}
		}
		if len(s.objects[content]) == 0 {
			if problem, err = r.missing(ctx, content); err != nil {
				return err
			}
		}
		if problem == nil {
			continue
		}
		if records := s.records[content]; !r.request.Repair || r.request.DryRun {
			r.report.Fail(fault.Corrupt("%s: %w; 'verify --repair' mends it", records[0].Name, problem))
		} else if err := r.repair(ctx, records, damaged); err != nil {
			r.report.Fail(fault.Corrupt("%s: %w; it cannot be repaired, so publish or import it again: %w", records[0].Name, problem, err))
		} else {
			r.report.Add("repaired", records[0].Original.Size)
		}
	}
	return nil
}

// missing looks again, since the content may have been committed during the survey.
func (r *run) missing(ctx context.Context, content artifact.Digest) (problem, err error) {
	if objects, err := r.Blobs.Objects(ctx, content); err != nil || len(objects) > 0 {
		return nil, err
	}
	if _, err = r.Blobs.Store.Stat(ctx, collectedPrefix+content.Hex()); errors.Is(err, artifact.ErrAbsent) {
		return fault.Corrupt("its content is missing from the store"), nil
	}
	return nil, err
}

// repair makes good copies first, and only then removes bad ones that they did not overwrite.
func (r *run) repair(ctx context.Context, records []artifact.Record, damaged []blobs.Object) error {
	// refetch tries each name that had the wanted original, or with none any name.
	refetch := func(original artifact.Digest) error {
		err := fault.Absent("no name has these bytes")
		for _, record := range records {
			if err != nil && (original.IsZero() || record.Original.Digest == original) {
				err = r.Restore(ctx, record)
			}
		}
		return err
	}
	if len(damaged) == 0 {
		return refetch(artifact.Digest{})
	}
	for _, o := range damaged {
		var err error
		if o.Kind == blobs.Original {
			err = refetch(o.Blob.Digest)
		} else if _, err = r.Blobs.StoreZstd(ctx, records[0].Content); blobs.Lost(err) {
			err = refetch(artifact.Digest{})
		}
		if err != nil {
			return err
		}
		now, err := r.Blobs.Objects(ctx, o.Content)
		for _, other := range now {
			if other.Key() == o.Key() && (o.Kind == blobs.Delta || errors.Is(r.Blobs.Check(ctx, other), artifact.ErrCorrupt)) && len(now) > 1 {
				err = r.Blobs.Delete(ctx, other)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
