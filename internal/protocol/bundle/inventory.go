// Package bundle reads and writes the signed files that carry artifacts across
// an air gap. A bundle is a tar: the inventory, its minisign signature, an SBOM,
// then the objects. The inventory gives the digest of all that follows it.
package bundle

import (
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

const (
	formatVersion = 1

	inventoryName = "inventory.json"
	signatureName = inventoryName + ".minisig"
	sbomName      = "sbom.cdx.json"

	maxInventory = 64 << 20
)

// Inventory says what a bundle brings, and what it takes to be there already.
type Inventory struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Records are the names that the bundle brings.
	Records []artifact.Record `json:"records"`
	// Earlier are names that the other side has. They let the next bundle be made from this one alone.
	Earlier []Held        `json:"earlier,omitempty"`
	Objects []Object      `json:"objects"`
	Events  []wire.Event  `json:"decisions,omitempty"`
	SBOM    artifact.Blob `json:"sbom,omitzero"`
	// Lost is only in a mirror's own inventory: the names that it needs again.
	Lost []Lost `json:"lost,omitempty"`

	// ID is the start of the SHA-256 of the inventory's file.
	ID string `json:"-"`
}

// Held is a name that crossed before.
type Held struct {
	artifact.Record
	// Bundle is the id of the bundle that brought it, if it is known.
	Bundle string `json:"bundle,omitempty"`
	// Required says that this bundle is incomplete without it.
	Required bool `json:"required,omitempty"`
}

// Lost is a name that a mirror has a record of and cannot give.
type Lost struct {
	artifact.Record
	Loss wire.Loss `json:"loss"`
}

// The encodings of an Object.
const (
	Original = "original"
	Zstd     = "zstd"
	Delta    = "delta"
)

// Object is a member of the tar.
type Object struct {
	Path string `json:"path"`
	artifact.Blob
	Encoding string        `json:"encoding"`
	Content  artifact.Blob `json:"content"`
	// Base is a delta's. It is an earlier object's content, or a required name's.
	Base artifact.Blob `json:"base,omitzero"`
}

// NewInventory returns an empty inventory of this moment.
func NewInventory() *Inventory {
	return &Inventory{Format: formatVersion, Created: time.Now().UTC(), Records: []artifact.Record{}, Objects: []Object{}}
}

func idOf(inventory []byte) string { return verify.Bytes(inventory).Digest.Hex()[:16] }

// parseInventory reads an inventory, and checks that it is consistent.
func parseInventory(data []byte) (*Inventory, error) {
	var version struct{ Format int }
	if json.Unmarshal(data, &version) == nil && version.Format > formatVersion {
		return nil, fault.Refused("the bundle has the newer format %d and this program knows format %d: upgrade it", version.Format, formatVersion)
	}
	inv := &Inventory{ID: idOf(data)}
	if err := json.Unmarshal(data, inv); err != nil || inv.Format != formatVersion {
		return nil, fault.Corrupt("this is not a bundle's inventory")
	}
	have := map[artifact.Blob]bool{}
	for _, h := range inv.Earlier {
		have[h.Content] = have[h.Content] || h.Required
	}
	named := map[artifact.Blob]bool{}
	for _, r := range inv.Records {
		named[r.Content] = true
	}
	for _, o := range inv.Objects {
		known := o.Encoding == Original || o.Encoding == Zstd || o.Encoding == Delta && have[o.Base]
		if !known || !named[o.Content] || o.Size < 0 || o.Content.Size < 0 || !fs.ValidPath(o.Path) {
			return nil, fault.Corrupt("the inventory's entry for %q makes no sense", o.Path)
		}
		have[o.Content] = true
	}
	for _, r := range inv.Records {
		if r.Name.IsZero() || !have[r.Content] || !assetkind.Of(r.Name).Gzipped() && r.Original != r.Content {
			return nil, fault.Corrupt("the inventory names %q without its content", r.Name)
		}
	}
	if i := slices.IndexFunc(inv.Events, func(e wire.Event) bool { return !e.Portable() }); i >= 0 {
		return nil, fault.Corrupt("the inventory holds a decision that a bundle may not carry: %.40q", inv.Events[i].Kind)
	}
	return inv, nil
}

// All returns every name that the other side has once the bundle is imported.
func (inv *Inventory) All() []Held {
	all := slices.Clone(inv.Earlier)
	for _, r := range inv.Records {
		all = append(all, Held{Record: r, Bundle: inv.ID})
	}
	return all
}

// Newest returns, of each source's asset, the version with the latest tag: what the next bundle takes as bases.
func Newest(held []Held) []Held {
	newest := map[string]Held{}
	for _, h := range held {
		key := h.Name.Source() + "/" + h.Name.Asset()
		if old, ok := newest[key]; !ok || tagorder.Compare(h.Name.Tag(), old.Name.Tag()) >= 0 {
			newest[key] = h
		}
	}
	return slices.SortedFunc(maps.Values(newest), func(a, b Held) int { return strings.Compare(a.Name.String(), b.Name.String()) })
}

// BuildsOn reports whether content is the base of one of the bundle's deltas, or is given a name by it.
func (inv *Inventory) BuildsOn(content artifact.Blob) bool {
	return slices.ContainsFunc(inv.Objects, func(o Object) bool { return o.Base == content }) ||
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
	if held.Content == offered.Content || slices.ContainsFunc(inv.Events, func(e wire.Event) bool {
		return e.Kind == wire.Approve && e.Subject == offered.Name.String() && e.Value == offered.Content.Digest.String()
	}) {
		return nil
	}
	return fault.New(fault.ErrConflict, "%s is already held with other bytes: %s here, %s in the bundle; if the bundle is right, approve them on the exporting mirror and export again",
		held.Name, held.Content.Digest, offered.Content.Digest)
}

// Decode writes an object's content. base opens the content that a delta applies to.
func (o Object) Decode(w io.Writer, body io.Reader, base func() (*os.File, error)) error {
	switch {
	case o.Blob == o.Content:
		_, err := io.Copy(w, body)
		return err
	case o.Encoding == Original:
		return verify.GunzipContent(w, body, o.Content)
	case o.Encoding == Zstd:
		return frames.Decode(w, body, o.Content)
	}
	data, _, err := delta.Read(body, o.Content)
	if err != nil {
		return err
	}
	from, err := base()
	if err != nil {
		return err
	}
	return delta.ApplyFile(w, from, data, o.Content)
}

// CheckSpace refuses an import that would not fit in dir.
func CheckSpace(dir string, need int64) error {
	if free, err := atomicfile.Free(dir); err == nil && free < need {
		return fault.Refused("the import needs %s in %s, which has %s free: make room first", units.Bytes(need), dir, units.Bytes(free))
	}
	return nil
}
