package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
)

// condition is the state of one content in the store, whatever the caches hold.
type condition struct {
	// sound are the objects that yield the content.
	sound []blobs.Object
	// damaged are those that do not match their keys.
	damaged []blobs.Object
	// stranded are the deltas that match their keys, and whose base the store cannot yield.
	stranded []blobs.Object
}

func (c condition) usable() bool { return len(c.sound) > 0 }

// bad returns the objects that are there and do not yield the content.
func (c condition) bad() []blobs.Object { return slices.Concat(c.damaged, c.stranded) }

func (c condition) empty() bool { return !c.usable() && len(c.bad()) == 0 }

// lacksOriginal reports whether a record's published bytes are here only as a damaged object.
func (c condition) lacksOriginal(r artifact.Record) bool {
	isOriginal := func(o blobs.Object) bool { return o.IsOriginalOf(r) }
	return slices.ContainsFunc(c.damaged, isOriginal) && !slices.ContainsFunc(c.sound, isOriginal)
}

// examiner finds the condition of content, following deltas to their bases.
// It is the one judge of that for verify, wants, inventory and import.
type examiner struct {
	blobs *blobs.Blobs
	list  func(context.Context, artifact.Digest) ([]blobs.Object, error)
	// rehash picks the objects to read. The others are taken for sound.
	rehash func(blobs.Object) bool
	found  map[artifact.Digest]condition
}

func rehashNone(blobs.Object) bool { return false }

// newExaminer returns one that lists the store as it is now, and reads every object that it meets.
func newExaminer(b *blobs.Blobs) *examiner {
	return &examiner{
		blobs:  b,
		list:   b.Objects,
		rehash: func(blobs.Object) bool { return true },
		found:  map[artifact.Digest]condition{},
	}
}

// examiner returns one that takes the survey's listing. What it holds against content may be out of date.
func (s *survey) examiner(b *blobs.Blobs, rehash func(blobs.Object) bool) *examiner {
	e := newExaminer(b)
	e.list = func(_ context.Context, content artifact.Digest) ([]blobs.Object, error) {
		return s.objects[content], nil
	}
	e.rehash = rehash
	return e
}

func (e *examiner) examine(ctx context.Context, content artifact.Digest) (condition, error) {
	c, known := e.found[content]
	if known {
		return c, nil
	}
	objects, err := e.list(ctx, content)
	if err != nil {
		return c, err
	}
	e.found[content] = c // deltas that lead back here find nothing to build on
	for _, o := range objects {
		if err := e.classify(ctx, o, &c); err != nil {
			delete(e.found, content)
			return c, err
		}
	}
	e.found[content] = c
	return c, nil
}

// classify adds an object to the list that it belongs in. One that has gone since it was listed belongs in none.
func (e *examiner) classify(ctx context.Context, o blobs.Object, c *condition) error {
	if e.rehash(o) {
		err := e.blobs.Check(ctx, o)
		switch {
		case errors.Is(err, artifact.ErrCorrupt):
			c.damaged = append(c.damaged, o)
			return nil
		case errors.Is(err, artifact.ErrAbsent):
			return nil
		case err != nil:
			return err
		}
	}
	if o.Kind == blobs.Delta {
		base, err := e.examine(ctx, o.Base)
		if err != nil {
			return err
		}
		if !base.usable() {
			c.stranded = append(c.stranded, o)
			return nil
		}
	}
	c.sound = append(c.sound, o)
	return nil
}

// again examines content anew, in the store as it is now, and reads all that it depends on.
func (e *examiner) again(ctx context.Context, content artifact.Digest) (condition, error) {
	c, err := newExaminer(e.blobs).examine(ctx, content)
	if err != nil {
		return c, err
	}
	e.found[content] = c
	return c, nil
}
