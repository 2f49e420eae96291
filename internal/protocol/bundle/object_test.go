package bundle_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var (
	older = fakehub.ToolArchive(1)
	newer = fakehub.ToolArchive(2)
)

// withTree returns an inventory that carries an archive as a tree and a delta, from one that has crossed.
func withTree() *bundle.Inventory {
	inv := bundle.NewInventory()
	inv.Format = bundle.TreeFormat
	inv.Earlier = []bundle.Held{{Record: older.Record(), Required: true}}
	inv.Records = []artifact.Record{newer.Record()}
	inv.Objects = []bundle.Object{
		{Path: "objects/tree", Encoding: bundle.Tree, Content: newer.Blob()},
		{
			Path: "objects/tool", Encoding: bundle.Delta,
			Content: newer.File("tool").Blob(), In: newer.Blob(),
			Base: older.File("tool").Blob(), BaseIn: older.Blob(),
		},
	}
	return inv
}

func reread(t *testing.T, inv *bundle.Inventory) (*bundle.Inventory, error) {
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "inventory.json"), tk.Must(json.Marshal(inv)))
	return bundle.ReadInventory(path)
}

func TestAnInventoryKnowsWhichArchivesAreOnlyFiles(t *testing.T) {
	inv, err := reread(t, withTree())
	tk.OK(t, err)
	for _, h := range inv.All() {
		tk.Equal(t, h.Name.Tag()+" is only files", h.AsFiles, h.Name == newer.Name)
	}
}

func TestABundleBuildsOnTheArchiveThatHoldsABase(t *testing.T) {
	tk.Equal(t, "it builds on the older archive", withTree().BuildsOn(older.Blob()), true)
}

func TestAnInventoryOfFilesMustMakeSense(t *testing.T) {
	for name, spoil := range map[string]func(*bundle.Inventory){
		"in format 1":            func(inv *bundle.Inventory) { inv.Format = 1 },
		"a file before its tree": func(inv *bundle.Inventory) { slices.Reverse(inv.Objects) },
		"a base not required":    func(inv *bundle.Inventory) { inv.Earlier[0].Required = false },
		"a base in no archive":   func(inv *bundle.Inventory) { inv.Objects[1].BaseIn = artifact.Blob{} },
		"a negative base":        func(inv *bundle.Inventory) { inv.Objects[1].Base.Size = -1 },
		"a file of no name":      func(inv *bundle.Inventory) { inv.Objects[1].In = older.Blob() },
		"a file as published":    func(inv *bundle.Inventory) { inv.Objects[1].Encoding = bundle.Original },
		"a tree in a tree":       func(inv *bundle.Inventory) { inv.Objects[1].Encoding = bundle.Tree },
		"a packed archive":       func(inv *bundle.Inventory) { inv.Objects[0].Encoding = bundle.Packed },
	} {
		t.Run(name, func(t *testing.T) {
			inv := withTree()
			spoil(inv)
			_, err := reread(t, inv)
			tk.Is(t, err, artifact.ErrCorrupt, "makes no sense")
		})
	}
}

func TestAFormatAfterTreesAsksForAnUpgrade(t *testing.T) {
	inv := withTree()
	inv.Format++
	_, err := reread(t, inv)
	tk.Is(t, err, artifact.ErrRefused, "upgrade")
}

func TestTheKeysOfFormat2StayOutOfFormat1(t *testing.T) {
	inv := inventory()
	inv.Earlier = []bundle.Held{{Record: record}}
	tk.Lacks(t, string(tk.Must(json.Marshal(inv))), `"in"`, `"baseIn"`, `"asFiles"`)
}

func TestOnlyAnArchiveMayComeAsATree(t *testing.T) {
	inv := withTree()
	inv.Records[0].Name = tk.Name("acme/tools/v2.0.0/tool.gz")
	_, err := reread(t, inv)
	tk.Is(t, err, artifact.ErrCorrupt, "without its content")
}
