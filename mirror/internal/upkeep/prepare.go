package upkeep

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

func (r *run) prepares(release selectedRelease) bool {
	return release.selection.Prepare || r.request.Prepare
}

// prepareHeld is sync for a release that has no origin to ask, as one that was published or imported.
func (r *run) prepareHeld(ctx context.Context, release selectedRelease) error {
	var held []artifact.Record
	for records, err := range r.upkeep.Catalog.Scan(index.Page{Source: release.src.Name, Tag: release.tag.String()}) {
		if err != nil {
			return err
		}
		record := r.upkeep.Catalog.Winner(records)
		if release.selection.Matches(record.Name.Asset()) && r.upkeep.Policy.Check(policy.Operator, record) == nil {
			held = append(held, record)
		}
	}
	if len(held) == 0 {
		return fault.Absent("the mirror holds nothing of %s that matches: see 'planton-mirror ls'", release)
	}
	c, err := r.recallOf(ctx, release.noteKey())
	if err != nil {
		return err
	}
	r.prepareAll(ctx, release.String(), c, held)
	r.saveRecall(ctx, c)
	return nil
}

// prepareAll makes the zstd, packed files and deltas of records. It is a step of the job, so a restart resumes it.
func (r *run) prepareAll(ctx context.Context, what string, c *recall, records []artifact.Record) {
	records = slices.DeleteFunc(slices.Clone(records), func(record artifact.Record) bool {
		return !derive.HasForms(record.Name)
	})
	r.progress.Begin("preparing "+what, len(records))
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(syncAtOnce)
	for _, record := range records {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			defer r.progress.Advance()
			result, err := r.prepare(ctx, record, c.last.Prepared[record.Content.Digest])
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				r.fail(ctx, fmt.Errorf("prepare %s: %w", record.Name, err))
				return nil
			}
			r.notePrepared(c, record, result)
			return nil
		})
	}
	_ = group.Wait() // problems went to the report
}

func (r *run) prepare(ctx context.Context, record artifact.Record, inStore bool) (derive.Prepared, error) {
	if r.request.DryRun {
		return derive.Prepared{Made: !inStore}, nil
	}
	result, err := r.upkeep.Derive.Prepare(ctx, record, inStore)
	if mayBeTheStore(err) && r.awaitStore(ctx) == nil {
		return r.upkeep.Derive.Prepare(ctx, record, inStore)
	}
	return result, err
}

func (r *run) notePrepared(c *recall, record artifact.Record, result derive.Prepared) {
	if result.Made {
		r.report.Add("prepared", 0)
	}
	if result.NoRoomForZstd {
		const format = "Not all zstd fits in max-zstd-size (%s), so the rest is made when a client asks"
		r.report.Note(fmt.Sprintf(format, units.Bytes(int64(r.config.MaxZstdSize))))
	} else {
		c.note(func(found *synced) { found.Prepared[record.Content.Digest] = true })
	}
	r.deltaBytes += result.DeltaBytes
	if r.deltaBytes > int64(r.config.DeltaCacheSize) {
		const format = "Not all deltas fit in delta-cache-size (%s), so some are made again when a client asks"
		r.report.Note(fmt.Sprintf(format, units.Bytes(int64(r.config.DeltaCacheSize))))
	}
}
