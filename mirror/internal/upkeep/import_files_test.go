package upkeep_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"maps"
	"slices"
	"testing"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
	"github.com/planton-mirror/planton-mirror/mirror/internal/upkeep"
)

var (
	tools1 = fakehub.ToolArchive(1)
	tools2 = fakehub.ToolArchive(2)
)

// treeBundle is a bundle of format 2 that a test can falsify before it is signed.
type treeBundle struct {
	archive fakehub.Archive
	record  artifact.Record
	listed  tree.Tree
	earlier []bundle.Held
	// carried is the bytes that go for each of the archive's files, by path.
	carried map[string][]byte
}

func asFiles(a fakehub.Archive) *treeBundle {
	b := &treeBundle{archive: a, record: a.Record(), listed: a.Tree(), carried: map[string][]byte{}}
	for _, file := range a.Tree().Files() {
		b.carried[file.Path] = a.Files[file.Path]
	}
	return b
}

// entry returns the line of the list that has a path.
func (b *treeBundle) entry(path string) *tree.Member {
	return &b.listed.Members[slices.IndexFunc(b.listed.Members, func(m tree.Member) bool { return m.Path == path })]
}

func (b *treeBundle) importInto(r *testrig.Rig) (wire.Report, error) {
	inv := bundle.NewInventory()
	inv.Format = bundle.TreeFormat
	inv.Records = []artifact.Record{b.record}
	inv.Earlier = b.earlier
	bodies := map[string][]byte{}
	add := func(o bundle.Object, body []byte) {
		o.Blob = verify.Bytes(body)
		o.Path = "objects/" + o.Digest.Hex()
		bodies[o.Path] = body
		inv.Objects = append(inv.Objects, o)
	}
	add(bundle.Object{Encoding: bundle.Tree, Content: b.archive.Blob()}, b.listed.Encode())
	for _, path := range slices.Sorted(maps.Keys(b.carried)) {
		var encoded bytes.Buffer
		tk.OK(r.T, frames.EncodeQuickly(r.T.Context(), &encoded, bytes.NewReader(b.carried[path])))
		add(bundle.Object{Encoding: bundle.Zstd, Content: b.archive.File(path).Blob(), In: b.archive.Blob()},
			encoded.Bytes())
	}

	public, private, err := minisign.GenerateKey(rand.Reader)
	tk.OK(r.T, err)
	var file bytes.Buffer
	tk.OK(r.T, bundle.Write(&file, inv, []byte("{}"), private, func(o bundle.Object) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(bodies[o.Path])), nil
	}))
	return syncUpkeep(r).Import(r.T.Context(), upkeep.Delivery{Body: &file, Keys: bundle.Keys{public}, Actor: "test"})
}

// isRefusedBy checks that an import fails as damaged, and leaves neither a name nor a tree.
func (b *treeBundle) isRefusedBy(r *testrig.Rig, words ...string) {
	r.T.Helper()
	_, err := b.importInto(r)
	tk.Is(r.T, err, artifact.ErrCorrupt, words...)
	_, err = r.Catalog.Lookup(r.T.Context(), b.record.Name)
	tk.Is(r.T, err, artifact.ErrAbsent)
	tk.Equal(r.T, "trees", len(tk.Must(r.Blobs.Members(r.T.Context(), b.archive.Blob().Digest))), 0)
}

func TestAnImportStoresOnlyTheFilesThatAreNew(t *testing.T) {
	r := testrig.New(t, "")
	tk.Equal(t, "stored at first", tk.Must(asFiles(tools1).importInto(r)).Totals["stored"].Count, 3)
	tk.Equal(t, "stored again", tk.Must(asFiles(tools1).importInto(r)).Totals["stored"].Count, 0)
	tk.Equal(t, "stored of the next version", tk.Must(asFiles(tools2).importInto(r)).Totals["stored"].Count, 2)
}

func TestABundleThatLiesAboutFilesNamesNothing(t *testing.T) {
	for name, lie := range map[string]func(*treeBundle){
		"a wrong file":           func(b *treeBundle) { b.carried["tool"] = tools2.Files["tool"] },
		"a missing file":         func(b *treeBundle) { delete(b.carried, "tool") },
		"a wrong BLAKE3":         func(b *treeBundle) { b.entry("tool").Blake3 = tools2.File("tool").Blake3 },
		"a wrong size":           func(b *treeBundle) { b.entry("tool").Size++ },
		"another archive's list": func(b *treeBundle) { b.listed = tools2.Tree() },
		"a short list":           func(b *treeBundle) { b.listed.Members = b.listed.Members[1:] },
		"a path that leaves":     func(b *treeBundle) { b.entry("LICENSE").Path = "../LICENSE" },
	} {
		t.Run(name, func(t *testing.T) {
			b := asFiles(tools1)
			lie(b)
			b.isRefusedBy(testrig.New(t, ""))
		})
	}
}

func TestABundlesListDoesNotReplaceThatOfAnArchiveThatIsHere(t *testing.T) {
	r := testrig.New(t, "")
	r.Hold(tools1.Name.String(), tools1.Data)
	b := asFiles(tools1)
	b.entry("tool").Path = "trojan"
	tk.Must(b.importInto(r))
	tk.Equal(t, "the tree", tk.Must(r.Trees.Of(t.Context(), tools1.Record())).Blob(), tools1.Tree().Blob())
}

func TestAnImportRefusesAFileOverMaxContentSize(t *testing.T) {
	_, err := asFiles(tools1).importInto(testrig.New(t, "max-content-size: 30KB"))
	tk.Is(t, err, artifact.ErrRefused, "tool", "max-content-size")
}

func TestABundleMayNotLieAboutAFileThatIsHereAlready(t *testing.T) {
	for name, lie := range map[string]func(*treeBundle){
		"a wrong BLAKE3":    func(b *treeBundle) { b.entry("LICENSE").Blake3 = tools1.File("tool").Blake3 },
		"it is not carried": func(b *treeBundle) { delete(b.carried, "LICENSE") },
	} {
		t.Run(name, func(t *testing.T) {
			r := testrig.New(t, "")
			tk.Must(asFiles(tools1).importInto(r))
			b := asFiles(tools2)
			lie(b)
			b.isRefusedBy(r, "LICENSE")
		})
	}
}

func TestABundleMayNotListOtherBytesAsAnEmptyFile(t *testing.T) {
	b := asFiles(tools1)
	b.entry("empty").Digest = tools2.File("tool").Digest
	b.isRefusedBy(testrig.New(t, ""), "empty")
}

func TestAnImportDoesNotVouchForTheBlake3OfAnArchiveThatItHasNotSeen(t *testing.T) {
	r := testrig.New(t, "")
	tk.Must(asFiles(tools1).importInto(r))
	tk.Equal(t, "the BLAKE3", tk.Must(r.Catalog.Lookup(t.Context(), tools1.Name)).Blake3, artifact.Blake3{})
}

func TestAnImportSaysThatTheFilesWhichItBuildsOnAreDamaged(t *testing.T) {
	r := testrig.New(t, "")
	tk.Must(asFiles(tools1).importInto(r))
	stored := tk.Must(r.Blobs.Members(t.Context(), tools1.File("tool").Digest))[0]
	tk.WriteFile(t, r.Blobs.Path(stored.Key()), "damage")
	b := asFiles(tools2)
	b.earlier = []bundle.Held{{Record: tools1.Record(), AsFiles: true, Required: true}}
	_, err := b.importInto(r)
	tk.Is(t, err, artifact.ErrAbsent, tools1.Name.String(), wire.AskForRepair)
}
