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
	// members are the trees by their archives, and the files by their own digests.
	members map[artifact.Digest][]blobs.Object
	marks   map[string]time.Time
	claimed blobs.Claims
	// replaced is content that a name stands for, and that its origin no longer has.
	replaced  map[artifact.Digest]bool
	decisions *catalog.Decisions
}

// survey reads marks and claims, then objects, then records: the reverse of the order in
// which a writer makes them, so no object is seen without a record that preceded the look.
func (u *Upkeep) survey(ctx context.Context) (*survey, error) {
	marks, err := u.Blobs.Tombstones(ctx)
	if err != nil {
		return nil, err
	}
	claimed, err := u.Blobs.Claimed(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{
		records:  map[artifact.Digest][]artifact.Record{},
		objects:  map[artifact.Digest][]blobs.Object{},
		members:  map[artifact.Digest][]blobs.Object{},
		marks:    marks,
		claimed:  claimed,
		replaced: map[artifact.Digest]bool{},
	}
	for o, err := range u.Blobs.All(ctx) {
		if err != nil {
			return nil, err
		}
		s.addObject(o)
	}
	for o, err := range u.Blobs.AllMembers(ctx) {
		if err != nil {
			return nil, err
		}
		s.members[o.Content] = append(s.members[o.Content], o)
	}
	if err := u.Catalog.Rescan(ctx); err != nil {
		return nil, err
	}
	if err := u.Catalog.RefreshDecisions(ctx); err != nil {
		return nil, err
	}
	if err := s.addRecords(u.Catalog); err != nil {
		return nil, err
	}
	s.decisions, err = u.Catalog.Decisions()
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (r *run) survey(ctx context.Context) (*survey, error) {
	r.progress.Begin("listing the store", 0)
	return r.upkeep.survey(ctx)
}

func (s *survey) addObject(o blobs.Object) { s.objects[o.Content] = append(s.objects[o.Content], o) }

// addRecords takes every record from an index that has just been brought up to date.
func (s *survey) addRecords(cat *catalog.Catalog) error {
	for records, err := range cat.Scan(index.Page{}) {
		if err != nil {
			return err
		}
		winner := cat.Winner(records)
		for _, record := range records {
			s.records[record.Content.Digest] = append(s.records[record.Content.Digest], record)
			if record.Content != winner.Content && record.FirstSeen.After(winner.FirstSeen) {
				s.replaced[winner.Content.Digest] = true
			}
		}
	}
	if !cat.Complete() {
		return fault.Unavailable("the index was reset during the job; run it again")
	}
	for _, records := range s.records {
		slices.SortFunc(records, func(a, b artifact.Record) int { return a.FirstSeen.Compare(b.FirstSeen) })
	}
	return nil
}

// lacks reports whether the store has nothing of some content.
func (s *survey) lacks(content artifact.Digest) bool { return len(s.holding(content)) == 0 }

// standingMark returns when an object was marked. A mark counts for nothing once its object is written again.
func (s *survey) standingMark(o blobs.Object) (time.Time, bool) {
	marked, ok := s.marks[o.Key()]
	return marked, ok && !o.Modified.After(marked)
}

// threatened reports whether some collector may be about to delete an object.
func (s *survey) threatened(o blobs.Object) bool {
	_, marked := s.marks[o.Key()]
	return marked || s.claimed.Has(o.Key())
}

// order is the fixed total order of content: by when it was first seen, then by
// digest. A delta's base always comes earlier, so no race can make a cycle.
func (s *survey) order(a, b artifact.Digest) int {
	return cmp.Or(s.firstSeen(a).Compare(s.firstSeen(b)), strings.Compare(a.Hex(), b.Hex()))
}

// firstSeen is zero for content with no record.
func (s *survey) firstSeen(content artifact.Digest) time.Time {
	if records := s.records[content]; len(records) > 0 {
		return records[0].FirstSeen
	}
	return time.Time{}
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
// It is whole if that zstd is there, within MaxDepth deltas.
func (s *survey) chain(content artifact.Digest) (chain []blobs.Object, whole bool) {
	for len(chain) <= blobs.MaxDepth {
		link, isDelta := s.find(content, blobs.Delta)
		if !isDelta {
			end, found := s.find(content, blobs.Zstd)
			return append(chain, end), found
		}
		chain = append(chain, link)
		content = link.Base
	}
	return nil, false
}

// holding returns the objects that stand for named content: its encodings, and its tree.
func (s *survey) holding(content artifact.Digest) []blobs.Object {
	isFile := func(o blobs.Object) bool { return o.Kind != blobs.Tree }
	return slices.Concat(s.objects[content], slices.DeleteFunc(slices.Clone(s.members[content]), isFile))
}
