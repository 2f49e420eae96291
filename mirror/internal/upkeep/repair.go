package upkeep

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// repair makes good copies first, and only then removes bad ones that they did not overwrite.
// records are those of one content. With no bad objects, the content is missing.
func (r *run) repair(ctx context.Context, records []artifact.Record, bad []blobs.Object) error {
	if len(bad) == 0 {
		return r.restoreAny(ctx, records)
	}
	for _, o := range bad {
		if err := r.replaceObject(ctx, records, o); err != nil {
			return err
		}
		if err := r.dropIfStillBad(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

// replaceObject stores what can stand in for a bad object. Only an origin has an original.
func (r *run) replaceObject(ctx context.Context, records []artifact.Record, bad blobs.Object) error {
	if bad.Kind == blobs.Original {
		hadOtherBytes := func(record artifact.Record) bool { return !bad.IsOriginalOf(record) }
		return r.restoreAny(ctx, slices.DeleteFunc(slices.Clone(records), hadOtherBytes))
	}
	_, err := r.upkeep.Blobs.StoreZstd(ctx, records[0].Content)
	if blobs.Lost(err) {
		return r.restoreAny(ctx, records)
	}
	return err
}

// restoreAny fetches each record's bytes again until that succeeds, and otherwise returns the last error.
func (r *run) restoreAny(ctx context.Context, records []artifact.Record) error {
	err := fault.Absent("no name has these bytes")
	for _, record := range records {
		err = r.upkeep.Ingest.Restore(ctx, record)
		if err == nil {
			return nil
		}
	}
	return err
}

// dropIfStillBad removes an object that the repair did not overwrite, if the content is there whole beside it.
func (r *run) dropIfStillBad(ctx context.Context, bad blobs.Object) error {
	objects, err := r.upkeep.Blobs.Objects(ctx, bad.Content)
	if err != nil {
		return err
	}
	whole, err := r.soundWholes(ctx, objects)
	if err != nil {
		return err
	}
	hasBadKey := func(o blobs.Object) bool { return o.Key() == bad.Key() }
	gone := !slices.ContainsFunc(objects, hasBadKey)
	overwritten := slices.ContainsFunc(whole, hasBadKey)
	if gone || overwritten || len(whole) == 0 {
		return nil
	}
	return r.upkeep.Blobs.DeleteBad(ctx, bad, whole)
}

// soundWholes reads the objects that are no deltas, and returns those that match their keys.
func (r *run) soundWholes(ctx context.Context, objects []blobs.Object) ([]blobs.Object, error) {
	var sound []blobs.Object
	for _, o := range objects {
		if o.Kind == blobs.Delta {
			continue
		}
		err := r.upkeep.Blobs.Check(ctx, o)
		if blobs.Lost(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		sound = append(sound, o)
	}
	return sound, nil
}
