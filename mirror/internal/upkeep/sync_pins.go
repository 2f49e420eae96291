package upkeep

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// syncPins warms what a lock names. A deploy needs all of it, so a refusal or other bytes are a failure.
func (r *run) syncPins(ctx context.Context) {
	var targets []target
	pinned := map[artifact.Name]artifact.Digest{}
	for _, pin := range r.request.Pins {
		record := artifact.Record{Name: pin.Name, Content: artifact.Blob{Digest: pin.Digest}}
		if err := r.upkeep.Policy.Check(policy.Operator, record); err != nil {
			r.report.Fail(err)
			continue
		}
		pinned[pin.Name] = pin.Digest
		request := download.Request{Address: pin.URL, Index: pin.Index}
		targets = append(targets, target{name: pin.Name, request: request})
	}
	const what = "what the lock pins"
	c, err := r.recallOf(ctx, syncedKey("", r.request.Pins))
	if err != nil {
		r.fail(ctx, err)
		return
	}
	defer r.saveRecall(ctx, c)
	records := r.warmAll(ctx, what, c, targets)
	for _, held := range records {
		want := pinned[held.Name] // a dry run has no record of what it would fetch
		if !want.IsZero() && held.Content.Digest != want {
			const format = "%s is %s on the mirror, but %s in the lock"
			r.report.Fail(fault.Corrupt(format, held.Name, held.Content.Digest, want))
		}
		if !r.request.DryRun {
			r.upkeep.Derive.Used(held) // a lock says what its fleet uses
		}
	}
	if r.request.Prepare {
		r.prepareAll(ctx, what, c, records)
	}
}

// fetchDownload fetches a pinned name by its URL.
func (r *run) fetchDownload(ctx context.Context, t target) (artifact.Record, error) {
	if err := r.upkeep.Policy.CheckDownload(policy.Operator, t.request); err != nil {
		return artifact.Record{}, err
	}
	if held, err := r.upkeep.Ingest.Resolve(ctx, t.name); err == nil {
		return held, nil // a parent has it, wherever the URL has moved
	}
	answer, err := r.upkeep.Ingest.Download(ctx, t.request.For(t.name))
	if err != nil {
		return artifact.Record{}, err
	}
	if answer.Record.Name != t.name {
		return artifact.Record{}, download.MovedOn(t.request.Address, t.name)
	}
	return answer.Record, nil
}
