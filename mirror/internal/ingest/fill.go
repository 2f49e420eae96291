package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// Form says what a caller needs of an asset. An origin always gives all of it, but a parent can send less.
type Form int

const (
	// Content is enough for a caller that runs a component. An archive is its own content.
	Content Form = iota
	// Original is the bytes as published.
	Original
	// Files is Content for a caller that can also take an archive as its files.
	Files
)

// order is what a fill is to fetch, as the first to ask for it said.
type order struct {
	name artifact.Name
	// address is where a download is, if that is known.
	address download.Address
	// listed is the original's digest in the origin's list, or zero.
	listed artifact.Digest
	form   Form
	// again asks for a download even if the name is held.
	again bool
	// ahead marks an order of sync's, for which no client is waiting.
	ahead bool
}

// fillKey says which orders share a fill, or a failure.
type fillKey struct {
	name      artifact.Name
	again     bool
	byAddress bool
	restoring artifact.Digest // for remembering failures only
}

// Fill is one download from an origin, shared by all who want the name. It
// belongs to the server, so no client's leaving ends it.
type Fill struct {
	order order

	// The results are set before done is closed.
	done    chan struct{}
	fetched artifact.Record // what the origin sent
	winner  artifact.Record // what the name stands for
	err     error
	// askedOrigin is false if what the mirror holds was enough.
	askedOrigin bool

	mu       sync.Mutex
	moved    chan struct{} // closed, and replaced, whenever progress changes
	progress progress
}

// progress is how far a download has come. Each attempt has its own spool.
type progress struct {
	spool         *filecache.Temp // nil while there is nothing to stream
	size, written int64
	private       bool
}

func (f *Fill) report(p progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.progress = p
	close(f.moved)
	f.moved = make(chan struct{})
}

func (f *Fill) watch() (progress, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.progress, f.moved
}

// Done is closed when the fill has ended.
func (f *Fill) Done() <-chan struct{} { return f.done }

// Wait returns the record that the name stands for once the fill has ended.
func (f *Fill) Wait(ctx context.Context) (artifact.Record, error) {
	select {
	case <-f.done:
		return f.winner, f.err
	case <-ctx.Done():
		return artifact.Record{}, ctx.Err()
	}
}

// Filling returns the number of fills in progress.
func (in *Ingest) Filling() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.fills)
}

// start joins the fill for an order, or begins it.
func (in *Ingest) start(o order) (*Fill, error) {
	if in.supply.Offline() && !isDerived(o.name) {
		if !o.again {
			in.activity.Want(o.name)
		}
		return nil, supply.NotHeld(o.name)
	}
	if download.IsName(o.name) && o.address.IsZero() && in.supply.Parent() == nil {
		return nil, fault.Absent("the mirror does not hold %s, and can fetch a download only by its URL", o.name)
	}
	key := fillKey{name: o.name, again: o.again, byAddress: !o.address.IsZero()}
	in.mu.Lock()
	defer in.mu.Unlock()
	if fill := in.fills[key]; fill != nil {
		return fill, nil
	}
	if err, failed := in.failures.Get(key); failed {
		return nil, err
	}
	if len(in.fills) >= maxFills {
		return nil, fault.New(fault.ErrThrottled, "the mirror has %d downloads waiting; try again", maxFills)
	}
	fill := &Fill{order: o, done: make(chan struct{}), moved: make(chan struct{})}
	started := in.group.Go(func(ctx context.Context) {
		fill.winner, fill.err = in.run(ctx, fill)
		in.end(key, fill)
	})
	if !started {
		return nil, work.ErrClosed
	}
	in.fills[key] = fill
	return fill, nil
}

// end gives a fill's result to those who wait for it.
func (in *Ingest) end(key fillKey, fill *Fill) {
	if fill.err == nil && fill.askedOrigin {
		in.noteFetched(key.name)
	}
	if errors.Is(fill.err, artifact.ErrAbsent) && !key.again {
		in.failures.Put(key, fill.err, absentFor)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.fills, key)
	close(fill.done)
}

// run downloads and commits a fill's asset, and returns the record that its name then stands for.
func (in *Ingest) run(ctx context.Context, fill *Fill) (artifact.Record, error) {
	// What is derived waits for the fill of its input, and must leave that a place.
	if !isDerived(fill.order.name) {
		if err := in.downloads.Acquire(ctx, 1); err != nil {
			return artifact.Record{}, work.ErrClosed
		}
		defer in.downloads.Release(1)
	}
	name := fill.order.name
	if !fill.order.again {
		// Another fill, or another replica, may have finished since the caller looked.
		held, err := in.catalog.Lookup(ctx, name)
		if !errors.Is(err, artifact.ErrAbsent) {
			return held, err
		}
	}
	sources, err := in.policy.Sources()
	if err != nil {
		return artifact.Record{}, err
	}

	began := time.Now()
	staged, err := in.obtain(ctx, sources.Get(name.Source()), fill)
	if err != nil {
		return artifact.Record{}, err
	}
	defer staged.Discard()
	fill.fetched = staged.Record
	winner, err := in.Commit(ctx, staged, policy.Operator.Name)
	if err != nil {
		in.log.Error("cannot store an asset", "name", name, "error", err)
		return artifact.Record{}, err
	}
	in.log.Info("stored", "name", name, "digest", staged.Record.Content.Digest, "seconds", time.Since(began).Seconds())
	return winner, nil
}
