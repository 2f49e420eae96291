package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/protocol/ruling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

const eventPrefix = "events/"

// Decisions is what the events add up to at one moment. It is never modified.
type Decisions struct {
	loaded time.Time
	latest ruling.Set
}

// Get returns the decision in force on a subject.
func (d *Decisions) Get(kind wire.EventKind, subject string) (wire.Event, bool) {
	return d.latest.Get(kind, subject)
}

// History returns the last word on each subject of a kind, withdrawals included, oldest first.
func (d *Decisions) History(kind wire.EventKind) []wire.Event {
	return d.latest.History(kind)
}

// Sources returns those that bundles have defined.
func (d *Decisions) Sources() []source.Source { return d.latest.Sources() }

// InForce returns the decisions of a kind that hold, oldest first.
func (d *Decisions) InForce(kind wire.EventKind) []wire.Event {
	return slices.DeleteFunc(d.History(kind), func(e wire.Event) bool { return e.Lifted })
}

// Block returns the block that reaches a record, with its reason, actor and time. A record with only a name will do.
func (d *Decisions) Block(r artifact.Record) (wire.Event, bool) { return d.latest.Block(r) }

// ReleaseBlock returns the block on a whole release.
func (d *Decisions) ReleaseBlock(src, tag string) (wire.Event, bool) {
	return d.Get(wire.Block, wire.ReleaseSubject(src, tag))
}

// BlockedTags returns the tags of a source's blocked releases, in the order of their blocks.
func (d *Decisions) BlockedTags(src string) []string {
	var tags []string
	for _, e := range d.InForce(wire.Block) {
		tag, isOfSource := strings.CutPrefix(e.Subject, src+"/")
		if isOfSource && !strings.Contains(tag, "/") { // no full release has a slash in its tag
			tags = append(tags, tag)
		}
	}
	return tags
}

// Blocked returns an error if a block reaches the record.
func (d *Decisions) Blocked(r artifact.Record) error {
	if e, blocked := d.latest.Block(r); blocked {
		return e.BlockError()
	}
	return nil
}

// BlocksAnyDigest reports whether BlockedFile can fail.
func (d *Decisions) BlocksAnyDigest() bool { return d.latest.BlocksAnyDigest() }

// BlockedFile returns the error of a block on any of an archive's files.
func (d *Decisions) BlockedFile(name artifact.Name, files tree.Tree) error {
	for _, file := range files.Files() {
		if e, blocked := d.Get(wire.Block, file.Digest.String()); blocked {
			return fmt.Errorf("%s holds %s: %w", name, file.Path, e.BlockError())
		}
	}
	return nil
}

// Decisions returns the current decisions. It fails, and with it every answer,
// once they could have missed a block or a revocation for too long.
func (c *Catalog) Decisions() (*Decisions, error) {
	d := c.decisions.Load()
	if age := c.opts.Clock.Since(d.loaded); age > c.opts.MaxStale {
		return nil, fault.Unavailable("the mirror has not reached its store for %s, so its policy may be out of date",
			age.Round(time.Second))
	}
	return d, nil
}

// RefreshDecisions reads the events that this replica has not seen. It lists
// them all: an imported event can be of any age.
func (c *Catalog) RefreshDecisions(ctx context.Context) error {
	began := c.opts.Clock.Now()
	keys, err := store.Keys(ctx, c.opts.Store, eventPrefix, "")
	if err != nil {
		return err
	}
	c.eventsMu.Lock()
	keys = slices.DeleteFunc(keys, func(key string) bool { return c.events[key].ID != "" })
	c.eventsMu.Unlock()
	events, err := store.GetAll[wire.Event](ctx, c.opts.Store, keys)
	if err != nil {
		return fault.Unavailable("load the policy: %w", err)
	}
	c.merge(began, events...)
	return nil
}

func eventKey(e wire.Event) string { return eventPrefix + e.ID + ".json" }

// merge replaces the decisions with ones that include events. It copies only the kinds that change.
// loaded is when the listing that found them began, or zero if there was none.
func (c *Catalog) merge(loaded time.Time, events ...wire.Event) {
	c.eventsMu.Lock()
	defer c.eventsMu.Unlock()
	next := Decisions{latest: ruling.Set{}}
	if old := c.decisions.Load(); old != nil {
		next = *old
	}
	if loaded.After(next.loaded) {
		next.loaded = loaded
	}
	copied := map[wire.EventKind]bool{}
	for _, e := range events {
		c.events[eventKey(e)] = e
		if next.latest[e.Kind][e.Subject].ID >= e.ID {
			continue
		}
		if !copied[e.Kind] {
			subjects := map[string]wire.Event{}
			maps.Copy(subjects, next.latest[e.Kind])
			next.latest = maps.Clone(next.latest)
			next.latest[e.Kind] = subjects
			copied[e.Kind] = true
		}
		next.latest[e.Kind][e.Subject] = e
	}
	c.decisions.Store(&next)
}

// Decide records a new decision, later than any that the store has on its subject, and than e.Time.
func (c *Catalog) Decide(ctx context.Context, e wire.Event) (wire.Event, error) {
	if err := c.RefreshDecisions(ctx); err != nil {
		return e, err
	}
	last := c.decisions.Load().latest[e.Kind][e.Subject]
	if last.Time.After(e.Time) {
		e.Time = last.Time
	}
	e.Time = c.nowAfter(e.Time)
	e.ID = store.TimedKey("", e.Time)
	_, err := c.Replay(ctx, e)
	return e, err
}

// Replay records a decision as it was made elsewhere, and reports whether it is new here.
func (c *Catalog) Replay(ctx context.Context, e wire.Event) (bool, error) {
	c.eventsMu.Lock()
	_, known := c.events[eventKey(e)]
	c.eventsMu.Unlock()
	if known {
		return false, nil
	}
	if err := store.PutJSON(ctx, c.opts.Store, eventKey(e), e); err != nil {
		return false, err
	}
	c.merge(time.Time{}, e)
	return true, nil
}

// FreshDecisions returns decisions read after the call began. Callers share
// readings, and there are at most four a second however many ask.
func (c *Catalog) FreshDecisions(ctx context.Context) (*Decisions, error) {
	asked := c.opts.Clock.Now()
	for c.decisions.Load().loaded.Before(asked) {
		if err := c.opts.Group.Share(ctx, "decisions", c.refreshAfterPause); err != nil {
			return nil, err
		}
	}
	return c.Decisions()
}

// refreshPause is the least time between the readings that FreshDecisions causes.
const refreshPause = 250 * time.Millisecond

func (c *Catalog) refreshAfterPause(ctx context.Context) error {
	age := c.opts.Clock.Since(c.decisions.Load().loaded)
	if err := clock.Sleep(ctx, refreshPause-age); err != nil {
		return err
	}
	return c.RefreshDecisions(ctx)
}
