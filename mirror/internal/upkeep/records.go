package upkeep

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

func (r *run) repairs() bool { return r.request.Repair && !r.request.DryRun }

// verifyRecords compares a share of the index's records with their files, and looks at all that it could not index.
func (r *run) verifyRecords(ctx context.Context, s *survey, fraction float64) error {
	var chosen []artifact.Record
	for _, records := range s.records {
		if rand.Float64() < fraction {
			chosen = append(chosen, records...)
		}
	}
	r.progress.Begin("checking records", len(chosen))
	for batch := range slices.Chunk(chosen, 1000) {
		files, err := r.upkeep.Catalog.Files(ctx, batch)
		if err != nil {
			return err
		}
		for i, file := range files {
			r.progress.Advance()
			if err := r.verifyRecord(ctx, s, batch[i], file); err != nil {
				return err
			}
		}
	}
	for _, u := range r.upkeep.Catalog.Unreadable() {
		r.refetchRecord(ctx, u)
	}
	return nil
}

// verifyRecord reports a file that is not the record that the index has, or rewrites it.
func (r *run) verifyRecord(ctx context.Context, s *survey, indexed artifact.Record, file catalog.File) error {
	var problem string
	switch {
	case file.Damaged():
		problem = "damaged"
	case errors.Is(file.Err, artifact.ErrAbsent):
		problem = "missing"
	case errors.Is(file.Err, artifact.ErrRefused), errors.Is(file.Err, artifact.ErrCorrupt):
		// The format is newer, or not known.
		r.report.Fail(file.Err)
		return nil
	case file.Record.Content == indexed.Content && file.Record.Original == indexed.Original:
		return nil // the rest may differ, if another replica has mended it
	case s.bearsOut(indexed, file.Record):
		problem = "damaged"
	default:
		r.report.Fail(fault.Corrupt(
			"%s: the index and %s in the store disagree: restore the file from a backup, or if it is right, "+
				"stop the mirror and delete index.db", indexed.Name, file.Key))
		return nil
	}
	if !r.repairs() {
		r.report.Fail(fault.Corrupt("%s: its record %s is %s; 'verify --repair' mends it",
			indexed.Name, file.Key, problem))
		return nil
	}
	if err := r.upkeep.Catalog.Rewrite(ctx, indexed); err != nil {
		return err
	}
	r.report.Add("repaired", 0)
	return nil
}

// bearsOut reports whether the store's content speaks for one of two well-formed records, and against the other.
// The index alone cannot: it may have been built from damage that has since been put right.
func (s *survey) bearsOut(right, wrong artifact.Record) bool {
	return len(s.objects[right.Content.Digest]) > 0 && len(s.objects[wrong.Content.Digest]) == 0
}

// refetchRecord reports a record of which there is no copy, or mends it if the origin still has the same bytes.
func (r *run) refetchRecord(ctx context.Context, u catalog.Unreadable) {
	if !errors.Is(u.Err, artifact.ErrCorrupt) {
		r.report.Fail(u.Err)
		return
	}
	if r.config.Offline {
		r.report.Fail(fault.Corrupt("%s: its record is damaged, and the index has no copy: %s",
			u.Name, wire.AskForRepair))
		return
	}
	if !r.repairs() {
		r.report.Fail(u.Err)
		return
	}
	if _, err := r.upkeep.Ingest.Refetch(ctx, u.Name, artifact.Digest{}); err != nil {
		r.report.Fail(fault.Corrupt("%s: its record is damaged; %s", u.Name, unrepaired(err)))
		return
	}
	r.report.Add("repaired", 0)
}
