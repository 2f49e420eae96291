package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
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
	tag       ident.Tag
	confirmed bool
	err       error
}

// Latest returns the tag of a source's newest full release whose modules for an
// engine are complete. When the origin cannot be asked, it gives the last known
// answer, or a newer release that it holds.
func (in *Ingest) Latest(ctx context.Context, src source.Source, engine contract.Engine) (string, error) {
	latest, err := in.Newest(ctx, src, engine)
	return latest.Tag, err
}

// announced is Newest, blocked or not.
func (in *Ingest) announced(ctx context.Context, src source.Source, engine contract.Engine) (wire.Latest, error) {
	key := latestKey{src.Name, engine}
	err := in.group.Share(ctx, "latest "+key.subject(), func(ctx context.Context) error {
		in.refreshLatest(ctx, src, key)
		return nil
	})
	if err != nil {
		return wire.Latest{}, err
	}
	asked, _ := in.latest.Get(key)
	if !asked.tag.IsZero() {
		return wire.Latest{Tag: asked.tag.String(), Confirmed: asked.confirmed}, nil
	}
	tag, err := in.lastKnown(src, key)
	switch {
	case tag != "":
		// This mirror is itself the origin of what is only published to it.
		return wire.Latest{Tag: tag, Confirmed: supply.OnlyHosted(src) && !in.supply.Offline()}, nil
	case err != nil:
		return wire.Latest{}, err
	case asked.err != nil:
		return wire.Latest{}, asked.err
	}
	return wire.Latest{}, fault.Unavailable("the latest release of %s is not known; try again", src.Name)
}

// refreshLatest asks the origin, unless its last answer still stands.
func (in *Ingest) refreshLatest(ctx context.Context, src source.Source, key latestKey) {
	if _, ok := in.latest.Get(key); ok {
		return
	}
	tag, err := in.supply.For(src).Latest(ctx, key.engine)
	confirmed := err == nil
	if err != nil && !errors.Is(err, supply.ErrUnconfirmed) {
		if !errors.Is(err, artifact.ErrAbsent) && !errors.Is(err, supply.ErrOffline) {
			err = fault.New(fault.ErrOrigin, "find the latest release of %s: %w", src.Name, err)
		}
		in.latest.Put(key, latestAnswer{err: err}, absentFor)
		return
	}
	if err := in.keepLatest(ctx, key, tag); err != nil {
		in.log.Warn("cannot keep the latest version", "source", src.Name, "error", err)
	}
	in.latest.Put(key, latestAnswer{tag: tag, confirmed: confirmed}, latestFor)
}

// keepLatest puts a new answer in the store, for outages and for bundles.
func (in *Ingest) keepLatest(ctx context.Context, key latestKey, tag ident.Tag) error {
	d, err := in.catalog.Decisions()
	if err != nil {
		return err
	}
	if known, _ := d.Get(wire.Newest, key.subject()); known.Value == tag.String() {
		return nil
	}
	e := wire.Event{Kind: wire.Newest, Subject: key.subject(), Value: tag.String(), Actor: policy.Operator.Name}
	_, err = in.catalog.Decide(ctx, e)
	return err
}

// lastKnown returns the origin's last answer or a newer release that is held, or else nothing.
// With an error, it still returns the last answer if it has one.
func (in *Ingest) lastKnown(src source.Source, key latestKey) (string, error) {
	d, err := in.catalog.Decisions()
	if err != nil {
		return "", err
	}
	known, _ := d.Get(wire.Newest, key.subject())
	newer, err := in.heldSince(src, known)
	if err != nil {
		return known.Value, err
	}
	for _, tag := range newer {
		// A file fetched from an unfinished release must not make that the latest.
		if !src.HasManifests() || in.wasFinished(key, tag) {
			return tag, nil
		}
	}
	if known.Value == "" && len(newer) > 0 {
		return newer[0], nil // it is all that there is
	}
	return known.Value, nil
}

// heldSince returns the held full releases that may have followed the origin's last answer, newest first.
func (in *Ingest) heldSince(src source.Source, known wire.Event) ([]string, error) {
	releases, err := in.catalog.Releases()
	if err != nil {
		return nil, err
	}
	var tags []string
	for _, release := range releases {
		if release.Source != src.Name {
			continue
		}
		if known.Value != "" && tagorder.Compare(release.Tag, known.Value) <= 0 {
			continue
		}
		if src.HasManifests() && !release.FirstSeen.After(known.Time) {
			continue // the origin passed over it, so it was unfinished or withdrawn
		}
		tags = append(tags, release.Tag)
	}
	return tagorder.FullReleases(tags), nil
}

// wasFinished reports whether a module of the release was checked against its manifest, which appears last.
func (in *Ingest) wasFinished(key latestKey, tag string) bool {
	for records, err := range in.catalog.Scan(index.Page{Source: key.source, Tag: tag}) {
		if err != nil {
			return false
		}
		module, _ := contract.ParseModule(records[0].Name.Asset())
		if module.Engine == key.engine && in.catalog.Winner(records).Verified {
			return true
		}
	}
	return false
}
