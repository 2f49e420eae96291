// Package ingest is the one way into the store. Whatever brings bytes, whether
// a miss, a sync, a publisher, a bundle or a repair, they are verified, then
// stored, then recorded, then indexed.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/downloader"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

const (
	// absentFor is how long a 404 is believed. Releases fill gradually.
	absentFor = 5 * time.Second
	// goneFor is how long a failure to get an original back is believed.
	goneFor = time.Minute

	maxDownloads = 32
	maxFills     = 4096 // downloading or waiting to
)

// Options configure an Ingest.
type Options struct {
	Catalog  *catalog.Catalog
	Blobs    *blobs.Blobs
	Trees    *trees.Trees
	Policy   *policy.Policy
	Group    *work.Group
	Metrics  *metrics.Metrics
	Activity *activity.Log
	Log      *slog.Logger
	// Clock ages what origins have said. Nil is the system's.
	Clock  *clock.Clock
	Limits verify.Limits

	// These four say where assets come from, as in [supply.Options].
	Origins        *origin.Origins
	Parent         *remote.Mirror
	ParentHasToken bool
	Offline        bool

	// Downloader fetches charts and files from their origins. What moves is believed for RevalidateAfter.
	Downloader      *downloader.Downloader
	RevalidateAfter time.Duration

	// Neighbours finds the same asset in other releases, as bases for the parent's deltas.
	Neighbours func(context.Context, artifact.Name) (before, after []artifact.Record)
	// Committed hears of each commit. It must not block.
	Committed func(artifact.Record)
}

// Ingest brings assets into the store.
type Ingest struct {
	catalog    *catalog.Catalog
	blobs      *blobs.Blobs
	trees      *trees.Trees
	policy     *policy.Policy
	supply     watchedSupply
	group      *work.Group
	metrics    *metrics.Metrics
	activity   *activity.Log
	log        *slog.Logger
	limits     verify.Limits
	neighbours func(context.Context, artifact.Name) (before, after []artifact.Record)
	committed  func(artifact.Record)

	downloads *semaphore.Weighted
	failures  *memo.Memo[fillKey, error]
	latest    *memo.Memo[latestKey, latestAnswer]
	providers *memo.Memo[providersKey, providersAnswer]
	// freshDefinitions are served without asking, and lastDefinitions while the origin is away. Both are by path.
	freshDefinitions *memo.Memo[string, []byte]
	lastDefinitions  *memo.Memo[string, []byte]
	// fetchedAt is when each name last came from an origin.
	fetchedAt *memo.Memo[artifact.Name, time.Time]

	downloader      *downloader.Downloader
	revalidateAfter time.Duration
	clock           *clock.Clock
	// followed is the last word on each address that moves, and indexes are the parsed ones, by their names.
	followed *memo.Memo[download.Address, followed]
	indexes  *memo.Memo[artifact.Name, *helmrepo.Index]

	// deriving is held while descriptors are being derived, or an index is parsed.
	deriving sync.Mutex

	mu    sync.Mutex
	fills map[fillKey]*Fill
}

// New returns an Ingest with no fills.
func New(opts Options) *Ingest {
	suppliers := supply.New(supply.Options{
		Origins:        opts.Origins,
		Parent:         opts.Parent,
		ParentHasToken: opts.ParentHasToken,
		Offline:        opts.Offline,
	})
	return &Ingest{
		catalog:    opts.Catalog,
		blobs:      opts.Blobs,
		trees:      opts.Trees,
		policy:     opts.Policy,
		supply:     watchedSupply{Supply: suppliers, origins: health.NewOrigins(opts.Clock)},
		group:      opts.Group,
		metrics:    opts.Metrics,
		activity:   opts.Activity,
		log:        opts.Log,
		limits:     opts.Limits,
		neighbours: opts.Neighbours,
		committed:  opts.Committed,

		downloads:        semaphore.NewWeighted(maxDownloads),
		failures:         memo.New[fillKey, error](1<<14, opts.Clock),
		latest:           memo.New[latestKey, latestAnswer](1<<10, opts.Clock),
		providers:        memo.New[providersKey, providersAnswer](256, opts.Clock),
		freshDefinitions: memo.New[string, []byte](16, opts.Clock),
		lastDefinitions:  memo.New[string, []byte](16, opts.Clock),
		fetchedAt:        memo.New[artifact.Name, time.Time](1<<12, opts.Clock),
		fills:            map[fillKey]*Fill{},

		downloader:      opts.Downloader,
		revalidateAfter: opts.RevalidateAfter,
		clock:           opts.Clock,
		followed:        memo.New[download.Address, followed](1<<12, opts.Clock),
		indexes:         memo.New[artifact.Name, *helmrepo.Index](4, opts.Clock),
	}
}

// Find returns a name's record if the mirror holds it, and otherwise the fill that is fetching it.
func (in *Ingest) Find(ctx context.Context, name artifact.Name, form Form) (artifact.Record, *Fill, error) {
	r, err := in.catalog.Lookup(ctx, name)
	if err == nil {
		return r, nil, nil
	}
	if !errors.Is(err, artifact.ErrAbsent) {
		return artifact.Record{}, nil, err
	}
	fill, err := in.start(order{name: name, form: form})
	return artifact.Record{}, fill, err
}

// Resolve returns a name's record, fetching the asset if need be.
func (in *Ingest) Resolve(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	r, fill, err := in.Find(ctx, name, Content)
	if fill != nil {
		return fill.Wait(ctx)
	}
	return r, err
}

// Expect is Resolve for a name that has just been listed, with a digest unless that is zero.
func (in *Ingest) Expect(
	ctx context.Context, name artifact.Name, listed artifact.Digest, form Form,
) (artifact.Record, error) {
	in.failures.Forget(fillKey{name: name}) // a 404 from a moment ago may be out of date
	fill, err := in.start(order{name: name, listed: listed, form: form, ahead: true})
	if err != nil {
		return artifact.Record{}, err
	}
	return fill.Wait(ctx)
}

// Refetch downloads a name even if it is held, and returns a record of what
// the origin has now. listed, unless zero, is the digest that the origin lists.
func (in *Ingest) Refetch(ctx context.Context, name artifact.Name, listed artifact.Digest) (artifact.Record, error) {
	address := in.addressOf(ctx, name)
	fill, err := in.start(order{name: name, address: address, listed: listed, form: Original, again: true})
	if err != nil {
		return artifact.Record{}, err
	}
	if _, err := fill.Wait(ctx); err != nil {
		return artifact.Record{}, err
	}
	return fill.fetched, nil
}
