package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Schedule is a job that runs at intervals, counted from the end of the last run by any replica.
// A run that somebody asked for counts too, if it did the very same.
type Schedule struct {
	Kind     string
	Request  wire.Job
	Actor    string
	Interval time.Duration
	// AtOnce has the first run come at once, and not an interval after the store was made.
	AtOnce bool
}

const (
	// lookEvery is how often the notes are read while nothing is due.
	lookEvery = 30 * time.Second
	// retryAfter is the longest wait after a run that met an outage.
	retryAfter = time.Hour
)

// IsScheduled reports whether this replica runs a kind of job at intervals.
func (r *Runner) IsScheduled(kind string) bool {
	return slices.ContainsFunc(r.opts.Schedules(), func(s Schedule) bool { return s.Kind == kind })
}

// does reports whether a job is of this kind and request.
func does(status wire.JobStatus, kind string, request wire.Job) bool {
	if status.Kind != kind {
		return false
	}
	// As JSON, an empty list is the same as none.
	theirs, _ := json.Marshal(status.Request)
	ours, _ := json.Marshal(request)
	return bytes.Equal(theirs, ours)
}

// watcher is what Watch keeps from one look to the next.
type watcher struct {
	// lateness is from 0 to 1. Each replica is late by its own share of a twentieth of an interval,
	// or of lookEvery, so that one of them has begun before the next one looks.
	lateness float64
	looked   time.Time
}

// Watch starts jobs as they fall due, and takes up those that a replica has left, until the group closes.
func (r *Runner) Watch() {
	w := &watcher{lateness: rand.Float64()}
	r.opts.Group.Go(func(ctx context.Context) {
		for {
			pause := r.tick()
			if err := r.look(ctx, w); err != nil && ctx.Err() == nil {
				r.opts.Log.Warn("cannot read the jobs in the store, so none is scheduled for now", "error", err)
				pause *= 5
			}
			if clock.Sleep(ctx, pause) != nil {
				return
			}
		}
	})
}

// tick is how often the schedules are compared with what is known. They can change at any time.
func (r *Runner) tick() time.Duration {
	tick := time.Second
	for _, s := range r.opts.Schedules() {
		tick = min(tick, s.Interval)
	}
	return tick
}

// look makes no request unless something seems due, or the notes have not been read for a while.
func (r *Runner) look(ctx context.Context, w *watcher) error {
	if r.opts.Clock.Since(w.looked) < lookEvery && len(r.due(w.lateness)) == 0 {
		return nil
	}
	keys, err := r.refresh(ctx)
	if err != nil {
		return err
	}
	w.looked = r.opts.Clock.Now()
	r.saveUnsaved(ctx)
	if r.mayBeContested(w) {
		if !r.winsTurn(ctx) {
			w.looked = time.Time{} // the next look shows what the winner has begun
			// Replicas that all tried again at one pace could overwrite each other's names for ever.
			return clock.Sleep(ctx, time.Duration(w.lateness*float64(5*r.tick())))
		}
		keys, err = r.refresh(ctx)
		if err != nil {
			return err
		}
	}
	r.resumeLeft(ctx)
	for _, s := range r.due(w.lateness) {
		order := Order{Kind: s.Kind, Request: s.Request, Actor: s.Actor, scheduled: true}
		if _, err := r.Start(ctx, order); err != nil {
			return err
		}
	}
	return r.forgetOld(ctx, keys)
}

// mayBeContested reports whether there is work that has waited too long for lateness to keep the replicas apart,
// as when they start together.
func (r *Runner) mayBeContested(w *watcher) bool {
	all := r.inMemory()
	return len(r.left()) > 0 || slices.ContainsFunc(r.due(w.lateness), func(s Schedule) bool {
		next, _ := r.nextRun(s, all)
		return r.opts.Clock.Since(next) > 2*lookEvery
	})
}

// winsTurn has each replica that wants to begin something write its name. After a moment, the last one stands.
// If the store takes no such note, every replica wins.
func (r *Runner) winsTurn(ctx context.Context) bool {
	if r.notes.askForTurn(ctx, r.opts.Replica) != nil {
		return true
	}
	return clock.Sleep(ctx, r.tick()/2) == nil && r.notes.hasTurn(ctx, r.opts.Replica)
}

// due returns the schedules whose time has come.
func (r *Runner) due(lateness float64) []Schedule {
	all := r.inMemory()
	return slices.DeleteFunc(r.opts.Schedules(), func(s Schedule) bool {
		next, isUnderWay := r.nextRun(s, all)
		delay := time.Duration(lateness * float64(min(s.Interval/20, lookEvery)))
		return isUnderWay || r.opts.Clock.Since(next) < delay
	})
}

// nextRun takes the notes newest first.
func (r *Runner) nextRun(s Schedule, all []note) (next time.Time, isUnderWay bool) {
	i := slices.IndexFunc(all, func(n note) bool { return does(n.Status, s.Kind, s.Request) })
	if i < 0 && s.AtOnce {
		return time.Time{}, false
	}
	if i < 0 {
		return r.opts.Born.Add(s.Interval), false
	}
	last := all[i].Status
	metOutage := errors.Is(last.Err(), artifact.ErrUnavailable) && last.State == wire.JobFailed
	if metOutage && all[i].Crashes < maxCrashes {
		return last.Updated.Add(min(s.Interval, retryAfter)), false
	}
	return last.Updated.Add(s.Interval), !last.Over()
}

// saveUnsaved writes the last notes that the store did not take when their jobs ended.
func (r *Runner) saveUnsaved(ctx context.Context) {
	for _, j := range r.ownJobs() {
		if j.hasEnded() {
			r.save(ctx, j)
		}
	}
}

// keptOfAKind is how many jobs that are over are remembered, of those that were asked for and of those on a schedule.
const keptOfAKind = 20

func (r *Runner) forgetOld(ctx context.Context, keys map[string][]string) error {
	type sort struct {
		kind      string
		scheduled bool
	}
	kept := map[sort]int{}
	for _, n := range r.inMemory() {
		status := n.Status
		if !status.Over() {
			continue
		}
		of := sort{status.Kind, status.Scheduled}
		kept[of]++
		if kept[of] <= keptOfAKind {
			continue
		}
		if err := r.forget(ctx, status.ID, keys[status.ID]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) forget(ctx context.Context, id string, keys []string) error {
	for _, key := range keys { // the note sorts last, so an interruption leaves nothing that is not found again
		if err := r.opts.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.known, id)
	delete(r.own, id)
	return nil
}
