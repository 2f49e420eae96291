package trees_test

import (
	"io"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var tool = storetest.FileOf(v1, "tool")

func (f *fixture) gives(item wire.Item) {
	f.t.Helper()
	file, err := f.trees.Open(f.t.Context(), item)
	tk.OK(f.t, err)
	defer file.Close()
	tk.Equal(f.t, item.File.Path, tk.Must(verify.Stream(file)), item.Blob())
}

func (f *fixture) givesPacked(item wire.Item) {
	f.t.Helper()
	file, err := f.trees.OpenPacked(f.t.Context(), item, blobs.FullPatience)
	tk.OK(f.t, err)
	defer file.Close()
	seen := verify.NewHasher()
	tk.OK(f.t, packed.Decode(seen, file, item.Blob().Size))
	tk.Equal(f.t, "what was packed", seen.Blob(), item.Blob())
}

func TestUnpackingLeavesTheFilesInTheCache(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	tk.Equal(t, "calls", f.Calls(func() { f.gives(tool) }), "")
}

func TestAFileIsToldFromOthersOfItsSize(t *testing.T) {
	a := fakehub.NewArchive("acme/tools/v1/a.tar.gz", map[string][]byte{"a": {1}, "b": {2}, "c": {3}})
	holding(t, a).gives(storetest.FileOf(a, "b"))
}

func TestAFileThatTheArchiveLacksIsDamage(t *testing.T) {
	_, err := holding(t, v1).trees.Open(t.Context(), wire.Item{Record: v1.Record(), File: v2.File("tool")})
	tk.Is(t, err, artifact.ErrCorrupt, "does not hold the tool")
}

func TestAQuickFileIsZstdAndStaysOutOfTheStore(t *testing.T) {
	f := holding(t, v1)
	file := tk.Must(f.trees.OpenQuick(t.Context(), tool))
	defer file.Close()
	tk.OK(t, frames.Decode(io.Discard, file, tool.Blob()))
	tk.Equal(t, "stored files", f.StoredFiles(v1), "")
}

func TestAFileIsNotPackedByOpeningIt(t *testing.T) {
	_, err := holding(t, v1).trees.OpenPacked(t.Context(), tool, blobs.FullPatience)
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestAFileIsPackedOnceForAllReplicas(t *testing.T) {
	f := holding(t, v1)
	tk.OK(t, f.trees.Pack(t.Context(), tool))
	other := f.cold()
	other.givesPacked(tool)
	tk.Equal(t, "writes", other.Calls(func() { tk.OK(t, other.trees.Pack(t.Context(), tool)) }, "put"), "")
}

func TestAPackedComponentStaysOutOfTheStore(t *testing.T) {
	f := holding(t)
	component := storetest.Tool("v1", 1)
	f.Commit(component)
	tk.OK(t, f.trees.Pack(t.Context(), wire.Item{Record: component.Record}))
	f.givesPacked(wire.Item{Record: component.Record})
	tk.Equal(t, "members", len(f.Keys("members/")), 0)
}

func TestPackingAnOnlyCopyStoresNoSecond(t *testing.T) {
	f := holding(t)
	f.CommitFiles(v1)
	tk.Equal(t, "writes", f.Calls(func() { tk.OK(t, f.trees.Pack(t.Context(), tool)) }, "put"), "")
	f.givesPacked(tool)
}

func TestADamagedPackedFileIsTakenFromItsArchive(t *testing.T) {
	f := holding(t, v1)
	tk.OK(t, f.trees.Pack(t.Context(), tool))
	f.Damage(f.Member(tool.File.Digest).Key())
	f.cold().gives(tool)
}

func TestPackingMendsADamagedPackedFile(t *testing.T) {
	f := holding(t, v1)
	tk.OK(t, f.trees.Pack(t.Context(), tool))
	f.Damage(f.Member(tool.File.Digest).Key())
	cold := f.cold()
	_, err := cold.trees.OpenPacked(t.Context(), tool, blobs.FullPatience)
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.OK(t, cold.trees.Pack(t.Context(), tool))
	f.cold().givesPacked(tool)
}

func TestWhatIsHotOutlastsAnOutage(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	f.Clock.Advance(time.Hour)
	f.Fail("list", "")
	f.givesTree(v1)
	f.gives(tool)
}

func TestAHotFileIsSentAsZstdDuringAnOutage(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	f.Fail("list", "")
	file, err := f.trees.OpenQuick(t.Context(), tool)
	tk.OK(t, err)
	file.Close()
}

func TestATreeIsGivenThoughTheStoreDoesNotTakeIt(t *testing.T) {
	f := holding(t, v1)
	f.Fail("put", "members/")
	f.givesTree(v1)
}
