package upkeep

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
)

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
		if c.last.Prepared[record.Content.Digest] {
			c.note(func(found *synced) { found.Prepared[record.Content.Digest] = true })
			r.progress.Advance()
			continue
		}
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			defer r.progress.Advance()
			result, err := r.prepare(ctx, record)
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

func (r *run) prepare(ctx context.Context, record artifact.Record) (derive.Prepared, error) {
	if r.request.DryRun {
		return derive.Prepared{}, nil
	}
	return r.upkeep.Derive.Prepare(ctx, record)
}

func (r *run) notePrepared(c *recall, record artifact.Record, result derive.Prepared) {
	r.report.Add("prepared", 0)
	c.note(func(found *synced) { found.Prepared[record.Content.Digest] = true })
	if result.NoRoomForZstd {
		const format = "Not all zstd fits in max-zstd-size (%s), so the rest is made when a client asks"
		r.report.Note(fmt.Sprintf(format, units.Bytes(int64(r.config.MaxZstdSize))))
	}
	r.deltaBytes += result.DeltaBytes
	if r.deltaBytes > int64(r.config.DeltaCacheSize) {
		const format = "Not all deltas fit in delta-cache-size (%s), so some are made again when a client asks"
		r.report.Note(fmt.Sprintf(format, units.Bytes(int64(r.config.DeltaCacheSize))))
	}
}
