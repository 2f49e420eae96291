package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// maxHubs is about how many of a source's latest contents are remembered as bases for their siblings.
const maxHubs = 4096

// chainer is the half of a compaction that adds. It goes through content in the survey's order, so a base was
// always seen earlier than its deltas. What it stores, or in a dry run would store, it adds to the survey.
type chainer struct {
	run    *run
	survey *survey
	// isBase has the content that some delta applied to when the survey was taken.
	isBase map[artifact.Digest]bool
	// previous is the last version so far, by SOURCE/ASSET.
	previous map[string]artifact.Record
	// hubs are the contents so far that are at most one delta from whole, by source.
	hubs map[string][]artifact.Record
	// putOff is the content whose zstd is made only if a delta comes to need it.
	putOff map[artifact.Digest]artifact.Record
}

func newChainer(r *run, s *survey) *chainer {
	return &chainer{
		run:      r,
		survey:   s,
		isBase:   s.bases(),
		previous: map[string]artifact.Record{},
		hubs:     map[string][]artifact.Record{},
		putOff:   map[artifact.Digest]artifact.Record{},
	}
}

// familyOf returns what the versions of one asset have in common.
func familyOf(record artifact.Record) string { return record.Name.Source() + "/" + record.Name.Asset() }

func (c *chainer) chainAll(ctx context.Context) error {
	records := c.compactable()
	c.run.progress.Begin("making deltas", len(records))
	for _, record := range records {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := c.chainOne(ctx, record)
		c.run.progress.Advance()
		// With no room for a delta, the sweep can still make some.
		if blobs.Lost(err) || errors.Is(err, filecache.ErrDisk) {
			c.run.report.Fail(fmt.Errorf("compact %s: %w", record.Name, err))
			continue
		}
		if err != nil {
			return err
		}
		c.offerAsBase(record)
	}
	return nil
}

// compactable returns the first record of each content that may be kept as a chain, in the survey's order.
func (c *chainer) compactable() []artifact.Record {
	s := c.survey
	isSafe := func(o blobs.Object) bool { return !s.threatened(o) }
	limit := min(int64(c.run.config.MaxDeltaSize), delta.MaxSize)
	var firsts []artifact.Record
	for content, objects := range s.objects {
		if len(s.records[content]) == 0 {
			continue
		}
		if !slices.ContainsFunc(objects, isSafe) {
			continue // gc is removing it
		}
		first := s.records[content][0]
		if assetkind.Of(first.Name).Compactable() && first.Content.Size <= limit {
			firsts = append(firsts, first)
		}
	}
	slices.SortFunc(firsts, func(a, b artifact.Record) int { return s.order(a.Content.Digest, b.Content.Digest) })
	return firsts
}

// chainOne gives content a whole chain: by a delta if it can, and else by a zstd of its own if that is of use.
func (c *chainer) chainOne(ctx context.Context, record artifact.Record) error {
	if c.mayBecomeDelta(record) {
		if err := c.makeDelta(ctx, record); err != nil {
			return err
		}
	}
	if _, whole := c.survey.chain(record.Content.Digest); whole {
		return nil
	}
	original, hasOriginal := c.survey.find(record.Content.Digest, blobs.Original)
	if !hasOriginal || c.run.mayDrop(original) || c.isBase[record.Content.Digest] {
		return c.makeWhole(ctx, record)
	}
	return c.putOffZstd(ctx, record, original)
}

// putOffZstd lets content be a base with no zstd yet: beside an original that stays, that would only take room.
func (c *chainer) putOffZstd(ctx context.Context, record artifact.Record, original blobs.Object) error {
	if !c.isOldEnough(record) {
		return nil // nor is any content that comes after it
	}
	// A damaged base would fail all that is tried against it.
	if err := c.run.upkeep.Blobs.Check(ctx, original); err != nil {
		return err
	}
	c.putOff[record.Content.Digest] = record
	return nil
}

// chain is that of the survey, as if each zstd that was put off had been made.
func (c *chainer) chain(content artifact.Digest) (chain []blobs.Object, whole bool) {
	if _, isPutOff := c.putOff[content]; isPutOff {
		return []blobs.Object{{Content: content, Kind: blobs.Zstd}}, true
	}
	return c.survey.chain(content)
}

func (c *chainer) mayBecomeDelta(record artifact.Record) bool {
	if _, done := c.survey.find(record.Content.Digest, blobs.Delta); done {
		return false
	}
	if c.isBase[record.Content.Digest] {
		return false // that would lengthen every chain that ends in it
	}
	return c.isOldEnough(record)
}

func (c *chainer) isOldEnough(record artifact.Record) bool {
	return c.run.upkeep.Clock.Since(record.FirstSeen) >= c.run.config.CompactMinAge.Value()
}

// offerAsBase lets the content that comes later build on a record's.
func (c *chainer) offerAsBase(record artifact.Record) {
	c.previous[familyOf(record)] = record
	if chain, _ := c.chain(record.Content.Digest); len(chain) > 2 {
		return
	}
	hubs := c.hubs[record.Name.Source()]
	if len(hubs) > maxHubs {
		hubs = hubs[len(hubs)-maxHubs:]
	}
	c.hubs[record.Name.Source()] = append(hubs, record)
}

// makeWhole gives content the zstd that chains end in.
func (c *chainer) makeWhole(ctx context.Context, record artifact.Record) error {
	if c.run.request.DryRun {
		c.survey.addObject(blobs.Object{Content: record.Content.Digest, Kind: blobs.Zstd})
		c.run.report.Add("added as zstd", 0) // only encoding would show its size
		return nil
	}
	o, err := c.run.upkeep.Blobs.StoreZstd(ctx, record.Content)
	if err != nil {
		return err
	}
	c.survey.addObject(o)
	c.run.report.Add("added as zstd", o.Blob.Size)
	return nil
}

// makeDelta stores content as a delta, if one is small enough and its chain would not be too long.
func (c *chainer) makeDelta(ctx context.Context, record artifact.Record) error {
	best, err := c.bestDelta(ctx, record)
	if err != nil {
		return err
	}
	if best == nil {
		return nil
	}
	if base, isPutOff := c.putOff[best.base]; isPutOff {
		if err := c.makeWhole(ctx, base); err != nil {
			return err
		}
		delete(c.putOff, best.base)
	}
	if chain, whole := c.survey.chain(best.base); !whole || len(chain) > blobs.MaxDepth {
		return nil
	}
	o := blobs.Object{Content: record.Content.Digest, Kind: blobs.Delta, Base: best.base, Blob: verify.Bytes(best.data)}
	if !c.run.request.DryRun {
		if err := c.run.upkeep.Blobs.Put(ctx, o, bytes.NewReader(best.data)); err != nil {
			return err
		}
	}
	c.survey.addObject(o)
	c.run.report.Add("added", o.Blob.Size)
	return nil
}
