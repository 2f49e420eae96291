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
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

const (
	// maxHubs is about how many of a source's latest contents are remembered as bases for their siblings.
	maxHubs = 4096
	// smallShare is by how many times a delta is smaller than its original when no better one is looked for.
	smallShare = 20
	// tinyShare is the same for a version that barely differs from its base.
	tinyShare = 1000
)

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
}

func newChainer(r *run, s *survey) *chainer {
	return &chainer{
		run:      r,
		survey:   s,
		isBase:   s.bases(),
		previous: map[string]artifact.Record{},
		hubs:     map[string][]artifact.Record{},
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

// chainOne gives content a whole chain: by a delta if it can, and else by a zstd of its own.
func (c *chainer) chainOne(ctx context.Context, record artifact.Record) error {
	if c.mayBecomeDelta(record) {
		if err := c.makeDelta(ctx, record); err != nil {
			return err
		}
	}
	if _, whole := c.survey.chain(record.Content.Digest); whole {
		return nil
	}
	return c.makeWhole(ctx, record)
}

func (c *chainer) mayBecomeDelta(record artifact.Record) bool {
	if _, done := c.survey.find(record.Content.Digest, blobs.Delta); done {
		return false
	}
	if c.isBase[record.Content.Digest] {
		return false // that would lengthen every chain that ends in it
	}
	return c.run.upkeep.Clock.Since(record.FirstSeen) >= c.run.config.CompactMinAge.Value()
}

// offerAsBase lets the content that comes later build on a record's.
func (c *chainer) offerAsBase(record artifact.Record) {
	c.previous[familyOf(record)] = record
	if chain, _ := c.survey.chain(record.Content.Digest); len(chain) > 2 {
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
		return nil
	}
	o, err := c.run.upkeep.Blobs.StoreZstd(ctx, record.Content)
	if err != nil {
		return err
	}
	c.survey.addObject(o)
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

// draftDelta is a worthwhile delta that is not stored yet. Nil stands for none.
type draftDelta struct {
	base artifact.Digest
	data []byte
}

func (d *draftDelta) isSmallFor(record artifact.Record) bool {
	return d != nil && int64(len(d.data)) < record.Original.Size/smallShare
}

// smallerDraft returns a if the two are of one size.
func smallerDraft(a, b *draftDelta) *draftDelta {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case len(b.data) < len(a.data):
		return b
	}
	return a
}

// bestDelta tries the previous version, and then a sibling unless the first delta is small.
func (c *chainer) bestDelta(ctx context.Context, record artifact.Record) (*draftDelta, error) {
	hubs := c.hubs[record.Name.Source()]
	previous := c.previous[familyOf(record)]
	chain, whole := c.survey.chain(previous.Content.Digest)
	if !whole {
		return c.fromSibling(ctx, record, hubs)
	}
	version, err := c.fromVersion(ctx, record, previous, chain)
	if err != nil {
		return nil, err
	}
	if version.isSmallFor(record) {
		return version, nil
	}
	ofOtherRelease := func(hub artifact.Record) bool { return hub.Name.Tag() != record.Name.Tag() }
	sibling, err := c.fromSibling(ctx, record, slices.DeleteFunc(slices.Clone(hubs), ofOtherRelease))
	if err != nil {
		return nil, err
	}
	return smallerDraft(version, sibling), nil
}

// fromVersion encodes from the previous version, which has the given chain, or from that version's own base.
func (c *chainer) fromVersion(
	ctx context.Context, record, previous artifact.Record, chain []blobs.Object,
) (*draftDelta, error) {
	full := len(chain) > blobs.MaxDepth
	// A version that barely differs from its own base is stepped over, which keeps chains short.
	barelyDiffers := chain[0].Blob.Size < previous.Original.Size/tinyShare
	base := previous.Content
	if older := c.survey.records[chain[0].Base]; len(older) > 0 && (full || barelyDiffers) {
		base = older[0].Content
	}
	draft, err := c.encode(ctx, record, base)
	if err != nil {
		return nil, err
	}
	if full && !draft.isSmallFor(record) {
		return nil, nil // drifting ever further from that base would cost more than a new chain
	}
	return draft, nil
}

func (c *chainer) fromSibling(
	ctx context.Context, record artifact.Record, hubs []artifact.Record,
) (*draftDelta, error) {
	siblings := deltabase.Rank(record.Name, record.Content.Size, hubs)
	if len(siblings) == 0 {
		return nil, nil
	}
	return c.encode(ctx, record, siblings[0].Content)
}

func (c *chainer) encode(ctx context.Context, record artifact.Record, base artifact.Blob) (*draftDelta, error) {
	data, err := c.run.upkeep.Blobs.EncodeDelta(ctx, delta.Header{Base: base, Target: record.Content})
	if err != nil {
		return nil, err
	}
	if !derive.Worthwhile(int64(len(data)), wire.Item{Record: record}) {
		return nil, nil
	}
	return &draftDelta{base: base.Digest, data: data}, nil
}
