package upkeep

import (
	"context"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// trim bounds all that the store keeps beside what was published. Unlike gc, it never costs a name its bytes.
func (r *run) trim(ctx context.Context) error {
	if err := r.trimActivity(ctx); err != nil {
		return err
	}
	if err := r.trimJournal(ctx, r.discard); err != nil {
		return err
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if err := r.forgetSynced(ctx, s.lacks); err != nil {
		return err
	}
	return r.trimZstd(ctx, s)
}

func (r *run) trimActivity(ctx context.Context) error {
	r.progress.Begin("trimming audit and usage", 0)
	retention := activity.Retention{Audit: r.config.KeepAudit.Value(), Usage: usageLife(&r.config)}
	for batch, err := range r.upkeep.Activity.Expired(ctx, retention) {
		if err != nil {
			return err
		}
		if err := r.discard(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// usageLife is how long notes of use are kept. Zero is for ever.
func usageLife(config *serverconfig.Config) time.Duration {
	if config.KeepUsage <= 0 {
		return 0
	}
	return max(config.KeepUsage, config.KeepUsed).Value()
}

// discard counts and removes a note of the mirror's own, which no name depends on.
func (r *run) discard(ctx context.Context, note store.Object) error {
	folder, _, _ := strings.Cut(note.Key, "/")
	r.report.Add("expired from "+folder, note.Size)
	r.progress.Advance()
	return r.deleteNote(ctx, note)
}

func (r *run) deleteNote(ctx context.Context, note store.Object) error {
	if r.request.DryRun {
		return nil
	}
	return r.upkeep.Blobs.Store.Delete(ctx, note.Key)
}

// trimJournal removes the notes that are older than any index that is trusted.
func (r *run) trimJournal(ctx context.Context, remove func(context.Context, store.Object) error) error {
	horizon := catalog.JournalPrefix + wire.Stamp(r.upkeep.Clock.Now().Add(-catalog.JournalLife))
	for note, err := range r.upkeep.Blobs.Store.List(ctx, catalog.JournalPrefix, "") {
		if err != nil {
			return err
		}
		if note.Key >= horizon {
			return nil
		}
		if err := remove(ctx, note); err != nil {
			return err
		}
	}
	return nil
}
