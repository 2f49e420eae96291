package cache

import (
	"encoding/json"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

func (c *Cache) referencePath(address download.Address) string {
	return c.join("references", address.Key()+".json")
}

// Reference returns what an address that moves last gave here. The file itself may have gone since.
func (c *Cache) Reference(address download.Address) (download.Reference, bool) {
	data, err := os.ReadFile(c.referencePath(address))
	if err != nil {
		return download.Reference{}, false
	}
	var r download.Reference
	if json.Unmarshal(data, &r) != nil || r.URL != address || !r.IsValid() {
		return download.Reference{}, false
	}
	return r, true
}

// Forget removes the note of what an address gave, if the home can be written.
func (c *Cache) Forget(address download.Address) { os.Remove(c.referencePath(address)) }

// Refer notes what an address gives. Of an index or a list of tags, it drops the other versions that no run holds.
func (c *Cache) Refer(r download.Reference) error {
	if err := atomicfile.WriteJSON(c.referencePath(r.URL), 0o644, r); err != nil {
		return ExplainDisk(err)
	}
	if !r.URL.IsList() {
		return nil // a lock may pin the others
	}
	for _, f := range c.List() {
		if f.Name != r.Name && r.URL.Gives(f.Name) {
			c.Drop(f)
		}
	}
	return nil
}

// importReferences keeps those that are newer than the cache's own, so that an old bundle undoes nothing.
func (c *Cache) importReferences(references []download.Reference) error {
	for _, r := range references {
		last, _ := c.Reference(r.URL)
		_, isHeld := c.Lookup(r.Name)
		if !isHeld || last.Time.After(r.Time) {
			continue
		}
		if err := c.Refer(r); err != nil {
			return err
		}
	}
	return nil
}
