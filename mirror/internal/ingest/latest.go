package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// latestFor is how long an origin's answer stands, which spares its API quota.
const latestFor = 5 * time.Minute

type latestKey struct {
	source string
	engine contract.Engine
}

// subject names the answer among the decisions. Format 1 knew only Pulumi's.
func (k latestKey) subject() string {
	if k.engine == contract.Pulumi {
		return k.source
	}
	return k.source + " " + string(k.engine)
}

type latestAnswer struct {
	tag string
	err error
}

// Latest returns the tag of a source's newest full release whose modules for an
// engine are complete. When the origin cannot be asked, it gives the last known
// answer, or a newer release that it holds.
func (in *Ingest) Latest(ctx context.Context, src string, engine contract.Engine) (string, error) {
	key := latestKey{src, engine}
	asked := latestAnswer{err: fault.New(fault.ErrOffline, "the mirror is offline and knows no release of %s", src)}
	if !in.Offline {
		err := in.Group.Share(ctx, "latest "+key.subject(), func(ctx context.Context) error {
			in.refreshLatest(ctx, key)
			return nil
		})
		if err != nil {
			return "", err
		}
		asked, _ = in.latest.Get(key)
	}
	if asked.tag != "" {
		return asked.tag, nil
	}
	tag, err := in.lastKnown(key)
	if tag == "" {
		return "", cmp.Or(err, asked.err, fault.Unavailable("the latest release of %s is not known; try again", src))
	}
	return tag, nil
}

// refreshLatest asks the origin, unless its last answer still stands.
func (in *Ingest) refreshLatest(ctx context.Context, key latestKey) {
	if _, ok := in.latest.Get(key); ok {
		return
	}
	tag, err := in.askLatest(ctx, key)
	if err != nil {
		if !errors.Is(err, artifact.ErrAbsent) {
			err = fault.New(fault.ErrOrigin, "find the latest release of %s: %w", key.source, err)
		}
		in.latest.Put(key, latestAnswer{err: err}, absentFor)
		return
	}
	if err := in.keepLatest(ctx, key, tag); err != nil {
		in.Log.Warn("cannot keep the latest version", "source", key.source, "error", err)
	}
	in.latest.Put(key, latestAnswer{tag: tag}, latestFor)
}

func (in *Ingest) askLatest(ctx context.Context, key latestKey) (tag string, err error) {
	sources, err := in.Policy.Sources()
	if err != nil {
		return "", err
	}
	src := sources.Get(key.source)
	if in.Parent != nil && !src.IsHosted() {
		tag, err = in.Parent.Latest(ctx, src.Name, key.engine)
	} else {
		tag, err = in.Origins.Latest(ctx, src, key.engine)
	}
	if err != nil {
		return "", err
	}
	if _, err := artifact.NewName(src.Name, tag, "x"); err != nil {
		return "", fmt.Errorf("the origin's answer: %w", err)
	}
	return tag, nil
}

// keepLatest puts a new answer in the store, for outages and for bundles.
func (in *Ingest) keepLatest(ctx context.Context, key latestKey, tag string) error {
	d, err := in.Catalog.Decisions()
	if err != nil {
		return err
	}
	if known, _ := d.Get(wire.Newest, key.subject()); known.Value == tag {
		return nil
	}
	_, err = in.Catalog.Decide(ctx, wire.Event{Kind: wire.Newest, Subject: key.subject(), Value: tag, Actor: policy.Operator.Name})
	return err
}

// lastKnown returns the origin's last answer or a newer release that is held, or else nothing.
func (in *Ingest) lastKnown(key latestKey) (string, error) {
	d, err := in.Catalog.Decisions()
	if err != nil {
		return "", err
	}
	known, _ := d.Get(wire.Newest, key.subject())
	hasManifests := in.Policy.SourcesAt(d).Get(key.source).HasManifests()
	releases, err := in.Catalog.Releases()
	var tags []string
	for _, release := range releases {
		// One that was held before the origin's last answer, and is newer than that, was unfinished or withdrawn.
		if release.Source == key.source && (!hasManifests || release.FirstSeen.After(known.Time)) {
			tags = append(tags, release.Tag)
		}
	}
	tags = tagorder.FullReleases(tags)
	if known.Value != "" {
		tags = slices.DeleteFunc(tags, func(tag string) bool { return tagorder.Compare(tag, known.Value) <= 0 })
	}
	// A file fetched from an unfinished release must not make that the latest.
	if i := slices.IndexFunc(tags, func(tag string) bool { return !hasManifests || in.wasFinished(key, tag) }); i >= 0 {
		return tags[i], nil
	}
	if known.Value == "" && len(tags) > 0 {
		return tags[0], nil // it is all that there is
	}
	return known.Value, err
}

// wasFinished reports whether a module of the release was checked against its manifest, which appears last.
func (in *Ingest) wasFinished(key latestKey, tag string) bool {
	for records, err := range in.Catalog.Scan(index.Page{Source: key.source, Tag: tag}) {
		if err != nil {
			return false
		}
		module, _ := contract.ParseModule(records[0].Name.Asset())
		if module.Engine == key.engine && in.Catalog.Winner(records).Verified {
			return true
		}
	}
	return false
}
