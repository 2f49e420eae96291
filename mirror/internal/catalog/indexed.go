package catalog

import "github.com/planton-mirror/planton-mirror/index/artifact"

// IndexedRecords is [Catalog.Records] that never asks the store.
func (c *Catalog) IndexedRecords(name artifact.Name) ([]artifact.Record, error) {
	records, err := c.opts.Index.Records(name)
	return records, c.heal(err)
}
