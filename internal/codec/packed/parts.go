package packed

import (
	"cmp"
	"slices"
	"sort"

	"github.com/planton-mirror/planton-mirror/internal/codec/packed/filter"
)

// smallestPart is the size from which a filter repays a block of its own.
const smallestPart = 4 << 10

// part is a range of the file that takes one filter.
type part struct {
	start, end int
	filter     filter.Kind
	// records is the index of a part that holds Go's function records.
	records funcIndex
}

func (p part) size() int { return p.end - p.start }

// cut takes up to limit bytes from the start of p, and keeps function records whole if it can.
func (p part) cut(limit int) (first, rest part) {
	at := p.start + min(limit, p.size())
	if at < p.end && p.filter == filter.Funcs {
		past := sort.Search(p.records.count(), func(i int) bool { return p.records.place(i) > int64(at) })
		// The index may be damaged, and the first piece must still be of a fair size.
		if past > 0 && p.records.place(past-1) > int64(p.start+limit/2) {
			at = int(p.records.place(past - 1))
		}
	}
	first, rest = p, p
	first.end = at
	rest.start = at
	return first, rest
}

// divide covers data with parts, in order. A wrong guess about data costs bytes, and nothing else.
func divide(data []byte) []part {
	found := sectionParts(data)
	if len(found) > 0 {
		found = append(found, funcTableParts(data)...)
	}
	slices.SortStableFunc(found, func(a, b part) int { return cmp.Compare(a.start, b.start) })

	var parts []part
	covered := 0
	for _, p := range found {
		if p.start < covered || p.size() < smallestPart {
			continue
		}
		parts = append(parts, part{start: covered, end: p.start}, p)
		covered = p.end
	}
	parts = append(parts, part{start: covered, end: len(data)})
	return slices.DeleteFunc(parts, func(p part) bool { return p.size() == 0 })
}
