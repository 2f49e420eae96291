package upkeep

import (
	"cmp"
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// nameRemovals adds to the report what a dry run would remove. Content is listed under each of its
// names, and a file under those of the archives that hold it.
func (r *run) nameRemovals(ctx context.Context, s *survey, doomed []blobs.Object) error {
	listed, err := r.upkeep.reach(ctx, s, s.archives())
	if err != nil {
		return err
	}
	for _, o := range doomed {
		r.report.Add("removed", o.Blob.Size)
		owners := []artifact.Digest{o.Content}
		if o.IsMember() {
			owners = listed.archivesOf(o)
		}
		item := wire.ReportItem{Verb: "removed", Digest: o.Content, Form: string(o.Kind), Size: o.Blob.Size}
		names := s.namesOf(owners)
		if len(names) == 0 {
			r.report.Items = append(r.report.Items, item)
		}
		for _, name := range names {
			item.Name = name
			r.report.Items = append(r.report.Items, item)
		}
	}
	sortItems(r.report.Items)
	return nil
}

func (s *survey) namesOf(contents []artifact.Digest) (names []artifact.Name) {
	for _, content := range contents {
		for _, record := range s.records[content] {
			if !slices.Contains(names, record.Name) {
				names = append(names, record.Name)
			}
		}
	}
	return names
}

func sortItems(items []wire.ReportItem) {
	slices.SortFunc(items, func(a, b wire.ReportItem) int {
		return cmp.Or(
			tagorder.CompareNames(a.Name, b.Name),
			cmp.Compare(a.Digest.Hex(), b.Digest.Hex()),
			cmp.Compare(a.Form, b.Form),
		)
	})
}
