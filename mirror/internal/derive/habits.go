package derive

import (
	"context"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/habits"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// A release has thousands of components, and a fleet uses a few. What it asked for
// in one release it will ask for in the next, so that much is made ready as it arrives.

// TakenWhole remembers that a client has asked for an item with no base.
func (d *Deriver) TakenWhole(item wire.Item) { d.noteHabit(item, wire.Item{}) }

// noteHabit remembers that a client has asked for a component: from a sibling, or with a zero base whole.
func (d *Deriver) noteHabit(target, base wire.Item) {
	name, from := target.Record.Name, base.Record.Name
	isSibling := from.Source() == name.Source() && from.Tag() == name.Tag()
	if target.IsFile() || !from.IsZero() && !isSibling {
		return
	}
	h := habits.Habit{Source: name.Source(), Asset: name.Asset(), Base: from.Asset()}
	if !d.habits.IsNews(h) {
		return
	}
	d.queue.Add("habit "+name.String()+" "+from.Asset(), work.Wanted, func(ctx context.Context) error {
		return d.habits.Note(ctx, h)
	})
}

// queueHabitual makes ready what the fleet's habits ask of a component that has just been committed.
func (d *Deriver) queueHabitual(ctx context.Context, r artifact.Record) error {
	all, err := d.habits.Of(ctx, r.Name.Source())
	if err != nil {
		return err
	}
	this := wire.Item{Record: r}
	sibling := func(asset string) []wire.Item { return wire.ItemsOf(d.held(ctx, r.Name.Source(), r.Name.Tag(), asset)) }
	for _, h := range all {
		switch {
		case h.Asset == r.Name.Asset() && h.Base == "":
			d.queuePack(this, work.Wanted)
		case h.Asset == r.Name.Asset():
			for _, base := range sibling(h.Base) {
				d.queueDelta(pair{target: this, base: base, version: delta.V2}, work.Wanted)
			}
		case h.Base == r.Name.Asset():
			for _, target := range sibling(h.Asset) {
				d.queueDelta(pair{target: target, base: this, version: delta.V2}, work.Wanted)
			}
		}
	}
	return nil
}
