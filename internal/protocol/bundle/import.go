package bundle

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/ruling"
)

// BuildsOn reports whether content is the base of one of the bundle's deltas, or is given a name by it.
func (inv *Inventory) BuildsOn(content artifact.Blob) bool {
	return slices.ContainsFunc(inv.Objects, func(o Object) bool { return o.NamedBase() == content }) ||
		slices.ContainsFunc(inv.Records, func(r artifact.Record) bool { return r.Content == content })
}

// Missing is the error for a required name that is not there.
func (h Held) Missing() error { return h.unusable("missing") }

// Damaged is the error for a required name whose file in planton's cache is damaged, which is as if it had none.
func (h Held) Damaged() error { return h.unusable("damaged") }

func (h Held) unusable(how string) error {
	advice := "import the bundle " + h.Bundle + " first"
	if h.Bundle == "" {
		advice = "make the bundle again, without --since or from a fresh inventory"
	}
	return fault.Absent("the base %s is %s: %s", h.Name, how, advice)
}

// CheckConflict refuses to give a held name other bytes, unless the bundle carries their approval.
func (inv *Inventory) CheckConflict(held, offered artifact.Record) error {
	if held.Content == offered.Content || ruling.Of(inv.Events).Approves(offered) {
		return nil
	}
	const format = "%s is already held with other bytes: %s here, %s in the bundle; " +
		"if the bundle is right, approve them on the exporting mirror and export again"
	return fault.New(fault.ErrConflict, format, held.Name, held.Content.Digest, offered.Content.Digest)
}

// CheckSpace refuses an import that would not fit in dir.
func CheckSpace(dir string, need int64) error {
	if free, err := atomicfile.Free(dir); err == nil && free < need {
		return fault.Refused("the import needs %s in %s, which has %s free: make room first",
			units.Bytes(need), dir, units.Bytes(free))
	}
	return nil
}
