package ingest_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

var (
	archive1 = fakehub.ToolArchive(1)
	archive2 = fakehub.ToolArchive(2)
)

// filesParent is a parent that has one archive and no deltas. A test may falsify its answers before the first request.
type filesParent struct {
	record artifact.Record
	listed tree.Tree
	// cutList is how many bytes the list loses on its way.
	cutList int
	files   map[string][]byte // by digest
	whole   []byte
}

func parentOf(a fakehub.Archive) *filesParent {
	p := &filesParent{record: a.Record(), listed: a.Tree(), files: map[string][]byte{}, whole: a.Data}
	for name, data := range a.Files {
		p.files[a.File(name).Digest.String()] = data
	}
	return p
}

func (p *filesParent) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	switch route := req.URL.Path; {
	case strings.HasPrefix(route, "/v1/resolve/"):
		_, _ = w.Write(tk.Must(json.Marshal(p.record)))
	case strings.HasSuffix(route, "/tree"):
		text := p.listed.Encode()
		w.Header().Set("ETag", `"`+p.listed.Blob().Digest.String()+`"`)
		_, _ = w.Write(text[:len(text)-p.cutList])
	case strings.HasSuffix(route, "/delta"):
		w.WriteHeader(http.StatusNoContent)
	case strings.Contains(route, "/files/"):
		_, _ = w.Write(p.files[path.Base(route)])
	case p.whole == nil:
		http.NotFound(w, req)
	default:
		_, _ = w.Write(p.whole)
	}
}

// child returns one that holds the version before the parent's.
func (p *filesParent) child(t *testing.T) *testrig.Rig {
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	r := testrig.New(t, "allow: [acme/*]\nparent: ["+server.URL+"]")
	r.Hold(archive1.Name.String(), archive1.Data)
	return r
}

func takeFiles(r *testrig.Rig, a fakehub.Archive) (artifact.Record, error) {
	return r.Ingest.Expect(r.T.Context(), a.Name, artifact.Digest{}, ingest.Files)
}

func holdsWhole(r *testrig.Rig, a fakehub.Archive) bool {
	return len(tk.Must(r.Blobs.Objects(r.T.Context(), a.Blob().Digest))) > 0
}

func givesTree(r *testrig.Rig, a fakehub.Archive) {
	r.T.Helper()
	got := tk.Must(r.Ingest.Tree(r.T.Context(), a.Record()))
	tk.Equal(r.T, "the tree", string(got.Encode()), string(a.Tree().Encode()))
}

func TestAChildAsksOnlyForTheFilesThatItLacks(t *testing.T) {
	p := parentOf(archive2)
	delete(p.files, archive2.File("LICENSE").Digest.String())
	r := p.child(t)
	tk.Must(takeFiles(r, archive2))
	tk.Equal(t, "it holds the archive", holdsWhole(r, archive2), false)
	givesTree(r, archive2)
}

func TestAChildWithNoOtherVersionTakesTheArchive(t *testing.T) {
	zip := archive2.AsZip()
	r := parentOf(zip).child(t)
	tk.Must(takeFiles(r, zip))
	tk.Equal(t, "it holds the archive", holdsWhole(r, zip), true)
}

// The members of a tool's tree are LICENSE, NOTES, empty and tool.
var lies = map[string]func(*filesParent){
	"a wrong file": func(p *filesParent) {
		p.files[archive2.File("tool").Digest.String()] = archive1.Files["tool"]
	},
	"a wrong BLAKE3":         func(p *filesParent) { p.listed.Members[3].Blake3 = archive1.File("tool").Blake3 },
	"a twin's wrong BLAKE3":  func(p *filesParent) { p.listed.Members[0].Blake3 = archive1.File("tool").Blake3 },
	"another archive's list": func(p *filesParent) { p.listed = archive1.Tree() },
	"a path that leaves":     func(p *filesParent) { p.listed.Members[0].Path = "../LICENSE" },
	"a list that lacks its last line": func(p *filesParent) {
		short := tree.Tree{Archive: p.listed.Archive, Members: p.listed.Members[:3]}
		p.cutList = len(p.listed.Encode()) - len(short.Encode())
	},
}

func TestAParentThatLiesAboutFilesIsAskedForTheArchive(t *testing.T) {
	for name, lie := range lies {
		t.Run(name, func(t *testing.T) {
			p := parentOf(archive2)
			lie(p)
			r := p.child(t)
			tk.Must(takeFiles(r, archive2))
			tk.Equal(t, "it holds the archive", holdsWhole(r, archive2), true)
			givesTree(r, archive2)
			tk.Contains(t, r.Logged.String(), "cannot take an archive from the parent as files")
		})
	}
}

func TestAParentThatLiesAboutTheArchiveTooLeavesNothingNamed(t *testing.T) {
	p := parentOf(archive2)
	lies["a wrong file"](p)
	p.whole = archive1.Data
	r := p.child(t)
	_, err := takeFiles(r, archive2)
	tk.Is(t, err, artifact.ErrCorrupt)
	_, err = r.Catalog.Lookup(t.Context(), archive2.Name)
	tk.Is(t, err, artifact.ErrAbsent)
	tk.Equal(t, "trees", len(tk.Must(r.Blobs.Members(t.Context(), archive2.Blob().Digest))), 0)
}

func TestAParentMayNotLieAboutAFileThatIsStoredAlready(t *testing.T) {
	p := parentOf(archive2)
	lies["a twin's wrong BLAKE3"](p)
	r := p.child(t)
	tk.OK(t, r.Trees.Pack(t.Context(), storetest.FileOf(archive1, "LICENSE")))
	tk.Must(takeFiles(r, archive2))
	givesTree(r, archive2)
}

func TestTheArchiveCorrectsAListThatCameBeforeIt(t *testing.T) {
	p := parentOf(archive2)
	p.listed.Members = p.listed.Members[1:]
	r := p.child(t)
	held := tk.Must(takeFiles(r, archive2))
	tk.Must(r.Ingest.Tree(t.Context(), held))
	tk.OK(t, r.Ingest.Restore(t.Context(), held))
	givesTree(r, archive2)
}

func TestFilesNoLongerStandInForAnArchiveThatHasCome(t *testing.T) {
	r := parentOf(archive2).child(t)
	held := tk.Must(takeFiles(r, archive2))
	tk.OK(t, r.Ingest.Restore(t.Context(), held))
	givesTree(r, archive2)
	_, err := r.Trees.Holding(t.Context(), held.Content.Digest, func(blobs.Object) bool { return false })
	tk.Is(t, err, artifact.ErrAbsent)
}

func TestAChildDoesNotVouchForTheBlake3OfAnArchiveThatItHasNotSeen(t *testing.T) {
	r := parentOf(archive2).child(t)
	tk.Equal(t, "the BLAKE3", tk.Must(takeFiles(r, archive2)).Blake3, artifact.Blake3{})
}

func TestAParentsListDoesNotReplaceThatOfAnArchiveThatIsHere(t *testing.T) {
	p := parentOf(archive2)
	p.listed.Members = p.listed.Members[1:]
	r := p.child(t)
	r.Hold("acme/own/v1/copy.tar.gz", archive2.Data)
	tk.Must(takeFiles(r, archive2))
	givesTree(r, archive2)
}
