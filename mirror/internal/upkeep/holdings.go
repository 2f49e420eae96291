package upkeep

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// holdings sorts the mirror's names by whether the store can yield them.
type holdings struct {
	usable []bundle.Held
	// lost are those that a bundle should bring again. One that lacks only its original is in both lists.
	lost []bundle.Lost
	// asked is the want-list, most recent first.
	asked []wire.Want
}

// holdings rehashes only content in which damage has been met. Finding the rest is the job of verify.
func (u *Upkeep) holdings(ctx context.Context) (holdings, error) {
	s, err := u.survey(ctx)
	if err != nil {
		return holdings{}, err
	}
	asked, err := u.Activity.Wants(ctx)
	if err != nil {
		return holdings{}, err
	}
	collected, err := u.collected(ctx)
	if err != nil {
		return holdings{}, err
	}
	suspects, err := u.Activity.Suspects(ctx)
	if err != nil {
		return holdings{}, err
	}

	h := holdings{asked: asked}
	wanted := wantsByName(asked)
	e := s.examiner(u.Blobs, u.inDoubt(suspects))
	for records, err := range u.Catalog.Scan(index.Page{}) {
		if err != nil {
			return holdings{}, err
		}
		r := u.Catalog.Winner(records)
		c, err := e.examine(ctx, r.Content.Digest)
		if err != nil {
			return holdings{}, err
		}
		asFiles := false
		if c.empty() && s.hasTree(r.Content.Digest) {
			asFiles, err = u.holdsFiles(ctx, r.Content.Digest, e.rehash)
			if err != nil {
				return holdings{}, err
			}
		}
		collectedAt, isCollected := collected[r.Content.Digest]
		if c.empty() && !asFiles && isCollected && wanted[r.Name].Last.Before(collectedAt) {
			continue // nobody has missed it
		}
		if !c.usable() {
			c, err = e.again(ctx, r.Content.Digest) // it may have been committed during the survey
			if err != nil {
				return holdings{}, err
			}
		}
		if c.usable() || asFiles {
			h.usable = append(h.usable, bundle.Held{Record: r, AsFiles: asFiles})
		}
		if asFiles && !wanted[r.Name].Last.After(r.FirstSeen) {
			continue // no client has needed the archive itself since its files came
		}
		loss := c.loss(r, isCollected)
		if loss != "" && s.decisions.Blocked(r) == nil {
			h.lost = append(h.lost, bundle.Lost{Record: r, Loss: loss})
		}
	}
	h.addDamagedRecords(s, u.Catalog.Unreadable())
	return h, nil
}

// inDoubt picks the objects in whose content some replica has met damage.
func (u *Upkeep) inDoubt(suspects map[artifact.Digest]bool) func(blobs.Object) bool {
	return func(o blobs.Object) bool { return suspects[o.Content] || !u.Blobs.Sound(o) }
}

func wantsByName(wants []wire.Want) map[artifact.Name]wire.Want {
	byName := map[artifact.Name]wire.Want{}
	for _, want := range wants {
		byName[want.Name] = want
	}
	return byName
}

// addDamagedRecords lists as lost the names whose records are. Nothing but the name is known of them.
func (h *holdings) addDamagedRecords(s *survey, unreadable []catalog.Unreadable) {
	for _, u := range unreadable {
		r := artifact.Record{Name: u.Name}
		if errors.Is(u.Err, artifact.ErrCorrupt) && !h.isLost(u.Name) && s.decisions.Blocked(r) == nil {
			h.lost = append(h.lost, bundle.Lost{Record: r, Loss: wire.Damaged})
		}
	}
}

func (h *holdings) isLost(name artifact.Name) bool {
	return slices.ContainsFunc(h.lost, func(l bundle.Lost) bool { return l.Name == name })
}

// loss says what a name in this condition lacks, if anything.
func (c condition) loss(r artifact.Record, collected bool) wire.Loss {
	switch {
	case assetkind.Of(r.Name).Gzipped() && c.lacksOriginal(r):
		return wire.DamagedOriginal
	case c.usable():
		return ""
	case !c.empty():
		return wire.Damaged
	case collected:
		return wire.Collected
	}
	return wire.Missing
}

// collected returns when gc removed each content that it has.
func (u *Upkeep) collected(ctx context.Context) (map[artifact.Digest]time.Time, error) {
	times := map[artifact.Digest]time.Time{}
	for note, err := range u.Blobs.Store.List(ctx, blobs.CollectedPrefix, "") {
		if err != nil {
			return nil, err
		}
		content, err := artifact.ParseDigest(path.Base(note.Key))
		if err == nil {
			times[content] = note.Modified
		}
	}
	return times, nil
}

// Wants lists what a bundle should bring: the names whose bytes are lost, then those that the mirror never held.
func (u *Upkeep) Wants(ctx context.Context) ([]wire.Want, error) {
	h, err := u.holdings(ctx)
	if err != nil {
		return nil, err
	}
	asked := wantsByName(h.asked)
	wants := []wire.Want{}
	for _, lost := range h.lost {
		want := lost.Want()
		want.Count = asked[lost.Name].Count
		want.Last = asked[lost.Name].Last
		wants = append(wants, want)
	}
	neverHeld := slices.DeleteFunc(h.asked, func(w wire.Want) bool {
		return u.Catalog.Knows(ctx, w) || h.isLost(w.Name)
	})
	return append(wants, neverHeld...), nil
}

// holdsFiles reports whether an archive came as its files, and the store still has them all.
// rehash picks the objects to read. The others are taken for sound.
func (u *Upkeep) holdsFiles(
	ctx context.Context, archive artifact.Digest, rehash func(blobs.Object) bool,
) (bool, error) {
	_, err := u.Trees.Holding(ctx, archive, rehash)
	if blobs.Lost(err) {
		return false, nil
	}
	return err == nil, err
}
