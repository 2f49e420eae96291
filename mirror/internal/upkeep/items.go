package upkeep

import (
	"cmp"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// itemsOf names objects for a report, in the order of their names. Content that has several is listed under each.
func (s *survey) itemsOf(verb string, objects []blobs.Object) []wire.ReportItem {
	var items []wire.ReportItem
	for _, o := range objects {
		item := wire.ReportItem{Verb: verb, Digest: o.Content, Form: string(o.Kind), Size: o.Blob.Size}
		names := s.namesOf(o.Content)
		if len(names) == 0 {
			items = append(items, item)
		}
		for _, name := range names {
			item.Name = name
			items = append(items, item)
		}
	}
	sortItems(items)
	return items
}

func (s *survey) namesOf(content artifact.Digest) (names []artifact.Name) {
	for _, record := range s.records[content] {
		if !slices.Contains(names, record.Name) {
			names = append(names, record.Name)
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
