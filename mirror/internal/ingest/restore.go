package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

func restoreKey(r artifact.Record) fillKey {
	return fillKey{name: r.Name, restoring: r.Original.Digest}
}

// Restore fetches a record's bytes again, after they were collected, dropped or damaged.
// It succeeds only if the origin still has the same content.
func (in *Ingest) Restore(ctx context.Context, r artifact.Record) error {
	if err, failed := in.failures.Get(restoreKey(r)); failed {
		return err
	}
	now, err := in.Refetch(ctx, r.Name, artifact.Digest{})
	if err != nil {
		in.rememberGone(ctx, r, err)
		return err
	}
	if now.Original == r.Original {
		return nil
	}
	if now.Content != r.Content {
		const format = "the origin now has other bytes under %s; an operator can approve %s"
		err := fault.Corrupt(format, r.Name, now.Content.Digest)
		in.rememberGone(ctx, r, err)
		return err
	}
	// Only the gzip differs. The content is back, and asking again would not bring the original.
	in.rememberGone(ctx, r, fault.Absent("the origin no longer has the original of %s", r.Name))
	return nil
}

// rememberGone spares the origin the same question for a while, unless the caller just gave up.
func (in *Ingest) rememberGone(ctx context.Context, r artifact.Record, err error) {
	if ctx.Err() != nil {
		return
	}
	life := goneFor
	if errors.Is(err, artifact.ErrUnavailable) && assetkind.Of(r.Name).HasFiles() {
		life = absentFor // an outage ends, and nothing can stand in for an archive meanwhile
	}
	in.failures.Put(restoreKey(r), err, life)
}

// OpenContent returns a record's content, restoring it if the store has lost it.
func (in *Ingest) OpenContent(ctx context.Context, r artifact.Record) (*filecache.File, error) {
	if !assetkind.Of(r.Name).Gzipped() {
		f, _, err := in.OpenOriginal(ctx, r)
		return f, err
	}
	f, err := in.blobs.OpenContent(ctx, r.Content)
	if !blobs.Lost(err) {
		return f, err
	}
	if restoreErr := in.Restore(ctx, r); restoreErr != nil {
		return nil, in.unrestored(r, err, restoreErr)
	}
	return in.blobs.OpenContent(ctx, r.Content)
}

// OpenOriginal returns a record's bytes as published. If only its content is
// left and the origin cannot help, it returns a fresh gzip of that, and says so.
func (in *Ingest) OpenOriginal(
	ctx context.Context, r artifact.Record,
) (f *filecache.File, recompressed bool, err error) {
	f, err = in.blobs.OpenOriginal(ctx, r)
	if !blobs.Lost(err) {
		return f, false, err
	}
	lost := err

	restoreErr := in.Restore(ctx, r)
	if restoreErr == nil {
		f, err = in.blobs.OpenOriginal(ctx, r)
		if !blobs.Lost(err) {
			return f, false, err
		}
		// A parent that has dropped the original can only send the content again.
		restoreErr = err
		in.failures.Put(restoreKey(r), restoreErr, goneFor)
	}

	if assetkind.Of(r.Name).Gzipped() {
		f, err = in.blobs.Regzip(ctx, r.Content)
		if !blobs.Lost(err) {
			return f, true, err
		}
		if errors.Is(err, artifact.ErrCorrupt) {
			lost = err
		}
	}
	return nil, false, in.unrestored(r, lost, restoreErr)
}

// unrestored explains a loss that the origin could not make good, and on an
// offline mirror adds it to the want-list. Damage stays damage, whatever the origin said.
func (in *Ingest) unrestored(r artifact.Record, lost, restoreErr error) error {
	if in.supply.Offline() {
		in.activity.Want(r.Name)
		restoreErr = fault.New(fault.ErrOffline, "the mirror is offline, so %s", wire.AskForRepair)
	}
	if errors.Is(lost, artifact.ErrCorrupt) {
		return fault.Corrupt("%s: %w, and it cannot be fetched again: %w", r.Name, lost, restoreErr)
	}
	return fmt.Errorf("the mirror no longer holds %s, and cannot fetch it again: %w", r.Name, restoreErr)
}

// Wanted returns the names that were asked for and never held. Upkeep adds those whose bytes are lost.
func (in *Ingest) Wanted(ctx context.Context) ([]wire.Want, error) {
	wants, err := in.activity.Wants(ctx)
	return slices.DeleteFunc(wants, func(w wire.Want) bool { return in.catalog.Knows(ctx, w) }), err
}
