package ingest

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// latestFor is how long an origin's answer stands, which spares its API quota.
const latestFor = 5 * time.Minute

type latestAnswer struct {
	tag   string
	err   error
	until time.Time
}

// Latest returns the tag of a source's newest full release. When the origin
// cannot be asked, it gives the last known answer, or a newer release that it holds.
func (in *Ingest) Latest(ctx context.Context, src string) (string, error) {
	asked := latestAnswer{err: fault.New(fault.ErrOffline, "the mirror is offline and knows no release of %s", src)}
	if !in.Offline {
		err := in.Group.Share(ctx, "latest "+src, func(ctx context.Context) error {
			if answer, ok := in.latest.Get(src); !ok || time.Now().After(answer.until) {
				in.latest.Add(src, in.askLatest(ctx, src))
			}
			return nil
		})
		if err != nil {
			return "", err
		}
		if asked, _ = in.latest.Get(src); asked.tag != "" {
			return asked.tag, nil
		}
	}
	d, err := in.Catalog.Decisions()
	if err != nil {
		return "", err
	}
	known, _ := d.Get(wire.Newest, src)
	releases, err := in.Catalog.Releases()
	var tags []string
	for _, release := range releases {
		if release.Source == src {
			tags = append(tags, release.Tag)
		}
	}
	if tags = source.FullReleases(tags); len(tags) > 0 && (known.Value == "" || source.CompareTags(tags[0], known.Value) > 0) {
		return tags[0], nil
	} else if known.Value != "" {
		return known.Value, nil
	}
	return "", cmp.Or(err, asked.err, fault.Unavailable("the latest release of %s is not known; try again", src))
}

// askLatest asks the origin, and keeps a new answer in the store for outages and for bundles.
func (in *Ingest) askLatest(ctx context.Context, src string) latestAnswer {
	sources, err := in.Policy.Sources()
	var tag string
	if err == nil && in.Parent != nil && !sources.Get(src).IsHosted() {
		tag, err = in.Parent.Latest(ctx, src)
	} else if err == nil {
		tag, err = in.Origins.Latest(ctx, sources.Get(src))
	}
	if err == nil {
		_, err = artifact.NewName(src, tag, "x")
	}
	if errors.Is(err, artifact.ErrAbsent) {
		return latestAnswer{err: err, until: time.Now().Add(absentFor)}
	} else if err != nil {
		return latestAnswer{err: fault.New(fault.ErrOrigin, "find the latest release of %s: %w", src, err), until: time.Now().Add(absentFor)}
	}
	if d, err := in.Catalog.Decisions(); err == nil {
		if known, _ := d.Get(wire.Newest, src); known.Value != tag {
			if _, err := in.Catalog.Decide(ctx, wire.Event{Kind: wire.Newest, Subject: src, Value: tag, Actor: policy.Operator.Name}); err != nil {
				in.Log.Warn("cannot keep the latest version", "source", src, "error", err)
			}
		}
	}
	return latestAnswer{tag: tag, until: time.Now().Add(latestFor)}
}
