package deltabase

import (
	"slices"
	"sort"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
)

// Pool is held records, for a caller that ranks them for many names. It looks only at the few that could win.
// The zero value is empty.
type Pool struct {
	records []artifact.Record
	// The maps hold positions in records.
	byAsset    map[string][]int
	byRelease  map[release]map[string][]int // and then by asset
	byPlatform map[platform.Platform]*shelves
}

type release struct{ source, tag string }

func releaseOf(name artifact.Name) release { return release{source: name.Source(), tag: name.Tag()} }

// shelves are the components for one platform, a release to a shelf.
type shelves struct {
	byRelease map[release]*shelf
	// nearest has them all. It is in order of their distance from sortedFor, unless that is zero.
	nearest   []*shelf
	sortedFor release
}

type shelf struct {
	// name is any of those on it.
	name   artifact.Name
	bySize []int
}

// Add makes a record one of those that are held.
func (p *Pool) Add(r artifact.Record) {
	if p.records == nil {
		p.byAsset = map[string][]int{}
		p.byRelease = map[release]map[string][]int{}
		p.byPlatform = map[platform.Platform]*shelves{}
	}
	at := len(p.records)
	p.records = append(p.records, r)
	asset, of := r.Name.Asset(), releaseOf(r.Name)
	p.byAsset[asset] = append(p.byAsset[asset], at)
	if p.byRelease[of] == nil {
		p.byRelease[of] = map[string][]int{}
	}
	p.byRelease[of][asset] = append(p.byRelease[of][asset], at)

	if _, on, isComponent := componentname.ParseAsset(asset); isComponent {
		s := p.shelfFor(on, r.Name)
		s.bySize = slices.Insert(s.bySize, p.firstLarger(s, r.Content.Size), at)
	}
}

func (p *Pool) shelfFor(on platform.Platform, name artifact.Name) *shelf {
	if p.byPlatform[on] == nil {
		p.byPlatform[on] = &shelves{byRelease: map[release]*shelf{}}
	}
	all, of := p.byPlatform[on], releaseOf(name)
	if all.byRelease[of] == nil {
		all.byRelease[of] = &shelf{name: name}
		all.nearest = append(all.nearest, all.byRelease[of])
		all.sortedFor = release{}
	}
	return all.byRelease[of]
}

func (p *Pool) firstLarger(s *shelf, size int64) int {
	return sort.Search(len(s.bySize), func(i int) bool { return p.records[s.bySize[i]].Content.Size > size })
}

// Rank is [Rank] of the pool's records. Among siblings that are equally good, it may choose others.
func (p *Pool) Rank(name artifact.Name, size int64) []artifact.Record {
	return Rank(name, size, p.recordsAt(slices.Concat(p.byAsset[name.Asset()], p.siblings(name, size))))
}

// siblings returns those of a similar size from the nearest releases: enough to fill a ranking.
func (p *Pool) siblings(name artifact.Name, size int64) (found []int) {
	_, on, isComponent := componentname.ParseAsset(name.Asset())
	all := p.byPlatform[on]
	if !isComponent || all == nil {
		return nil
	}
	byDistance := func(a, b *shelf) int { return nearerRelease(name, a.name, b.name) }
	if all.sortedFor != releaseOf(name) {
		slices.SortStableFunc(all.nearest, byDistance)
		all.sortedFor = releaseOf(name)
	}
	const reach = Max + 1 // one may be the asset itself
	for i, s := range all.nearest {
		if len(found) >= Max && byDistance(all.nearest[i-1], s) < 0 {
			break
		}
		middle := p.firstLarger(s, size)
		for _, at := range s.bySize[max(0, middle-reach):min(len(s.bySize), middle+reach)] {
			if p.records[at].Name.Asset() != name.Asset() {
				found = append(found, at)
			}
		}
	}
	return found
}

// OtherVersions is [OtherVersions] of the pool's records.
func (p *Pool) OtherVersions(name artifact.Name) []artifact.Record {
	var found []int
	for of, byAsset := range p.byRelease {
		if of.source == name.Source() {
			found = append(found, byAsset[AssetAt(name, of.tag)]...)
		}
	}
	return OtherVersions(name, p.recordsAt(found))
}

// recordsAt returns records in the order in which they were added.
func (p *Pool) recordsAt(positions []int) []artifact.Record {
	slices.Sort(positions)
	records := make([]artifact.Record, len(positions))
	for i, at := range positions {
		records[i] = p.records[at]
	}
	return records
}
