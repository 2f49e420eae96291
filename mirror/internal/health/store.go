package health

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// use is a sort of call that can fail while the others work, as when a permission or a quota is lacking.
type use int

const (
	listing use = iota
	reading
	writing
	// storing is writing content, which is large.
	storing
	uses
)

// storingFor is how long a failure to store content stands if no more is tried.
const storingFor = time.Hour

// failure is a run of errors. The zero one is none.
type failure struct {
	since, last time.Time
	err         error
}

func (f failure) again(now time.Time, err error) failure {
	if f.err == nil {
		f.since = now
	}
	f.last = now
	f.err = err
	return f
}

// StoreWatch is a store that remembers how its calls went.
type StoreWatch struct {
	inner store.Store
	clock *clock.Clock

	mu       sync.Mutex
	failures [uses]failure
	// answered is when a call last succeeded.
	answered time.Time
}

// WatchStore returns a watch on s. now may be nil.
func WatchStore(s store.Store, now *clock.Clock) *StoreWatch {
	return &StoreWatch{inner: s, clock: now}
}

// note passes on a call's result. One that its caller gave up says nothing of the store.
func (w *StoreWatch) note(ctx context.Context, u use, err error) error {
	failed := errors.Is(err, artifact.ErrUnavailable)
	// A full disk is asked itself, since what did not fit may have been large.
	if (err != nil && ctx.Err() != nil) || errors.Is(err, fault.ErrFull) {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if failed {
		w.failures[u] = w.failures[u].again(w.clock.Now(), err)
		return err
	}
	if u != reading && w.failures[u].err != nil {
		w.failures[storing] = failure{} // the wider failure explains it
	}
	w.failures[u] = failure{}
	w.answered = w.clock.Now()
	return err
}

// noteSilence records a listing that got no answer for a time, unless other calls did.
func (w *StoreWatch) noteSilence(err error, length time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	began := w.clock.Now().Add(-length)
	if w.answered.Before(began) {
		w.failures[listing] = w.failures[listing].again(began, err)
	}
}

func (w *StoreWatch) state() (failures [uses]failure, answered time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.clock.Since(w.failures[storing].last) > storingFor {
		w.failures[storing] = failure{}
	}
	return w.failures, w.answered
}

// retry repeats the sorts of call that have failed, so that an idle mirror learns when they work again.
func (w *StoreWatch) retry(ctx context.Context) {
	failures, _ := w.state()
	if failures[reading].err != nil {
		_ = store.CheckFormat(ctx, w) // the watch has seen the result
	}
	if failures[writing].err != nil || failures[storing].err != nil {
		_ = store.ProveWritable(ctx, w) // likewise
	}
}

// Put implements [store.Store].
func (w *StoreWatch) Put(ctx context.Context, key string, data io.ReaderAt, size int64) error {
	u := writing
	if strings.HasPrefix(key, "content/") || strings.HasPrefix(key, "members/") {
		u = storing
	}
	return w.note(ctx, u, w.inner.Put(ctx, key, data, size))
}

// Get implements [store.Store].
func (w *StoreWatch) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	body, err := w.inner.Get(ctx, key)
	return body, w.note(ctx, reading, err)
}

// Stat implements [store.Store].
func (w *StoreWatch) Stat(ctx context.Context, key string) (store.Object, error) {
	object, err := w.inner.Stat(ctx, key)
	return object, w.note(ctx, reading, err)
}

// List implements [store.Store].
func (w *StoreWatch) List(ctx context.Context, prefix, after string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range w.inner.List(ctx, prefix, after) {
			if err != nil {
				yield(object, w.note(ctx, listing, err))
				return
			}
			if !yield(object, nil) {
				break
			}
		}
		_ = w.note(ctx, listing, nil) // it returns what it is given
	}
}

// Delete implements [store.Store]. Its failures are those of the job that deletes.
func (w *StoreWatch) Delete(ctx context.Context, key string) error { return w.inner.Delete(ctx, key) }

var errSilent = errors.New("the store has not answered")

// outage returns why the store cannot be read, if that is so.
func (m *Monitor) outage() failure {
	failures, answered := m.opts.Store.state()
	for _, u := range []use{listing, reading} {
		if failures[u].err != nil {
			return failures[u]
		}
	}
	m.mu.Lock()
	asked := m.lookingSince
	m.mu.Unlock()
	if !asked.IsZero() && answered.Before(asked) && m.opts.Clock.Since(asked) > patience*3/4 {
		return failure{since: asked, err: errSilent}
	}
	return failure{}
}

func (m *Monitor) isStoreAway() bool { return m.outage().err != nil }

func (m *Monitor) storeProblems() []Problem {
	if outage := m.outage(); outage.err != nil {
		return []Problem{{
			Area:    InStore,
			Since:   outage.since,
			Summary: "The store cannot be reached.",
			Detail:  outage.err.Error(),
			Next: "Check the store, and the mirror's way to it. " +
				"Until policy-max-stale has passed, what is cached is still served.",
		}}
	}
	if err := m.opts.Blobs.Ready(); err != nil {
		return []Problem{{
			Area:    InStore,
			Since:   m.fullSince(true),
			Summary: "The mirror's disk is full, so nothing new can be fetched.",
			Detail:  err.Error(),
			Next:    "Free some space on the disk of --data-dir. If the store is there, collect what is unused.",
			Command: "planton-mirror gc",
		}}
	}
	m.fullSince(false)
	failures, _ := m.opts.Store.state()
	for _, f := range []failure{failures[storing], failures[writing]} {
		if f.err != nil {
			return []Problem{{
				Area:    InStore,
				Since:   f.since,
				Summary: "The store refuses writes, so nothing new can be fetched.",
				Detail:  f.err.Error(),
				Next:    "Check the store's quota, and that the mirror may write to it.",
			}}
		}
	}
	return nil
}

// fullSince notes whether the disk is full, and returns when it was first found so.
func (m *Monitor) fullSince(isFull bool) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !isFull {
		m.foundFull = time.Time{}
	} else if m.foundFull.IsZero() {
		m.foundFull = m.opts.Clock.Now()
	}
	return m.foundFull
}
