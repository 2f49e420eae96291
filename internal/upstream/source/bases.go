package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// MaxBases is how many contents a client may name as bases for a delta.
const MaxBases = 8

// RankBases returns the records that would make the best delta bases for a
// name, best first: the same asset from the nearest releases, then components
// for the same platform. size, unless zero, favours those of a similar size.
func RankBases(name artifact.Name, size int64, held []artifact.Record) []artifact.Record {
	_, platform, isComponent := ParseComponent(name.Asset())
	var versions, siblings []artifact.Record
	for _, r := range held {
		_, on, ok := ParseComponent(r.Name.Asset())
		if r.Name.Asset() == name.Asset() && name.Compressed() {
			versions = append(versions, r)
		} else if ok && isComponent && on == platform {
			siblings = append(siblings, r)
		}
	}
	nearest := func(a, b artifact.Record) int {
		later := func(r artifact.Record) int { return max(CompareTags(r.Name.Tag(), name.Tag()), 0) }
		foreign := func(r artifact.Record) int { return len(strings.TrimPrefix(r.Name.Source(), name.Source())) }
		// Earlier releases count down from the wanted one, and later ones up.
		return cmp.Or(foreign(a)-foreign(b), later(a)-later(b), (2*later(a)-1)*CompareTags(a.Name.Tag(), b.Name.Tag()))
	}
	slices.SortStableFunc(versions, nearest)
	slices.SortStableFunc(siblings, func(a, b artifact.Record) int {
		distance := func(r artifact.Record) int64 { return min(size, 1) * max(r.Content.Size-size, size-r.Content.Size) }
		return cmp.Or(nearest(a, b), cmp.Compare(distance(a), distance(b)))
	})
	ranked := append(versions[:min(len(versions), MaxBases/2)], siblings...)
	return ranked[:min(len(ranked), MaxBases)]
}
