package ingest

import (
	"cmp"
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

// Restore fetches a record's bytes again, after they were collected, dropped or damaged.
// It succeeds only if the origin still has the same content.
func (in *Ingest) Restore(ctx context.Context, r artifact.Record) error {
	key := fillKey{name: r.Name, restoring: r.Original.Digest}
	if err := in.recentFailure(key); err != nil {
		return err
	}
	now, err := in.Refetch(ctx, r.Name, artifact.Digest{})
	if err == nil && now.Original == r.Original {
		return nil
	} else if err == nil && now.Content != r.Content {
		err = fault.Corrupt("the origin now has other bytes under %s; an operator can approve %s", r.Name, now.Content.Digest)
	}
	if ctx.Err() == nil {
		// Also when only the gzip differs: asking again would not bring the original back.
		in.failures.Put(key, cmp.Or(err, fault.Absent("the origin no longer has the original of %s", r.Name)), goneFor)
	}
	return err
}

// OpenContent returns a record's content, restoring it if the store has lost it.
func (in *Ingest) OpenContent(ctx context.Context, r artifact.Record) (*filecache.File, error) {
	if !assetkind.Of(r.Name).Gzipped() {
		f, _, err := in.OpenOriginal(ctx, r)
		return f, err
	}
	f, err := in.Blobs.OpenContent(ctx, r.Content)
	if !blobs.Lost(err) {
		return f, err
	}
	if restoreErr := in.Restore(ctx, r); restoreErr != nil {
		return nil, in.unrestored(r, err, restoreErr)
	}
	return in.Blobs.OpenContent(ctx, r.Content)
}

// OpenOriginal returns a record's bytes as published. If only its content is
// left and the origin cannot help, it returns a fresh gzip of that, and says so.
func (in *Ingest) OpenOriginal(ctx context.Context, r artifact.Record) (f *filecache.File, recompressed bool, err error) {
	if f, err = in.Blobs.OpenOriginal(ctx, r); !blobs.Lost(err) {
		return f, false, err
	}
	lost := err
	if err = in.Restore(ctx, r); err == nil {
		if f, err = in.Blobs.OpenOriginal(ctx, r); !blobs.Lost(err) {
			return f, false, err
		}
		// A parent that has dropped the original can only send the content again.
		in.failures.Put(fillKey{name: r.Name, restoring: r.Original.Digest}, err, goneFor)
	}
	if assetkind.Of(r.Name).Gzipped() {
		f, contentErr := in.Blobs.Regzip(ctx, r.Content)
		if !blobs.Lost(contentErr) {
			return f, true, contentErr
		}
		if errors.Is(contentErr, artifact.ErrCorrupt) {
			lost = contentErr
		}
	}
	return nil, false, in.unrestored(r, lost, err)
}

// unrestored explains a loss that the origin could not make good, and on an
// offline mirror adds it to the want-list. Damage stays damage, whatever the origin said.
func (in *Ingest) unrestored(r artifact.Record, lost, restoreErr error) error {
	if in.Offline {
		in.Activity.Want(r.Name)
		restoreErr = fault.New(fault.ErrOffline, "the mirror is offline, so %s", wire.AskForRepair)
	}
	if errors.Is(lost, artifact.ErrCorrupt) {
		return fault.Corrupt("%s: %w, and it cannot be fetched again: %w", r.Name, lost, restoreErr)
	}
	return fmt.Errorf("the mirror no longer holds %s, and cannot fetch it again: %w", r.Name, restoreErr)
}

// Wanted returns the names that were asked for and never held. Upkeep adds those whose bytes are lost.
func (in *Ingest) Wanted(ctx context.Context) ([]wire.Want, error) {
	wants, err := in.Activity.Wants(ctx)
	return slices.DeleteFunc(wants, func(w wire.Want) bool { return in.Catalog.Indexed(w.Name) }), err
}
