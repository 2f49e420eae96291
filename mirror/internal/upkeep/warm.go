package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// syncAtOnce leaves most download slots to clients, and stays far below GitHub's limit on concurrent requests.
const syncAtOnce = 4

// target is a name for sync to warm.
type target struct {
	name   artifact.Name
	listed origin.Asset
	// request is set for a download.
	request download.Request
	// secondhand marks a listed digest that is only what a parent holds, and verifies nothing.
	secondhand bool
	// optional marks a guess, which the release may well lack.
	optional bool
}

// describes reports whether the origin's list fits bytes that are held.
func (t target) describes(held artifact.Record) bool {
	if !t.listed.Digest.IsZero() {
		return held.Original.Digest == t.listed.Digest
	}
	if t.listed.Size == 0 {
		return true
	}
	return held.Original.Size == t.listed.Size && !t.listed.Updated.After(held.FirstSeen)
}

// verifies reports whether the list has a published digest for bytes that were fetched before there was one.
func (t target) verifies(held artifact.Record) bool {
	return !held.Verified && !t.secondhand && held.Original.Digest == t.listed.Digest
}

// warmAll warms each target, reports how that went, and returns the records of those that are now held.
func (r *run) warmAll(ctx context.Context, what string, c *recall, targets []target) (held []artifact.Record) {
	r.progress.Begin("fetching "+what, len(targets))
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(syncAtOnce)
	for _, t := range targets {
		if ctx.Err() != nil {
			break
		}
		if t.optional && !r.isWorthAsking(c, t.name) {
			r.progress.Advance()
			continue
		}
		group.Go(func() error {
			defer r.progress.Advance()
			record, verb, err := r.warm(ctx, c, t)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case t.optional && errors.Is(err, artifact.ErrAbsent):
				c.note(func(found *synced) { found.Absent[t.name] = r.upkeep.Clock.Now().UTC() })
			case err != nil:
				r.fail(ctx, err)
			case t.optional:
				r.report.Add(verb+", beside the modules", record.Original.Size)
			default:
				r.count(verb, t, record)
				held = append(held, record)
			}
			return nil
		})
	}
	_ = group.Wait() // problems went to the report
	return held
}

// isWorthAsking is for a name that the release may well lack.
func (r *run) isWorthAsking(c *recall, name artifact.Name) bool {
	if r.request.DryRun {
		return false // only a download would show that it exists
	}
	missed := c.last.Absent[name]
	if r.upkeep.Clock.Since(missed) > absentFor || r.upkeep.Catalog.Indexed(name) {
		return true
	}
	c.note(func(found *synced) { found.Absent[name] = missed })
	return false
}

// count adds a target to the report. A dry run also names what it would fetch.
func (r *run) count(verb string, t target, record artifact.Record) {
	size := cmp.Or(record.Original.Size, t.listed.Size)
	r.report.Add(verb, size)
	if r.request.DryRun && (verb == "fetched" || verb == "changed") {
		r.report.Items = append(r.report.Items, wire.ReportItem{Verb: verb, Name: t.name, Size: size})
	}
}

// warm fetches a name that is missing, or that the origin's list shows to have been replaced.
func (r *run) warm(ctx context.Context, c *recall, t target) (record artifact.Record, verb string, err error) {
	record, verb, err = r.fetchUnlessHeld(ctx, c, t)
	if mayBeTheStore(err) && r.awaitStore(ctx) == nil {
		record, verb, err = r.fetchUnlessHeld(ctx, c, t)
	}
	if err == nil && !record.Name.IsZero() {
		c.note(func(found *synced) { found.Stored[record.Content.Digest] = true })
	}
	return record, verb, err
}

func (r *run) fetchUnlessHeld(
	ctx context.Context, c *recall, t target,
) (record artifact.Record, verb string, err error) {
	if err := r.upkeep.Policy.CheckName(policy.Operator, t.name); errors.Is(err, artifact.ErrRefused) {
		return record, "denied", nil
	}
	records, err := r.upkeep.Catalog.Records(ctx, t.name)
	if err != nil {
		return record, "", err
	}
	if len(records) == 0 {
		record, err = r.fetchMissing(ctx, t)
		return record, "fetched", err
	}
	if slices.ContainsFunc(records, t.describes) {
		return r.keepWarm(ctx, c, t, r.upkeep.Catalog.Winner(records))
	}
	record, err = r.fetchReplaced(ctx, t, records)
	if record.Content != r.upkeep.Catalog.Winner(records).Content {
		return record, "changed", err
	}
	return record, "fetched", err
}

func (r *run) fetchMissing(ctx context.Context, t target) (artifact.Record, error) {
	if r.request.DryRun {
		return artifact.Record{}, nil
	}
	if !t.request.Address.IsZero() {
		return r.fetchDownload(ctx, t)
	}
	return r.upkeep.Ingest.Expect(ctx, t.name, t.listed.Digest, r.syncedForm())
}

// syncedForm says what sync keeps of an archive. Some clients can use only the
// published bytes, so a child does without them only if it is set to drop originals.
func (r *run) syncedForm() ingest.Form {
	if r.config.DropOriginals {
		return ingest.Files
	}
	return ingest.Content
}

// objectsToKeep returns what the store has of a record that is enough for sync.
func (r *run) objectsToKeep(ctx context.Context, record artifact.Record) ([]blobs.Object, error) {
	if r.syncedForm() == ingest.Files {
		return r.upkeep.objectsOf(ctx, record)
	}
	return r.upkeep.Blobs.Objects(ctx, record.Content.Digest)
}

// fetchReplaced fetches a name none of whose records fits the origin's list.
func (r *run) fetchReplaced(ctx context.Context, t target, held []artifact.Record) (artifact.Record, error) {
	if r.request.DryRun {
		return artifact.Record{}, nil
	}
	record, err := r.upkeep.Ingest.Refetch(ctx, t.name, t.listed.Digest)
	if errors.Is(err, artifact.ErrCorrupt) && !t.listed.Digest.IsZero() {
		return record, fmt.Errorf("%w\nThe bytes that it holds and serves under that name do not match either: "+
			"'planton-mirror block %s --reason TEXT' stops them", err, r.upkeep.Catalog.Winner(held).Content.Digest)
	}
	return record, err
}

// keepWarm sees to a name that is already recorded.
func (r *run) keepWarm(
	ctx context.Context, c *recall, t target, record artifact.Record,
) (artifact.Record, string, error) {
	r.upkeep.Activity.Use(record.Content.Digest) // gc must not undo sync
	if c.stored[record.Content.Digest] && !t.verifies(record) {
		return record, "held", nil
	}
	objects, err := r.objectsToKeep(ctx, record)
	switch {
	case err != nil:
		return record, "", err
	case len(objects) == 0 && r.request.DryRun:
		return artifact.Record{}, "fetched", nil
	case len(objects) == 0:
		return record, "fetched", r.upkeep.Ingest.Restore(ctx, record) // a record outlives its content
	case r.request.DryRun || !t.verifies(record):
		return record, "held", nil
	}
	record.Verified = true
	record, err = r.upkeep.Ingest.Record(ctx, record, policy.Operator.Name, objects)
	return record, "held", err
}
