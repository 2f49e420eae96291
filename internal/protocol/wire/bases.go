package wire

import "github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"

// smallestDelta is the size of file below which a delta saves less than its request costs.
const smallestDelta = 32 << 10

// BasesIn returns the files of other versions of a file's archive that it can be made from, in their order.
// If one has the very same bytes, it is the only one.
func (i Item) BasesIn(others []deltabase.Archive) []Item {
	var bases []Item
	for _, other := range others {
		file, ok := deltabase.Counterpart(i.Record.Name, i.File, other)
		if !ok {
			continue
		}
		base := Item{Record: other.Record, File: file}
		if base.Blob() == i.Blob() {
			return []Item{base}
		}
		if i.File.Size >= smallestDelta {
			bases = append(bases, base)
		}
	}
	return bases
}

// TwinIn returns the one of bases that has the item's own bytes.
func (i Item) TwinIn(bases []Item) (Item, bool) {
	for _, base := range bases {
		if base.Blob() == i.Blob() {
			return base, true
		}
	}
	return Item{}, false
}
