package upkeep

import (
	"context"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
)

const (
	// smallShare is by how many times a delta is smaller than its original when no better one is looked for.
	smallShare = 20
	// tinyShare is the same for a version that barely differs from its base.
	tinyShare = 1000
)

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
	chain, whole := c.chain(previous.Content.Digest)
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
