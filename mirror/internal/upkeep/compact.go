package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/derive"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

func (r *run) compact(ctx context.Context) error {
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	isBase := map[artifact.Digest]bool{}
	var contents []artifact.Digest
	for content, objects := range s.objects {
		for _, o := range objects {
			isBase[o.Base] = true
		}
		if records := s.records[content]; len(records) > 0 && assetkind.Of(records[0].Name).Compactable() && records[0].Content.Size <= delta.MaxSize {
			contents = append(contents, content)
		}
	}
	slices.SortFunc(contents, s.order)

	previous, hubs := map[string]artifact.Record{}, map[string][]artifact.Record{}
	for _, content := range contents {
		record := s.records[content][0]
		if !slices.ContainsFunc(s.objects[content], func(o blobs.Object) bool { return !s.threatened(o) }) {
			continue // gc is removing it
		}
		family := record.Name.Source() + "/" + record.Name.Asset()
		// Making a delta of a base would lengthen every chain that ends in it.
		if _, done := s.find(content, blobs.Delta); !done && !isBase[content] && r.Clock.Since(record.FirstSeen) >= r.config.CompactMinAge.Value() {
			err = r.makeDelta(ctx, s, record, previous[family], hubs[record.Name.Source()])
		}
		if _, whole := s.chain(content); err == nil && !whole && len(s.objects[content]) > 0 {
			err = r.makeWhole(ctx, s, record)
		}
		// With no room for a delta, the sweep can still make some.
		if blobs.Lost(err) || errors.Is(err, filecache.ErrDisk) {
			r.report.Fail(fmt.Errorf("compact %s: %w", record.Name, err))
			err = nil
			continue
		} else if err != nil {
			return err
		}
		previous[family] = record
		if chain, _ := s.chain(content); len(chain) <= 2 {
			held := hubs[record.Name.Source()]
			hubs[record.Name.Source()] = append(held[max(0, len(held)-4096):], record)
		}
	}
	proven := map[string]bool{}
	return r.sweep(ctx, s, r.superseded, func(ctx context.Context, s *survey, o blobs.Object) error { return r.prove(ctx, s, o.Content, proven) })
}

// makeWhole gives content the zstd that chains end in.
func (r *run) makeWhole(ctx context.Context, s *survey, record artifact.Record) (err error) {
	o := blobs.Object{Content: record.Content.Digest, Kind: blobs.Zstd}
	if !r.request.DryRun {
		if o, err = r.Blobs.StoreZstd(ctx, record.Content); err != nil {
			return err
		}
	}
	s.objects[o.Content] = append(s.objects[o.Content], o)
	return nil
}

// makeDelta stores content as a delta from its previous version, or else from a sibling, if either is small enough.
func (r *run) makeDelta(ctx context.Context, s *survey, record, previous artifact.Record, hubs []artifact.Record) error {
	var best []byte
	var base artifact.Blob
	try := func(from artifact.Blob) error {
		data, err := r.Blobs.EncodeDelta(ctx, delta.Header{Base: from, Target: record.Content})
		if err == nil && derive.Worthwhile(len(data), record) && (best == nil || len(data) < len(best)) {
			best, base = data, from
		}
		return err
	}
	small := func() bool { return best != nil && int64(len(best)) < record.Original.Size/20 }
	if chain, whole := s.chain(previous.Content.Digest); whole {
		// A version that barely differs from its own base is stepped over, which keeps chains short.
		from, full := previous.Content, len(chain) > blobs.MaxDepth
		if older := s.records[chain[0].Base]; len(older) > 0 && (full || chain[0].Blob.Size < previous.Original.Size/1000) {
			from = older[0].Content
		}
		if err := try(from); err != nil {
			return err
		}
		if full && !small() {
			best = nil // drifting ever further from that base would cost more than a new chain
		}
		hubs = slices.DeleteFunc(slices.Clone(hubs), func(h artifact.Record) bool { return h.Name.Tag() != record.Name.Tag() })
	}
	if siblings := deltabase.Rank(record.Name, record.Content.Size, hubs); !small() && len(siblings) > 0 {
		if err := try(siblings[0].Content); err != nil {
			return err
		}
	}
	if chain, whole := s.chain(base.Digest); best == nil || !whole || len(chain) > blobs.MaxDepth {
		return nil
	}
	o := blobs.Object{Content: record.Content.Digest, Kind: blobs.Delta, Base: base.Digest, Blob: verify.Bytes(best)}
	if !r.request.DryRun {
		if err := r.Blobs.Put(ctx, o, bytes.NewReader(best)); err != nil {
			return err
		}
	}
	s.objects[o.Content] = append(s.objects[o.Content], o)
	r.report.Add("added", o.Blob.Size)
	return nil
}

// superseded returns the objects that a chain makes needless. A chain with a
// marked or claimed link does not count: gc may be about to remove it.
func (r *run) superseded(_ context.Context, s *survey) (doomed []blobs.Object, _ error) {
	for content, objects := range s.objects {
		chain, whole := s.chain(content)
		if !whole || len(s.records[content]) == 0 || slices.ContainsFunc(chain, s.threatened) {
			continue
		}
		for _, o := range objects {
			// An archive is its own content, and so is never dropped.
			if o.Kind == blobs.Zstd && len(chain) > 1 || o.Kind == blobs.Original && r.config.DropOriginals && o.Blob.Digest != content {
				doomed = append(doomed, o)
			}
		}
	}
	return doomed, nil
}

// prove reads every link of content's chain from the store itself, and rebuilds the content from it.
func (r *run) prove(ctx context.Context, s *survey, content artifact.Digest, proven map[string]bool) error {
	chain, _ := s.chain(content)
	for _, o := range slices.Backward(chain) {
		if proven[o.Key()] {
			continue
		}
		if len(s.records[o.Content]) == 0 {
			return fault.Corrupt("its base %s has no record", o.Content)
		}
		if err := cmp.Or(r.Blobs.Check(ctx, o), r.Blobs.Prove(ctx, o, s.records[o.Content][0].Content)); err != nil {
			return err
		}
		proven[o.Key()] = true
	}
	return nil
}
