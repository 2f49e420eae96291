package catalog

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/index"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Matches reports whether a digest, a name or OWNER/REPO/TAG stands for anything that has a record.
func (c *Catalog) Matches(subject string) (bool, error) {
	digest, err := artifact.ParseDigest(subject)
	if err == nil {
		records, err := c.WithDigest(digest)
		return len(records) > 0, err
	}
	name, err := artifact.ParseName(subject)
	if err == nil && c.Indexed(name) {
		return true, nil
	}
	releases, err := c.releaseNames()
	if err != nil {
		return false, err
	}
	return slices.Contains(releases, subject), nil
}

// IndexedOrBare returns the record that the index has for a name, or else one with only the name.
func (c *Catalog) IndexedOrBare(name artifact.Name) artifact.Record {
	records, _ := c.opts.Index.Records(name) // any trouble leaves it bare
	if len(records) == 0 {
		return artifact.Record{Name: name}
	}
	return c.Winner(records)
}

// releaseNames returns every release as OWNER/REPO/TAG.
func (c *Catalog) releaseNames() ([]string, error) {
	releases, err := c.Releases()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, release := range releases {
		names = append(names, release.Source+"/"+release.Tag)
	}
	return names, nil
}

// Hint returns a clause that offers the held names or releases near to a subject. Any trouble only leaves it shorter.
func (c *Catalog) Hint(subject string) string {
	name, err := artifact.ParseName(subject)
	if err != nil {
		releases, _ := c.releaseNames()
		return spelling.Hint(subject, releases)
	}
	// A part at a time, since there can be millions of names.
	releases, _ := c.Releases()
	var sources, candidates []string
	for _, release := range releases {
		sources = append(sources, release.Source)
	}
	for _, src := range slices.Compact(sources) {
		assets, _ := c.Assets(src)
		for _, asset := range spelling.Nearest(name.Asset(), assets) {
			tags, _ := c.Tags(src, asset)
			for _, tag := range tags {
				candidates = append(candidates, src+"/"+tag+"/"+asset)
			}
		}
	}
	return spelling.Hint(subject, candidates)
}

// States returns the state of each of a name's records.
func (c *Catalog) States(records []artifact.Record) []wire.RecordState {
	winner := c.Winner(records)
	states := make([]wire.RecordState, len(records))
	for i, r := range records {
		switch {
		case r.Content == winner.Content:
			states[i] = wire.Served
		case c.Undecided([]artifact.Record{winner, r}):
			states[i] = wire.HeldAside
		default:
			states[i] = wire.PassedOver
		}
	}
	return states
}

// WithDigest returns the records, served or not, of the content that a digest or an original's digest stands for.
func (c *Catalog) WithDigest(digest artifact.Digest) ([]artifact.Record, error) {
	found, err := c.withContent(digest)
	if err != nil || len(found) > 0 {
		return found, err
	}
	// Originals are not indexed.
	for records, err := range c.Scan(index.Page{}) {
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(records, func(r artifact.Record) bool { return r.Original.Digest == digest })
		if i >= 0 {
			return c.withContent(records[i].Content.Digest)
		}
	}
	return nil, nil
}

func (c *Catalog) withContent(content artifact.Digest) ([]artifact.Record, error) {
	names, err := c.opts.Index.Names(content)
	if err != nil {
		return nil, c.heal(err)
	}
	var found []artifact.Record
	for _, name := range names {
		records, err := c.opts.Index.Records(name)
		if err != nil {
			return nil, c.heal(err)
		}
		for _, r := range records {
			if r.Content.Digest == content {
				found = append(found, r)
			}
		}
	}
	return found, nil
}
