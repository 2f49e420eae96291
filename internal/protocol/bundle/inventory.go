// Package bundle reads and writes the signed files that carry artifacts across
// an air gap. A bundle is a tar: the inventory, its minisign signature, an SBOM,
// then the objects. The inventory gives the digest of all that follows it.
package bundle

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

const (
	// firstFormat is written unless TreeFormat is asked for, which adds the files of archives and version 2 deltas.
	firstFormat = 1
	TreeFormat  = 2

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
	// References say which of the names each address that moves is to give. An older importer ignores them.
	References []download.Reference `json:"references,omitempty"`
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
	// AsFiles says that the other side has an archive's files, and not the archive.
	AsFiles bool `json:"asFiles,omitempty"`
	// Required says that this bundle is incomplete without it.
	Required bool `json:"required,omitempty"`
}

// Lost is a name that a mirror has a record of and cannot give.
type Lost struct {
	artifact.Record
	Loss wire.Loss `json:"loss"`
}

// Want returns the want that would bring it back. It has a download's URL, unless that may give other bytes by now.
func (l Lost) Want() wire.Want {
	want := wire.Want{Name: l.Name, Loss: l.Loss}
	if address, ok := download.AddressOf(l.Record); ok && !address.Moves() {
		want.URL = address
	}
	return want
}

// NewInventory returns an empty inventory of this moment.
func NewInventory() *Inventory {
	return &Inventory{
		Format:  firstFormat,
		Created: time.Now().UTC(),
		Records: []artifact.Record{},
		Objects: []Object{},
	}
}

func idOf(inventory []byte) string { return verify.Bytes(inventory).Digest.Hex()[:16] }

// All returns every name that the other side has once the bundle is imported.
func (inv *Inventory) All() []Held {
	all := slices.Clone(inv.Earlier)
	asFiles := inv.AsFiles()
	for _, r := range inv.Records {
		all = append(all, Held{Record: r, Bundle: inv.ID, AsFiles: asFiles[r.Content]})
	}
	return all
}

// Ensures reports whether the bundle brings a name, or requires it of the other side.
func (inv *Inventory) Ensures(name artifact.Name) bool {
	isBrought := slices.ContainsFunc(inv.Records, func(r artifact.Record) bool { return r.Name == name })
	return isBrought || slices.ContainsFunc(inv.Earlier, func(h Held) bool { return h.Required && h.Name == name })
}

// AsFiles returns the archives that the bundle carries, or takes to be there, only as their files.
func (inv *Inventory) AsFiles() map[artifact.Blob]bool {
	archives := map[artifact.Blob]bool{}
	for _, h := range inv.Earlier {
		if h.Required && h.AsFiles {
			archives[h.Content] = true
		}
	}
	for _, o := range inv.Objects {
		if o.Encoding == Tree {
			archives[o.Content] = true
		}
	}
	return archives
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
	byName := func(a, b Held) int { return strings.Compare(a.Name.String(), b.Name.String()) }
	return slices.SortedFunc(maps.Values(newest), byName)
}
