package derive

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/mirror/internal/habits"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// A release has thousands of components, and a fleet uses a few. What it asked for in one release it will ask
// for in the next, so that much is made ready as it arrives, and nothing else. The habits are in the store,
// so what they ask for can be worked out again: after a restart, or on another replica.

const (
	// askedFor is longer than a fill takes.
	askedFor = time.Hour
	// catchUpEvery is how soon a replica makes ready what another has committed.
	catchUpEvery = 10 * time.Minute
	// newestReady is how many releases of each asset that is done for.
	newestReady = 2
)

// Asked says that a client is waiting for a name that the mirror does not hold yet. Its commit then counts as a use.
func (d *Deriver) Asked(name artifact.Name) { d.asked.Put(name, struct{}{}, askedFor) }

// Used says that a client has asked for a record. It makes ready what the next client may want.
func (d *Deriver) Used(r artifact.Record) {
	if HasForms(r.Name) {
		d.note(habits.For(r.Name, habits.Somehow))
		d.makeReady(r)
	}
}

// TakenWhole remembers that a client has asked for an item with no base.
func (d *Deriver) TakenWhole(item wire.Item) {
	if !item.IsFile() {
		d.note(habits.For(item.Record.Name, habits.Whole))
	}
}

// noteBase remembers that a client has asked for a component as a delta, if that was from a sibling.
func (d *Deriver) noteBase(target, base wire.Item) {
	name, from := target.Record.Name, base.Record.Name
	if !target.IsFile() && from.Source() == name.Source() && from.Tag() == name.Tag() {
		d.note(habits.For(name, from.Asset()))
	}
}

func (d *Deriver) note(h habits.Habit) {
	if !d.habits.IsNews(h) {
		return
	}
	// It is one small write, which must not wait for an encoding and be lost in a restart.
	d.queue.Add("habit "+h.Source+"/"+h.Asset+" "+h.Base, work.Awaited, func(ctx context.Context) error {
		return d.habits.Note(ctx, h)
	})
}

// Committed queues the work that follows a commit.
func (d *Deriver) Committed(r artifact.Record) {
	if !HasForms(r.Name) {
		return
	}
	d.readied.Forget(keyOf(r)) // it may be back after a collection
	if _, wasAsked := d.asked.Get(r.Name); wasAsked {
		d.Used(r)
	}
	// This comes soon, while the content is still in the cache.
	d.queue.Add("inspect "+r.Name.String(), work.Wanted, func(ctx context.Context) error {
		if err := d.followHabits(ctx, r); err != nil {
			return err
		}
		_, err := d.Modules(ctx, r)
		return err
	})
}

// followHabits makes ready what the fleet's habits ask of a record.
func (d *Deriver) followHabits(ctx context.Context, r artifact.Record) error {
	all, err := d.habits.Of(ctx, r.Name.Source())
	if err != nil {
		return err
	}
	asset := habits.For(r.Name, habits.Somehow).Asset
	for _, h := range all {
		if h.Asset == asset {
			d.follow(ctx, h, r)
		}
		if h.Base != asset {
			continue
		}
		for _, target := range d.held(ctx, r.Name.Source(), r.Name.Tag(), h.Asset) {
			d.follow(ctx, h, target)
		}
	}
	return nil
}

// follow makes ready what one habit asks of a record that it is of.
func (d *Deriver) follow(ctx context.Context, h habits.Habit, r artifact.Record) {
	d.makeReady(r)
	target := wire.Item{Record: r}
	switch h.Base {
	case habits.Somehow:
	case habits.Whole:
		d.queuePack(target, work.Wanted)
	default:
		for _, base := range d.held(ctx, r.Name.Source(), r.Name.Tag(), h.Base) {
			d.queueDelta(pair{target: target, base: wire.Item{Record: base}, version: delta.V2}, work.Wanted)
		}
	}
}

// KeepUp follows every habit in the newest releases, at once and then at intervals, until ctx ends.
func (d *Deriver) KeepUp(ctx context.Context) {
	for {
		pause := catchUpEvery
		if !d.opts.Catalog.Complete() {
			pause = time.Second
		} else if err := d.catchUp(ctx); err != nil && ctx.Err() == nil {
			d.opts.Log.Warn("cannot read what the fleet uses, so nothing is made ready for now", "error", err)
		}
		if clock.Sleep(ctx, pause) != nil {
			return
		}
	}
}

func (d *Deriver) catchUp(ctx context.Context) error {
	all, err := d.habits.All(ctx)
	if err != nil {
		return err
	}
	var unready []habitOf
	for _, h := range all {
		for _, r := range d.newestOf(ctx, h) {
			if _, isReadied := d.readied.Get(keyOf(r)); !isReadied {
				unready = append(unready, habitOf{h, r})
			}
		}
	}
	for _, u := range unready {
		d.follow(ctx, u.habit, u.record)
	}
	return nil
}

type habitOf struct {
	habit  habits.Habit
	record artifact.Record
}

// newestOf returns the records of a habit's asset in the newest releases that have it.
func (d *Deriver) newestOf(ctx context.Context, h habits.Habit) (records []artifact.Record) {
	sample, err := h.Sample()
	if err != nil {
		return nil
	}
	tags := d.tagsWith(sample)
	for _, tag := range tags[max(len(tags)-newestReady, 0):] {
		records = append(records, d.held(ctx, h.Source, tag, deltabase.AssetAt(sample, tag))...)
	}
	return records
}
