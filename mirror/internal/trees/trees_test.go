package trees_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
)

var (
	v1 = fakehub.ToolArchive(1)
	v2 = fakehub.ToolArchive(2)
)

type fixture struct {
	*storetest.Replica
	t     *testing.T
	trees *trees.Trees
}

// holding returns a replica whose store has these archives whole.
func holding(t *testing.T, archives ...fakehub.Archive) *fixture {
	r := storetest.New(t)
	for _, a := range archives {
		r.Commit(storetest.Whole(a))
	}
	return &fixture{Replica: r, t: t, trees: trees.New(r.Blobs)}
}

// cold returns another replica of the store, which has cached and remembered nothing.
func (f *fixture) cold() *fixture {
	r := f.Another()
	return &fixture{Replica: r, t: f.t, trees: trees.New(r.Blobs)}
}

func (f *fixture) givesTree(a fakehub.Archive) {
	f.t.Helper()
	got, err := f.trees.Of(f.t.Context(), a.Record())
	tk.OK(f.t, err)
	tk.Equal(f.t, "the tree", string(got.Encode()), string(a.Tree().Encode()))
}

func TestATreeAndItsFilesComeFromEitherKindOfArchive(t *testing.T) {
	for _, a := range []fakehub.Archive{v1, v1.AsZip()} {
		holding(t, a).YieldsFiles(a)
	}
}

func TestATreeIsDerivedOnceForAllReplicas(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	f.Remove(storetest.Whole(v1).Object().Key())
	f.cold().givesTree(v1)
}

func TestAKnownTreeCostsNoCallToTheStore(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	tk.Equal(t, "calls", f.Calls(func() { f.givesTree(v1) }), "")
}

func TestARemovedTreeIsStoredAgainOnceItIsForgotten(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	f.Remove(f.Member(v1.Blob().Digest).Key())
	f.Clock.Advance(time.Hour)
	f.givesTree(v1)
	tk.Equal(t, "members", len(f.Keys("members/")), 1)
}

func TestADamagedTreeIsDerivedAgain(t *testing.T) {
	f := holding(t, v1)
	f.givesTree(v1)
	stored := f.Member(v1.Blob().Digest)
	f.Damage(stored.Key())
	f.cold().givesTree(v1)
	tk.OK(t, f.Blobs.Check(t.Context(), stored))
}

func manyFiles(count int) map[string][]byte {
	files := map[string][]byte{}
	for n := range count {
		files[fmt.Sprint(n)] = nil
	}
	return files
}

func cut(a fakehub.Archive) fakehub.Archive {
	a.Data = a.Data[:len(a.Data)/2]
	return a
}

func TestSomeAssetsHaveNoTree(t *testing.T) {
	const tarball, zip = "acme/tools/v1/a.tar.gz", "acme/tools/v1/a.zip"
	for why, a := range map[string]fakehub.Archive{
		"more than 1000 files":     fakehub.NewArchive(zip, manyFiles(tree.MaxMembers+1)),
		`"../up" leads outside`:    fakehub.NewArchive(tarball, map[string][]byte{"../up": {1}}),
		`"/root" leads outside`:    fakehub.NewArchive(zip, map[string][]byte{"/root": {1}}),
		"both a folder and a file": fakehub.NewArchive(tarball, map[string][]byte{"a": {1}, "a/b": {2}}),
		"it is empty":              fakehub.NewArchive(tarball, nil),
		"cut or damaged":           cut(v1),
		"not a valid zip":          cut(v1.AsZip()),
		"it is not an archive":     fakehub.NewArchive("acme/tools/v1/a.txt", v1.Files),
	} {
		t.Run(why, func(t *testing.T) {
			f := holding(t, a)
			_, err := f.trees.Of(t.Context(), a.Record())
			tk.Is(t, err, trees.ErrNoTree, a.Name.String(), why)
			tk.Equal(t, "members", len(f.Keys("members/")), 0)
		})
	}
}

func TestALostArchiveIsNotTakenForOneWithNoTree(t *testing.T) {
	f := holding(t)
	_, err := f.trees.Of(t.Context(), v1.Record())
	tk.Is(t, err, artifact.ErrAbsent)
	f.Commit(storetest.Whole(v1))
	f.givesTree(v1)
}

func TestAnOutageIsNotRemembered(t *testing.T) {
	f := holding(t, v1)
	f.Fail("list", "members/")
	_, err := f.trees.Of(t.Context(), v1.Record())
	tk.Is(t, err, artifact.ErrUnavailable)
	f.Intercept(nil)
	f.givesTree(v1)
}

func TestOnlyArchivesWithTreesAreBases(t *testing.T) {
	bases := holding(t, v1).trees.Archives(t.Context(), []artifact.Record{v2.Record(), v1.Record()})
	tk.Equal(t, "bases", len(bases), 1)
	tk.Equal(t, "the base", bases[0].Record.Name, v1.Name)
}

func TestAnErrorDoesNotGiveAwayAnotherNameOfTheSameBytes(t *testing.T) {
	secret := cut(v1)
	public := secret
	public.Name = tk.Name("acme/public/v1/a.tar.gz")
	f := holding(t, secret, public)
	_, err := f.trees.Of(t.Context(), secret.Record())
	tk.Is(t, err, trees.ErrNoTree)
	_, err = f.trees.Of(t.Context(), public.Record())
	tk.Lacks(t, err.Error(), secret.Name.Source())
}
