package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// Store writes staged bytes to the store, where they stay invisible until Record.
func (in *Ingest) Store(ctx context.Context, s *Staged) error {
	_, err := in.store(ctx, s)
	return err
}

// store returns the object as it was placed.
func (in *Ingest) store(ctx context.Context, s *Staged) (blobs.Object, error) {
	placed, err := in.blobs.Place(ctx, s.object)
	if err != nil {
		return blobs.Object{}, err
	}
	if err := in.blobs.Put(ctx, placed, s.data); err != nil {
		return blobs.Object{}, err
	}
	if assetkind.Of(s.Record.Name).HasFiles() && placed.Kind == blobs.Original {
		if err := in.trees.Supersede(ctx, placed.Content); err != nil {
			return blobs.Object{}, err
		}
	}
	if s.plain != nil {
		in.blobs.WarmContent(s.Record.Content, s.plain)
	}
	return placed, nil
}

// Commit stores and records staged bytes, and returns the record that the name
// now stands for. That is an earlier one if the name was held with other bytes.
func (in *Ingest) Commit(ctx context.Context, s *Staged, actor string) (artifact.Record, error) {
	if s.stored != nil {
		return in.Record(ctx, s.Record, actor, s.stored)
	}
	placed, err := in.store(ctx, s)
	if err != nil {
		return artifact.Record{}, err
	}
	return in.record(ctx, s.Record, actor, func() error {
		if err := in.blobs.Confirm(ctx, placed, s.data); err != nil {
			return err
		}
		in.blobs.Warm(placed, s.data)
		return nil
	})
}

// Record gives a name to content that the given objects hold.
func (in *Ingest) Record(
	ctx context.Context, r artifact.Record, actor string, objects []blobs.Object,
) (artifact.Record, error) {
	return in.record(ctx, r, actor, func() error {
		for _, o := range in.blobs.Essential(objects) {
			if err := in.blobs.Confirm(ctx, o, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// record appends a record, and then calls confirm to see that no collector has taken its content meanwhile.
func (in *Ingest) record(
	ctx context.Context, r artifact.Record, actor string, confirm func() error,
) (artifact.Record, error) {
	began := time.Now()
	records, err := in.catalog.Append(ctx, r)
	if err != nil {
		return artifact.Record{}, err
	}
	if err := confirm(); err != nil {
		return artifact.Record{}, err
	}
	winner := in.catalog.Winner(records)
	last := records[len(records)-1]
	if last.Original == r.Original && !last.FirstSeen.Before(began) {
		in.noteAdded(r, records[:len(records)-1], winner, actor)
	}
	in.committed(r)
	return winner, nil
}

// noteAdded audits a record that has been added to a name's earlier ones.
func (in *Ingest) noteAdded(r artifact.Record, earlier []artifact.Record, winner artifact.Record, actor string) {
	entry := wire.Entry{Actor: actor, Subject: r.Name.String(), Digest: r.Content.Digest, Detail: r.From}
	seenBefore := slices.ContainsFunc(earlier, func(old artifact.Record) bool { return old.Original == r.Original })
	switch {
	case seenBefore:
		entry.Action = "verified"
	case winner.Content != r.Content:
		entry.Action = "changed"
		in.metrics.Changed.Inc()
		in.log.Warn("the origin has other bytes under a held name; they are held aside until approved",
			"name", r.Name, "serving", winner.Content.Digest, "offered", r.Content.Digest)
	default:
		entry.Action = "store"
	}
	in.activity.Add(entry)
}
