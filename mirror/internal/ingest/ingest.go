package ingest

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/activity"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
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
	Catalog *catalog.Catalog
	Blobs   *blobs.Blobs
	Policy  *policy.Policy
	Origins *origin.Origins
	// Parent, if set, takes the place of every origin.
	Parent *remote.Mirror
	// Neighbours finds the same asset in other releases, as bases for the parent's deltas.
	Neighbours func(context.Context, artifact.Name) (before, after []artifact.Record)
	Group      *work.Group
	Metrics    *metrics.Metrics
	Activity   *activity.Log
	Log        *slog.Logger
	Limits     verify.Limits
	Offline    bool
	// Committed hears of each commit. It must not block.
	Committed func(artifact.Record)
}

// Ingest brings assets into the store.
type Ingest struct {
	Options
	downloads   *semaphore.Weighted
	failures    *memo.Memo[fillKey, error]
	latest      *memo.Memo[latestKey, latestAnswer]
	definitions *memo.Memo[string, definition]
	health      atomic.Pointer[OriginHealth]

	mu    sync.Mutex
	fills map[fillKey]*Fill
}

// OriginHealth is how the last fill went.
type OriginHealth struct {
	Time time.Time
	// Err is nil if the origin gave a usable answer, which a 404 is.
	Err error
}

// New returns an Ingest with no fills.
func New(opts Options) *Ingest {
	in := &Ingest{
		Options:     opts,
		downloads:   semaphore.NewWeighted(maxDownloads),
		failures:    memo.New[fillKey, error](1<<14, nil),
		latest:      memo.New[latestKey, latestAnswer](1<<10, nil),
		definitions: memo.New[string, definition](16, nil),
		fills:       map[fillKey]*Fill{},
	}
	in.health.Store(&OriginHealth{})
	return in
}

// Health returns how the last fill went. Its time is zero if there has been none.
func (in *Ingest) Health() OriginHealth { return *in.health.Load() }

// Filling returns the number of fills in progress.
func (in *Ingest) Filling() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.fills)
}

// Find returns a name's record if the mirror holds it, and otherwise the fill that is fetching it.
// original says that the caller needs the published bytes.
func (in *Ingest) Find(ctx context.Context, name artifact.Name, original bool) (artifact.Record, *Fill, error) {
	r, err := in.Catalog.Lookup(ctx, name)
	if err == nil {
		in.Metrics.Hits.Add(1)
	}
	if !errors.Is(err, artifact.ErrAbsent) {
		return r, nil, err
	}
	in.Metrics.Misses.Add(1)
	fill, err := in.start(fillKey{name: name}, artifact.Digest{}, original)
	return r, fill, err
}

// Resolve returns a name's record, fetching the asset if need be.
func (in *Ingest) Resolve(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	r, fill, err := in.Find(ctx, name, false)
	if fill != nil {
		return fill.Wait(ctx)
	}
	return r, err
}

// Expect is Resolve for a name that has just been listed, with a digest unless that is zero.
func (in *Ingest) Expect(ctx context.Context, name artifact.Name, listed artifact.Digest) (artifact.Record, error) {
	in.failures.Forget(fillKey{name: name}) // a 404 from a moment ago may be out of date
	fill, err := in.start(fillKey{name: name}, listed, false)
	if err != nil {
		return artifact.Record{}, err
	}
	return fill.Wait(ctx)
}

// Refetch downloads a name even if it is held, and returns a record of what
// the origin has now. expect, unless zero, is the digest that the origin lists.
func (in *Ingest) Refetch(ctx context.Context, name artifact.Name, expect artifact.Digest) (artifact.Record, error) {
	fill, err := in.start(fillKey{name: name, again: true}, expect, true)
	if err == nil {
		_, err = fill.Wait(ctx)
	}
	if err != nil {
		return artifact.Record{}, err
	}
	return fill.fetched, nil
}

func (in *Ingest) recentFailure(key fillKey) error {
	err, _ := in.failures.Get(key)
	return err
}
