package upkeep

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// survey is the store at one moment.
type survey struct {
	records map[artifact.Digest][]artifact.Record // by content, earliest first
	objects map[artifact.Digest][]blobs.Object
	marks   map[string]time.Time
	claimed blobs.Claims
	// replaced is content that a name stands for, and that its origin no longer has.
	replaced  map[artifact.Digest]bool
	decisions *catalog.Decisions
}

// survey reads marks and claims, then objects, then records: the reverse of the order in
// which a writer makes them, so no object is seen without a record that preceded the look.
func (r *run) survey(ctx context.Context) (s *survey, err error) {
	s = &survey{records: map[artifact.Digest][]artifact.Record{}, objects: map[artifact.Digest][]blobs.Object{}, replaced: map[artifact.Digest]bool{}}
	if s.marks, err = r.Blobs.Tombstones(ctx); err != nil {
		return nil, err
	}
	s.claimed, err = r.Blobs.Claimed(ctx)
	if err != nil {
		return nil, err
	}
	for o, err := range r.Blobs.All(ctx) {
		if err != nil {
			return nil, err
		}
		s.objects[o.Content] = append(s.objects[o.Content], o)
	}
	if err := cmp.Or(r.Catalog.Rescan(ctx), r.Catalog.RefreshDecisions(ctx)); err != nil {
		return nil, err
	}
	for records, err := range r.Catalog.Scan(index.Page{}) {
		if err != nil {
			return nil, err
		}
		if winner := r.Catalog.Winner(records); slices.ContainsFunc(records, func(other artifact.Record) bool {
			return other.Content != winner.Content && other.FirstSeen.After(winner.FirstSeen)
		}) {
			s.replaced[winner.Content.Digest] = true
		}
		for _, record := range records {
			s.records[record.Content.Digest] = append(s.records[record.Content.Digest], record)
		}
	}
	if !r.Catalog.Complete() {
		return nil, fault.Unavailable("the index was reset during the job; run it again")
	}
	for _, records := range s.records {
		slices.SortFunc(records, func(a, b artifact.Record) int { return a.FirstSeen.Compare(b.FirstSeen) })
	}
	s.decisions, err = r.Catalog.Decisions()
	return s, err
}

// threatened reports whether some collector may be about to delete an object.
func (s *survey) threatened(o blobs.Object) bool {
	_, marked := s.marks[o.Key()]
	return marked || s.claimed.Has(o.Key())
}

// order is the fixed total order of content: by when it was first seen, then by
// digest. A delta's base always comes earlier, so no race can make a cycle.
func (s *survey) order(a, b artifact.Digest) int {
	seen := func(content artifact.Digest) (first time.Time) {
		if records := s.records[content]; len(records) > 0 {
			first = records[0].FirstSeen
		}
		return first
	}
	return cmp.Or(seen(a).Compare(seen(b)), strings.Compare(a.Hex(), b.Hex()))
}

func (s *survey) find(content artifact.Digest, kind blobs.Kind) (blobs.Object, bool) {
	for _, o := range s.objects[content] {
		if o.Kind == kind {
			return o, true
		}
	}
	return blobs.Object{}, false
}

// chain returns the objects that rebuild content with no original: its deltas, then one zstd.
func (s *survey) chain(content artifact.Digest) (chain []blobs.Object, whole bool) {
	for len(chain) <= blobs.MaxDepth {
		o, isDelta := s.find(content, blobs.Delta)
		if !isDelta {
			o, whole = s.find(content, blobs.Zstd)
			return append(chain, o), whole
		}
		chain, content = append(chain, o), o.Base
	}
	return nil, false
}
