package upkeep

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// trimZstd removes the oldest spare zstd, in two phases as gc does, so that the store has room for new.
func (r *run) trimZstd(ctx context.Context, s *survey) error {
	if err := r.sweep(ctx, s, r.excessZstd, r.checkOriginal); err != nil {
		return err
	}
	if r.report.Totals["removed"].Count > 0 {
		r.upkeep.Derive.ZstdRemoved()
	}
	return nil
}

// excessZstd returns the oldest of what is spare, until the rest takes three quarters of max-zstd-size.
func (r *run) excessZstd(_ context.Context, s *survey) ([]blobs.Object, error) {
	spare := s.spareZstd()
	slices.SortFunc(spare, func(a, b blobs.Object) int { return b.Modified.Compare(a.Modified) })
	room := int64(r.config.MaxZstdSize) / 4 * 3
	for i, o := range spare {
		room -= o.Blob.Size
		if room < 0 {
			return spare[i:], nil
		}
	}
	return nil, nil
}

// spareZstd leaves out what a compaction has built on. It counts on no original that is marked or claimed,
// and compact on no such zstd, so the two cannot each remove what the other takes to be there.
func (s *survey) spareZstd() (spare []blobs.Object) {
	isBase := s.bases()
	for content, objects := range s.objects {
		if isBase[content] {
			continue
		}
		lasting := slices.DeleteFunc(slices.Clone(objects), s.threatened)
		for _, o := range objects {
			if blobs.Spare(o, lasting) {
				spare = append(spare, o)
			}
		}
	}
	return spare
}

// bases returns the content that some delta applies to.
func (s *survey) bases() map[artifact.Digest]bool {
	isBase := map[artifact.Digest]bool{}
	for _, objects := range s.objects {
		for _, o := range objects {
			if o.Kind == blobs.Delta {
				isBase[o.Base] = true
			}
		}
	}
	return isBase
}

// checkOriginal reads the original that a zstd's content is to be left with.
func (r *run) checkOriginal(ctx context.Context, s *survey, zstd blobs.Object) error {
	for _, o := range s.objects[zstd.Content] {
		if o.Kind == blobs.Original && !s.threatened(o) {
			return r.upkeep.Blobs.Check(ctx, o)
		}
	}
	return fault.Absent("%s has no original", s.describe(zstd.Content))
}
