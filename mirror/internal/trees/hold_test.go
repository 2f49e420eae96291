package trees_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

func rehashAll(blobs.Object) bool { return true }

func TestFilesStandInForTheirArchive(t *testing.T) {
	f := holding(t)
	f.CommitFiles(v1)
	f.YieldsFiles(v1)
	tk.Equal(t, "the tree and the files", len(tk.Must(f.trees.Holding(t.Context(), v1.Blob().Digest, rehashAll))), 4)
}

func TestOnlyAFileWithBothDigestsIsStored(t *testing.T) {
	right := v1.Files["tool"]
	wrongBlake3 := v1.File("tool")
	wrongBlake3.Blake3 = v2.File("tool").Blake3
	for name, c := range map[string]struct {
		listed tree.Member
		sent   []byte
	}{
		"other bytes":    {v1.File("tool"), v2.Files["tool"]},
		"too few":        {v1.File("tool"), right[1:]},
		"too many":       {v1.File("NOTES"), right},
		"another BLAKE3": {wrongBlake3, right},
	} {
		t.Run(name, func(t *testing.T) {
			f := holding(t)
			_, err := f.trees.StoreFile(t.Context(), c.listed, storetest.Writing(c.sent))
			tk.Is(t, err, artifact.ErrCorrupt, c.listed.Path)
			tk.Equal(t, "members", len(f.Keys("members/")), 0)
			tk.Equal(t, "bytes in the cache", f.Blobs.Cache.Used(), 0)
		})
	}
}

func TestADamagedFileDoesNotCountAsStored(t *testing.T) {
	f := holding(t)
	f.CommitFiles(v1)
	f.Damage(f.Member(tool.File.Digest).Key())
	_, err := f.trees.Stored(t.Context(), tool.File)
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestAnArchiveIsNotHeldWithoutOneOfItsFiles(t *testing.T) {
	f := holding(t)
	f.CommitFiles(v1)
	f.Remove(f.Member(tool.File.Digest).Key())
	_, err := f.trees.Holding(t.Context(), v1.Blob().Digest, rehashAll)
	tk.Is(t, err, artifact.ErrAbsent, "tool")
}

func TestDerivedFilesDoNotHoldTheirArchive(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	for _, file := range v1.Tree().Files() {
		tk.OK(t, f.trees.Pack(t.Context(), storetest.FileOf(v1, file.Path)))
	}
	_, err := f.trees.Holding(t.Context(), v1.Blob().Digest, rehashAll)
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestAnArchiveMayAlsoBeAFileOfAnother(t *testing.T) {
	outer := fakehub.NewArchive("acme/tools/v1/outer.zip", map[string][]byte{"inner.tar.gz": v1.Data})
	f := holding(t)
	f.CommitFiles(v1)
	f.CommitFiles(outer)
	f.YieldsFiles(v1)
	f.YieldsFiles(outer)
}

func TestAnEmptyFileNeedsNoArchive(t *testing.T) {
	f := holding(t)
	f.CommitFiles(v1)
	f.gives(storetest.FileOf(v1, "empty"))
}

func TestAnArchiveKeepsItsFirstList(t *testing.T) {
	f := holding(t)
	f.CommitFiles(v1)
	short := v1.Tree()
	short.Members = short.Members[1:]
	_, err := f.trees.StoreAlone(t.Context(), short)
	tk.Is(t, err, fault.ErrConflict, "another list")
	f.YieldsFiles(v1)
}

func TestADamagedOnlyCopyIsNotTakenForAnAbsentOne(t *testing.T) {
	f := holding(t)
	f.CommitFiles(v1)
	f.Damage(f.Member(tool.File.Digest).Key())
	_, err := f.cold().trees.Open(t.Context(), tool)
	tk.Is(t, err, artifact.ErrCorrupt, "damaged")

	f.Damage(f.Member(v1.Blob().Digest).Key())
	_, err = f.cold().trees.Of(t.Context(), v1.Record())
	tk.Is(t, err, artifact.ErrCorrupt, "damaged")
}
