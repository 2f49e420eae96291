package schemas_test

import (
	"bytes"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/schemas"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

const tag = "v0.3.26"

func publishTwin(s *testproject.Site, asset string) artifact.Name {
	name := tk.Name(contract.FirstSource + "/" + tag + "/" + asset)
	s.Hub.Put(name, fakehub.Gzip(generation.ProjectPlanton.Embed(tk.Data(1, 4096))))
	return name
}

const twinAsset = "pulumi-localsite_linux_amd64.gz"

func refIn(p *project.Project, source, tag string) releases.Ref {
	return releases.Ref{Kind: "LocalSite", Component: "localsite", Source: p.Sources.Get(source), Tag: tag}
}

func find(t *testing.T, p *project.Project) (*schema.Schema, error) {
	q := schemas.Query{Ref: refIn(p, contract.FirstSource, tag), ModuleDir: "not-a-program", Descriptors: true}
	return engines.Schemas(p).Find(t.Context(), q)
}

func descriptors(t *testing.T, p *project.Project) artifact.Record {
	return tk.Must(engines.Schemas(p).Descriptors(t.Context(), refIn(p, contract.FirstSource, tag))).Record
}

func cached(p *project.Project) string {
	return strings.Join(p.Cache.Assets(contract.FirstSource, tag), " ")
}

func TestAMirrorSparesTheBinaryAndGivesTheSameBytes(t *testing.T) {
	s := testproject.New(t)
	publishTwin(s, "pulumi-localsite.gz")
	derivedHere := descriptors(t, s.Project())

	s.NewMachine()
	testmirror.Start(t, s)
	p := s.Project()
	tk.Equal(t, "the kind", tk.Must(find(t, p)).Kind(), "LocalSite")
	tk.Equal(t, "cached", cached(p), "descriptors-localsite.binpb")
	tk.Equal(t, "the content", descriptors(t, p).Content, derivedHere.Content)
}

func TestWithAnOlderMirrorTheyAreDerivedHere(t *testing.T) {
	s := testproject.New(t)
	publishTwin(s, twinAsset)
	testmirror.StartBehindFront(t, s).Change(func(a *testmirror.Answer) {
		if bytes.Contains(a.Body, []byte("descriptors-")) {
			a.Fail(fault.Absent("no such asset"))
		}
	})
	p := s.Project()
	tk.Equal(t, "the kind", tk.Must(find(t, p)).Kind(), "LocalSite")
	tk.Equal(t, "cached", cached(p), twinAsset+" descriptors-localsite.binpb")
}

func TestACachedBinaryCostsNoDownload(t *testing.T) {
	s := testproject.New(t)
	twin := publishTwin(s, twinAsset)
	front := testmirror.StartBehindFront(t, s)
	tk.Must(s.Project().Fetcher.Named(t.Context(), twin))
	front.Routes()

	tk.Equal(t, "the kind", tk.Must(find(t, s.Project())).Kind(), "LocalSite")
	tk.Equal(t, "downloads", front.Routes(), "")
}

func TestDamagedDescriptorsAreDerivedAgain(t *testing.T) {
	s := testproject.New(t)
	twin := publishTwin(s, twinAsset)
	p := s.Project()
	tk.OK(t, os.Truncate(p.Cache.Path(descriptors(t, p).Name), 100))
	tk.Equal(t, "the kind", tk.Must(find(t, p)).Kind(), "LocalSite")
	tk.Equal(t, "downloads of the binary", s.Hub.Downloads(twin), 1)
}

func TestAReleaseWithNoSchema(t *testing.T) {
	s := testproject.New(t)
	_, err := find(t, s.Project("source-fallback", "true"))
	tk.Is(t, err, artifact.ErrAbsent, "no schema for localsite", "catalog bundle")

	s.Hub.Put(publishTwin(s, twinAsset), fakehub.Gzip(tk.Data(1, 4096)))
	tk.Equal(t, "the schema of a binary that has none", tk.Must(find(t, s.Project())), nil)
}

func TestAnOutageOfTheCatalogIsNoAbsence(t *testing.T) {
	s := testproject.New(t)
	s.Host.PublishComponent("v0.6.30", "localsite", fakehub.Gzip(generation.Current.Embed(tk.Data(1, 4096))))
	s.Host.Fail(http.StatusUnavailableForLegalReasons)
	p := s.Project()
	_, err := engines.Schemas(p).Descriptors(t.Context(), refIn(p, contract.CurrentSource, "v0.6.30"))
	tk.Is(t, err, artifact.ErrUnavailable, contract.CatalogBundle)
}

func TestALockHoldsDerivedDescriptorsToItsPin(t *testing.T) {
	s := testproject.New(t)
	twin := publishTwin(s, twinAsset)
	r := descriptors(t, s.Project())
	locked := func(digest artifact.Digest, tag string) *project.Project {
		s.NewMachine()
		p := s.Project()
		file := lockfile.Pin{Name: r.Name, Digest: digest}.File(lockfile.AnyPlatform)
		entry := lockfile.Entry{Name: "localsite", Source: r.Name.Source(), Tag: tag, Files: []lockfile.File{file}}
		p.Pins.Lock.Descriptors = []lockfile.Entry{entry}
		p.Pins.Strict = true
		return p
	}

	tk.Equal(t, "the kind", tk.Must(find(t, locked(r.Content.Digest, tag))).Kind(), "LocalSite")
	_, err := find(t, locked(r.Content.Digest, "v0.3.25"))
	tk.Is(t, err, artifact.ErrRefused, "the schema of localsite v0.3.26", "--locked")

	p := locked(tk.Must(artifact.ParseDigest("sha256:"+strings.Repeat("1", 64))), tag)
	tk.Must(p.Fetcher.Named(t.Context(), twin))
	_, err = find(t, p)
	tk.Is(t, err, artifact.ErrCorrupt, "the lock")
	tk.Equal(t, "cached", cached(p), twinAsset)
}
