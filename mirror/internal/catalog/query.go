package catalog

import (
	"iter"
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// Complete reports whether listings and look-ups by digest see everything.
func (c *Catalog) Complete() bool { return c.complete.Load() }

// Holding returns the records of the names that now stand for this content.
// Bytes that are held aside, or were superseded by an approval, have none.
func (c *Catalog) Holding(content artifact.Digest) (winners []artifact.Record, err error) {
	names, err := c.opts.Index.Names(content)
	if err != nil {
		return nil, c.heal(err)
	}
	for _, name := range names {
		records, err := c.opts.Index.Records(name)
		if err != nil {
			return nil, c.heal(err)
		}
		if len(records) == 0 {
			continue
		}
		if winner := c.Winner(records); winner.Content.Digest == content {
			winners = append(winners, winner)
		}
	}
	return winners, nil
}

// List returns the records of each name on a page.
func (c *Catalog) List(page index.Page) ([][]artifact.Record, error) {
	names, err := c.opts.Index.List(page)
	return names, c.heal(err)
}

// Scan yields the records of every name from page on, a short transaction at a time.
func (c *Catalog) Scan(page index.Page) iter.Seq2[[]artifact.Record, error] {
	return func(yield func([]artifact.Record, error) bool) {
		page.Limit = 1000
		for {
			names, err := c.List(page)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, records := range names {
				page.After = records[0].Name
				if !yield(records, nil) {
					return
				}
			}
			if len(names) < page.Limit {
				return
			}
		}
	}
}

// Releases returns every release.
func (c *Catalog) Releases() ([]index.Release, error) {
	releases, err := c.opts.Index.Releases()
	return releases, c.heal(err)
}

// Assets returns the distinct asset names of a source.
func (c *Catalog) Assets(src string) ([]string, error) {
	assets, err := c.opts.Index.Assets(src)
	return assets, c.heal(err)
}

// Tags returns the tags under which a source has an asset, oldest first.
func (c *Catalog) Tags(src, asset string) ([]string, error) {
	tags, err := c.opts.Index.Tags(src, asset)
	slices.SortFunc(tags, tagorder.Compare)
	return tags, c.heal(err)
}

// Undecided reports whether a name has bytes held aside that arrived after its last approval.
func (c *Catalog) Undecided(records []artifact.Record) bool {
	approval, _ := c.decisions.Load().Get(wire.Approve, records[0].Name.String())
	winner := c.Winner(records)
	return slices.ContainsFunc(records, func(r artifact.Record) bool {
		return r.Content != winner.Content && r.FirstSeen.After(winner.FirstSeen) && r.FirstSeen.After(approval.Time)
	})
}

// Indexed reports whether the index has a name, without asking the store.
func (c *Catalog) Indexed(name artifact.Name) bool {
	records, _ := c.opts.Index.Records(name)
	return len(records) > 0
}
