package cache

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Decisions are those that imported bundles brought: the last word on each subject.
// At a site with no mirror, they stand in for its policy.
type Decisions []wire.Event

func (c *Cache) decisionsFile() string { return c.join("decisions.json") }

// Decisions returns those that are in force. There are none unless a bundle was imported.
func (c *Cache) Decisions() Decisions {
	var kept []wire.Event
	if data, err := os.ReadFile(c.decisionsFile()); err == nil {
		_ = json.Unmarshal(data, &kept) // the next bundle carries them all again
	}
	return lastWords(kept)
}

func lastWords(events []wire.Event) Decisions {
	slices.SortFunc(events, func(a, b wire.Event) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Subject, b.Subject), cmp.Compare(b.ID, a.ID))
	})
	return slices.CompactFunc(events, func(a, b wire.Event) bool { return a.Kind == b.Kind && a.Subject == b.Subject })
}

// Blocks reports whether a record is blocked.
func (d Decisions) Blocks(r artifact.Record) bool {
	return slices.ContainsFunc(d, func(e wire.Event) bool {
		return e.Kind == wire.Block && !e.Lifted && slices.Contains(wire.Subjects(r), e.Subject)
	})
}

// supersedes reports whether other bytes were approved for a record's name.
func (d Decisions) supersedes(r artifact.Record) bool {
	return slices.ContainsFunc(d, func(e wire.Event) bool {
		return e.Kind == wire.Approve && e.Subject == r.Name.String() && e.Value != r.Content.Digest.String()
	})
}

// Sources returns the sources that are defined.
func (d Decisions) Sources() (defined []source.Source) {
	for _, e := range d {
		if e.Kind == wire.Define && e.Source != nil {
			defined = append(defined, *e.Source)
		}
	}
	return defined
}

func (d Decisions) defines(name string) bool {
	return slices.ContainsFunc(d, func(e wire.Event) bool { return e.Kind == wire.Define && e.Subject == name })
}

// ImportedLatest returns the newest full release that is cached, of a source that bundles supply.
func (c *Cache) ImportedLatest(source string) (tag string, ok bool) {
	if !c.Decisions().defines(source) {
		return "", false
	}
	var tags []string
	for _, f := range c.List() {
		if f.Name.Source() == source {
			tags = append(tags, f.Name.Tag())
		}
	}
	full := tagorder.FullReleases(tags)
	if len(full) == 0 {
		return "", false
	}
	return full[0], true
}

// enforce keeps the decisions, and removes from the cache what they block.
func (c *Cache) enforce(decisions Decisions) error {
	if err := atomicfile.WriteJSON(c.decisionsFile(), 0o644, decisions); err != nil {
		return err
	}
	var failures []error
	for _, f := range c.List() {
		if decisions.Blocks(f.Record) {
			c.Report.Noticef("Removing %s, which is blocked", f.Name)
			failures = append(failures, c.Remove(f))
		}
	}
	return errors.Join(failures...)
}
