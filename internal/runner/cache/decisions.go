package cache

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/ruling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

func (c *Cache) decisionsFile() string { return c.join("decisions.json") }

// Decisions returns those that imported bundles brought. At a site with no mirror, they stand in for its policy.
func (c *Cache) Decisions() ruling.Set {
	var kept []wire.Event
	if data, err := os.ReadFile(c.decisionsFile()); err == nil {
		_ = json.Unmarshal(data, &kept) // the next bundle carries them all again
	}
	return ruling.Of(kept)
}

// Imported reports whether bundles supply a source.
func (c *Cache) Imported(source string) bool {
	_, imported := c.Decisions().Get(wire.Define, source)
	return imported
}

// ImportedLatest returns the newest full release that is cached, of a source that bundles supply.
func (c *Cache) ImportedLatest(source string) (tag string, ok bool) {
	if !c.Imported(source) {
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
func (c *Cache) enforce(decisions ruling.Set) error {
	if err := atomicfile.WriteJSON(c.decisionsFile(), 0o644, decisions.Events()); err != nil {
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
