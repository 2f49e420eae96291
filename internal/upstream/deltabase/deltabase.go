// Package deltabase chooses, by their names, the contents that a delta is best made from.
package deltabase

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Max is how many contents a client may name as bases for a delta.
const Max = 8

// Rank returns the records that would make the best delta bases for a
// name, best first: the same asset from the nearest releases, then components
// for the same platform. size, unless zero, favours those of a similar size.
func Rank(name artifact.Name, size int64, held []artifact.Record) []artifact.Record {
	_, wanted, isComponent := componentname.ParseAsset(name.Asset())
	var versions, siblings []artifact.Record
	for _, r := range held {
		if r.Name.Asset() == name.Asset() && assetkind.Of(name).Reencoded() {
			versions = append(versions, r)
			continue
		}
		if _, on, ok := componentname.ParseAsset(r.Name.Asset()); ok && isComponent && on == wanted {
			siblings = append(siblings, r)
		}
	}
	slices.SortStableFunc(versions, func(a, b artifact.Record) int {
		return nearerRelease(name, a.Name, b.Name)
	})
	slices.SortStableFunc(siblings, func(a, b artifact.Record) int {
		return cmp.Or(nearerRelease(name, a.Name, b.Name), nearerSize(size, a.Content.Size, b.Content.Size))
	})
	ranked := slices.Concat(versions[:min(len(versions), Max/2)], siblings)
	return ranked[:min(len(ranked), Max)]
}

// nearerRelease orders names by their distance from the wanted one: its own source first,
// then its own release and the earlier ones counting down, then the later ones counting up.
func nearerRelease(wanted, a, b artifact.Name) int {
	if order := cmp.Compare(sourceDistance(wanted, a), sourceDistance(wanted, b)); order != 0 {
		return order
	}
	if a.Tag() == b.Tag() {
		return 0 // as most are, and tags are slow to compare
	}
	aIsLater := tagorder.Compare(a.Tag(), wanted.Tag()) > 0
	bIsLater := tagorder.Compare(b.Tag(), wanted.Tag()) > 0
	switch {
	case aIsLater && bIsLater:
		return tagorder.Compare(a.Tag(), b.Tag())
	case aIsLater:
		return 1
	case bIsLater:
		return -1
	}
	return tagorder.Compare(b.Tag(), a.Tag())
}

// sourceDistance is zero for the wanted source, and small for one that only adds to its name, as a fork may.
func sourceDistance(wanted, other artifact.Name) int {
	return len(strings.TrimPrefix(other.Source(), wanted.Source()))
}

func nearerSize(wanted, a, b int64) int {
	if wanted == 0 {
		return 0
	}
	distance := func(size int64) int64 { return max(size-wanted, wanted-size) }
	return cmp.Compare(distance(a), distance(b))
}
