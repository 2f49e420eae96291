package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// parsedFor is how long a parsed index stays in memory, for the charts that are asked for after it.
const parsedFor = 5 * time.Minute

// listedDigest returns what an index lists for an address, or zero: the request's index, or else
// for a chart one that is held in its folder or above. First bytes are for good, so an outage is an error.
func (in *Ingest) listedDigest(ctx context.Context, r download.Request) (artifact.Digest, error) {
	if r.Address.IsOCI() || r.Address.IsIndex() {
		return artifact.Digest{}, nil
	}
	candidates, err := in.indexesFor(ctx, r)
	if err != nil {
		return artifact.Digest{}, err
	}
	for _, address := range candidates {
		current, err := in.follow(ctx, download.Request{Address: address})
		if errors.Is(err, artifact.ErrAbsent) {
			continue
		}
		if err != nil {
			return artifact.Digest{}, fmt.Errorf("check %s against its index: %w", r.Address, err)
		}
		parsed, err := in.parseIndex(ctx, current.Record, address)
		if err != nil {
			return artifact.Digest{}, err
		}
		if entry, ok := parsed.At(r.Address); ok && !entry.Digest.IsZero() {
			return entry.Digest, nil
		}
	}
	return artifact.Digest{}, nil
}

func (in *Ingest) indexesFor(ctx context.Context, r download.Request) (indexes []download.Address, _ error) {
	if !r.Index.IsZero() {
		indexes = append(indexes, r.Index)
	}
	if r.Address.Kind() != download.Chart {
		return indexes, nil
	}
	for _, address := range r.Address.IndexesAbove() {
		if address == r.Index || in.policy.CheckAddress(policy.Operator, address) != nil {
			continue
		}
		_, err := in.catalog.Reference(ctx, address)
		if errors.Is(err, artifact.ErrAbsent) {
			continue
		}
		if err != nil {
			return nil, err
		}
		indexes = append(indexes, address)
	}
	return indexes, nil
}

func (in *Ingest) parseIndex(
	ctx context.Context, r artifact.Record, address download.Address,
) (*helmrepo.Index, error) {
	content, err := in.OpenContent(ctx, r)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	// One at a time, since a large one takes many times its size in memory.
	in.deriving.Lock()
	defer in.deriving.Unlock()
	if parsed, ok := in.indexes.Get(r.Name); ok {
		return parsed, nil
	}
	if ctx.Err() != nil {
		return nil, work.ErrClosed
	}
	parsed, err := helmrepo.Read(io.NewSectionReader(content.File, 0, r.Content.Size), address)
	if err != nil {
		return nil, err
	}
	in.indexes.Put(r.Name, parsed, parsedFor)
	return parsed, nil
}

// compareHeldCharts fetches the charts that a new index lists with other bytes than are held.
// Those are held aside, as any that replace an asset.
func (in *Ingest) compareHeldCharts(ctx context.Context, index download.Reference) {
	record, err := in.catalog.Lookup(ctx, index.Name)
	if err != nil {
		return // the next version is compared
	}
	parsed, err := in.parseIndex(ctx, record, index.URL)
	if err != nil {
		in.log.Warn("cannot read a chart index", "url", index.URL, "error", err)
		return
	}
	for entry := range parsed.All() {
		name, isFixed := entry.URL.FixedName()
		if !isFixed || entry.Digest.IsZero() || !in.catalog.Indexed(name) {
			continue
		}
		records, err := in.catalog.Records(ctx, name)
		isListed := func(r artifact.Record) bool { return r.Content.Digest == entry.Digest }
		if err != nil || slices.ContainsFunc(records, isListed) {
			continue
		}
		if _, err := in.Refetch(ctx, name, entry.Digest); err != nil && ctx.Err() == nil {
			in.metrics.Changed.Inc()
			in.log.Warn("an index lists other bytes for a held chart, and they cannot be had",
				"name", name, "listed", entry.Digest, "error", err)
		}
	}
}
