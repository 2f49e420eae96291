package bundle

import (
	"encoding/json"
	"io/fs"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// parseInventory reads an inventory, and checks that it is consistent.
func parseInventory(data []byte) (*Inventory, error) {
	var version struct{ Format int }
	if err := json.Unmarshal(data, &version); err == nil && version.Format > TreeFormat {
		const format = "the bundle has the newer format %d and this program knows format %d: upgrade it"
		return nil, fault.Refused(format, version.Format, TreeFormat)
	}
	inv := &Inventory{ID: idOf(data)}
	if err := json.Unmarshal(data, inv); err != nil || inv.Format < firstFormat {
		return nil, fault.Corrupt("this is not a bundle's inventory")
	}
	if err := inv.checkContent(); err != nil {
		return nil, err
	}
	for _, e := range inv.Events {
		if !e.Portable() {
			return nil, fault.Corrupt("the inventory holds a decision that a bundle may not carry: %.40q", e.Kind)
		}
	}
	for _, r := range inv.References {
		if !r.IsValid() || !inv.Ensures(r.Name) {
			return nil, fault.Corrupt("the inventory's reference for %q makes no sense", r.URL)
		}
	}
	return inv, nil
}

// checkContent fails unless every object can be decoded and has a name, and every name has its content.
func (inv *Inventory) checkContent() error {
	have := map[artifact.Blob]bool{}
	for _, h := range inv.Earlier {
		if h.Required {
			have[h.Content] = true
		}
	}
	named := map[artifact.Blob]bool{}
	for _, r := range inv.Records {
		named[r.Content] = true
	}
	for _, o := range inv.Objects {
		wellFormed := o.Size >= 0 && o.Content.Size >= 0 && fs.ValidPath(o.Path)
		if !wellFormed || !o.decodableWith(have, inv.Format) || !named[o.Named()] {
			return fault.Corrupt("the inventory's entry for %q makes no sense", o.Path)
		}
		have[o.Named()] = true
	}
	asFiles := inv.AsFiles()
	for _, r := range inv.Records {
		formFits := assetkind.Of(r.Name).HasFiles() || !asFiles[r.Content]
		originalFits := assetkind.Of(r.Name).Gzipped() || r.Original == r.Content
		if r.Name.IsZero() || !have[r.Content] || !formFits || !originalFits {
			return fault.Corrupt("the inventory names %q without its content", r.Name)
		}
	}
	return nil
}
