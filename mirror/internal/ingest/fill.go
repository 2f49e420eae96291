package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// maxRestarts is how often a download may begin again because the asset changed under it.
const maxRestarts = 2

type fillKey struct {
	name      artifact.Name
	again     bool            // fetch even if the name is held
	restoring artifact.Digest // for remembering failures only
}

// Fill is one download from an origin, shared by all who want the name. It
// belongs to the server, so no client's leaving ends it.
type Fill struct {
	// original says that the first to ask wanted the published bytes, and not only the content.
	original bool
	// ctx is the server's, and ends the fill's waits for room.
	ctx context.Context

	done            chan struct{}
	winner, fetched artifact.Record // set before done is closed
	err             error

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

// start joins the fill for key, or begins it.
func (in *Ingest) start(key fillKey, expect artifact.Digest, original bool) (*Fill, error) {
	if in.Offline {
		if !key.again {
			in.Activity.Want(key.name)
		}
		return nil, fault.New(fault.ErrOffline, "the mirror is offline and does not hold %s: import a bundle that has it", key.name)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if fill := in.fills[key]; fill != nil {
		return fill, nil
	}
	if err := in.recentFailure(key); err != nil {
		return nil, err
	}
	if len(in.fills) >= maxFills {
		return nil, fault.New(fault.ErrThrottled, "the mirror has %d downloads waiting; try again", maxFills)
	}
	fill := &Fill{original: original, done: make(chan struct{}), moved: make(chan struct{})}
	started := in.Group.Go(func(ctx context.Context) {
		fill.ctx = ctx
		fill.err = in.run(ctx, key, expect, fill)
		if errors.Is(fill.err, artifact.ErrAbsent) && !key.again {
			in.failures.Put(key, fill.err, absentFor)
		}
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.fills, key)
		close(fill.done)
	})
	if !started {
		return nil, work.ErrClosed
	}
	in.fills[key] = fill
	return fill, nil
}

func (in *Ingest) run(ctx context.Context, key fillKey, expect artifact.Digest, fill *Fill) (err error) {
	if in.downloads.Acquire(ctx, 1) != nil {
		return work.ErrClosed
	}
	defer in.downloads.Release(1)
	if !key.again {
		// Another fill, or another replica, may have finished since the caller looked.
		if fill.winner, err = in.Catalog.Lookup(ctx, key.name); !errors.Is(err, artifact.ErrAbsent) {
			return err
		}
	}
	sources, err := in.Policy.Sources()
	if err != nil {
		return err
	}
	began := time.Now()
	var staged *Staged
	for restarts := 0; ; restarts++ {
		if staged, err = in.download(ctx, sources.Get(key.name.Source()), key, expect, fill); !errors.Is(err, httpget.ErrChanged) || restarts == maxRestarts {
			break
		}
	}
	if err := in.noteOutcome(key.name, err); err != nil {
		return err
	}
	defer staged.Discard()
	fill.fetched = staged.Record
	if fill.winner, err = in.Commit(ctx, staged, policy.Operator.Name); err != nil {
		in.Log.Error("cannot store an asset", "name", key.name, "error", err)
		return err
	}
	in.Log.Info("stored", "name", key.name, "digest", staged.Record.Content.Digest, "seconds", time.Since(began).Seconds())
	return nil
}

// FromOrigin marks an outage as the origin's, so that a client does not take it for the mirror's own and try another.
func FromOrigin(err error) error {
	if errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline) {
		return fault.New(fault.ErrOrigin, "%w", err)
	}
	return err
}

// noteOutcome counts a download's result, and words its error for clients.
func (in *Ingest) noteOutcome(name artifact.Name, err error) error {
	if err == nil || errors.Is(err, artifact.ErrAbsent) {
		in.health.Store(&OriginHealth{Time: time.Now()})
		return err
	}
	if errors.Is(err, filecache.ErrDisk) { // not the origin's fault, so another replica may do better
		in.Log.Error("no room for an asset", "name", name, "error", err)
		return fmt.Errorf("the mirror cannot fetch %s: %w", name, err)
	}
	err = fmt.Errorf("the mirror cannot fetch %s: %w", name, FromOrigin(err))
	_, body := wire.NewError(err)
	in.Metrics.OriginErrors.WithLabelValues(body.Code).Inc()
	in.health.Store(&OriginHealth{time.Now(), err})
	in.Log.Warn("fill failed", "error", err)
	return err
}

func (in *Ingest) download(ctx context.Context, src source.Source, key fillKey, expect artifact.Digest, fill *Fill) (*Staged, error) {
	var twin *Staged
	holds := func(original artifact.Digest) bool {
		if !key.again { // otherwise it is the bytes themselves that are wanted
			twin = in.stageTwin(ctx, key.name, original)
		}
		return twin != nil
	}
	if in.Parent != nil && !src.IsHosted() {
		return in.fromParent(ctx, key.name, fill)
	}
	if !expect.IsZero() && holds(expect) {
		return twin, nil
	}
	d, err := in.Origins.Open(ctx, origin.Want{Source: src, Name: key.name, Open: in.Origins.HTTP.Open, Holds: holds})
	if err != nil {
		return nil, err
	}
	if twin != nil {
		twin.Record.From = d.From
		return twin, nil
	}
	defer d.Close()
	return in.receive(key.name, d, expect, fill)
}

// receive stages a download, and lets the fill's clients read along.
func (in *Ingest) receive(name artifact.Name, d *origin.Download, expect artifact.Digest, fill *Fill) (*Staged, error) {
	if err := in.Limits.CheckSize(d.Size); err != nil {
		return nil, err
	}
	spool, err := in.Blobs.NewSpool(fill.ctx, d.Size)
	if err != nil {
		return nil, err
	}
	feed := &feed{Reader: tee{d, spool}, fill: fill, progress: progress{spool: spool, size: d.Size, private: d.Private}}
	staged, err := in.stage(name, feed, spool, d.Size)
	in.Metrics.OriginBytes.Add(feed.written)
	if err == nil {
		staged.Record.From, staged.Record.Private = d.From, d.Private
		staged.Record.Verified, err = d.Check(staged.Record.Original.Digest, expect)
	}
	if err != nil {
		fill.report(progress{})
		staged.Discard()
		spool.Discard()
		return nil, err
	}
	return staged, nil
}

// feed tells a fill's clients how much of the spool is written.
type feed struct {
	io.Reader
	progress
	fill *Fill
}

// minStreamed is the size below which waiting for the commit costs nothing.
const minStreamed = 32 << 10

func (f *feed) Read(p []byte) (int, error) {
	// Reporting before the read, and not at the start, means that the verifier
	// has seen the head and come back for more. An error page gets a status, not a cut body.
	if f.written >= 512 && f.size >= minStreamed {
		f.fill.report(f.progress)
	}
	n, err := f.Reader.Read(p)
	f.written += int64(n)
	return n, err
}
