package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// Releases returns the tags of up to n of a source's newest full releases that are not blocked, newest first.
func (in *Ingest) Releases(ctx context.Context, src source.Source, engine contract.Engine, n int) ([]string, error) {
	current, err := in.catalog.Decisions()
	if err != nil {
		return nil, err
	}
	blocked := current.BlockedTags(src.Name)
	tags, err := in.listReleases(ctx, src, engine, n+len(blocked))
	if err != nil {
		return nil, err
	}
	open := slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return slices.Contains(blocked, tag) })
	if len(open) == 0 && len(tags) > 0 {
		block, _ := current.ReleaseBlock(src.Name, tags[0])
		return nil, block.BlockError()
	}
	return open[:min(n, len(open))], nil
}

// Newest is Latest that also says whether the origin was asked. A blocked release gives way to the one before it.
func (in *Ingest) Newest(ctx context.Context, src source.Source, engine contract.Engine) (wire.Latest, error) {
	latest, err := in.announced(ctx, src, engine)
	if err != nil {
		return wire.Latest{}, err
	}
	current, err := in.catalog.Decisions()
	if err != nil {
		return wire.Latest{}, err
	}
	block, isBlocked := current.ReleaseBlock(src.Name, latest.Tag)
	if !isBlocked {
		return latest, nil
	}
	before, err := in.releaseBefore(ctx, src, engine, latest.Tag, current.BlockedTags(src.Name))
	if err != nil {
		return wire.Latest{}, err
	}
	if before.tag.IsZero() {
		return wire.Latest{}, fmt.Errorf("%w; it is the latest, and no earlier release is known", block.BlockError())
	}
	return wire.Latest{Tag: before.tag.String(), Confirmed: latest.Confirmed && before.confirmed}, nil
}

// releaseBefore returns the newest release before a tag that is not blocked, or the zero answer.
func (in *Ingest) releaseBefore(
	ctx context.Context, src source.Source, engine contract.Engine, tag string, blocked []string,
) (latestAnswer, error) {
	// It is remembered as the latest of a source that lacks those releases, so that no decision leaves it stale.
	key := latestKey{src.Name + " before " + tag + " without " + strings.Join(blocked, " "), engine}
	if known, ok := in.latest.Get(key); ok {
		return known, nil
	}
	// The origin's list may have a release that it has not announced yet.
	const spare = 2
	tags, err := in.listReleases(ctx, src, engine, len(blocked)+spare)
	answer := latestAnswer{confirmed: err == nil}
	if err != nil {
		tags, err = in.heldReleases(src, math.MaxInt)
	}
	if err != nil && !errors.Is(err, artifact.ErrAbsent) {
		return latestAnswer{}, err
	}
	for _, other := range tags {
		if tagorder.Compare(other, tag) < 0 && !slices.Contains(blocked, other) {
			answer.tag, _ = ident.ParseTag(other) // every list is of tags that were parsed
			break
		}
	}
	life := absentFor
	if answer.confirmed && !in.supply.Offline() && !supply.OnlyHosted(src) {
		life = latestFor
	}
	in.latest.Put(key, answer, life)
	return answer, nil
}
