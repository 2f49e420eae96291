package export_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/admin/export"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

var (
	archive1 = fakehub.ToolArchive(1)
	archive2 = fakehub.ToolArchive(2)
	archive3 = fakehub.ToolArchive(3)
)

func withArchives(t *testing.T, archives ...fakehub.Archive) *standIn {
	m := newStandIn(t)
	for _, a := range archives {
		r := artifact.Record{Name: a.Name, Content: a.Blob(), Original: a.Blob()}
		m.records = append(m.records, r)
		m.bytes[r.Content] = a.Data
	}
	m.archives = archives
	return m
}

// answerOfFiles answers the routes below an archive. Every delta is from the first archive's tool.
func (m *standIn) answerOfFiles(header http.Header, path string) (any, error) {
	for _, a := range m.archives {
		content := "/v1/content/" + a.Blob().Digest.String()
		if path == content+"/tree" {
			return a.Tree().Encode(), nil
		}
		for name, data := range a.Files {
			switch strings.TrimPrefix(path, content+"/files/"+a.File(name).Digest.String()) {
			case "":
				header.Set("Content-Encoding", m.fileEncoding)
				return data, nil // an export does not decode it
			case "/delta":
				base := m.archives[0]
				h := delta.Header{Base: base.File("tool").Blob(), Target: a.File(name).Blob()}
				return delta.Encode(m.t.Context(), h, base.Files["tool"], data)
			}
		}
	}
	return nil, fault.Absent("there is no %s", path)
}

func asTrees(tagged ...string) export.Request {
	req := tags(tagged...)
	req.Trees = true
	return req
}

// sinceFiles returns the inventory of a side that has only the files of a record.
func (m *standIn) sinceFiles(r artifact.Record) string {
	inv := bundle.NewInventory()
	inv.Earlier = []bundle.Held{{Record: r, AsFiles: true}}
	return m.file(string(tk.Must(json.Marshal(inv))))
}

func TestOnlyTreesMakeABundleOfFormat2(t *testing.T) {
	m := withArchives(t, archive1, archive2)
	plain := tk.Must(m.plan(tags("v1.0.0", "v2.0.0"), ""))
	tk.Equal(t, "the default format", plain.Inventory.Format, 1)
	tk.Equal(t, "the default objects", encodings(plain), "original original")

	trees := tk.Must(m.plan(asTrees("v1.0.0", "v2.0.0"), ""))
	tk.Equal(t, "the format with trees", trees.Inventory.Format, 2)
	tk.Equal(t, "the objects with trees", encodings(trees), "original tree delta same packed")
}

func TestAFileIsCarriedOnce(t *testing.T) {
	p := tk.Must(withArchives(t, archive1, archive2, archive3).plan(asTrees("v1.0.0", "v2.0.0", "v3.0.0"), ""))
	tk.Equal(t, "objects", encodings(p), "original tree delta same packed tree delta packed")
}

func TestTheBaseOfAFileIsRequiredOfTheOtherSide(t *testing.T) {
	m := withArchives(t, archive1, archive2)
	req := asTrees("v2.0.0")
	req.Since = m.sinceFiles(m.records[0])
	earlier := tk.Must(m.plan(req, "")).Inventory.Earlier
	tk.Equal(t, "what is required", earlier[0], bundle.Held{Record: m.records[0], AsFiles: true, Required: true})
}

func TestADefaultBundleDoesNotTakeFilesForTheirArchive(t *testing.T) {
	m := withArchives(t, archive1)
	req := tags("v1.0.0")
	req.Since = m.sinceFiles(m.records[0])
	tk.Equal(t, "objects", encodings(tk.Must(m.plan(req, ""))), "original")
}

func TestAWantedArchiveGoesWhole(t *testing.T) {
	m := withArchives(t, archive1, archive2)
	req := export.Request{Trees: true, Since: m.since(m.records[0]), Wants: m.file(archive2.Name.String())}
	tk.Equal(t, "objects", encodings(tk.Must(m.plan(req, ""))), "original")
}

func TestAnArchiveGoesWholeIfEitherVersionHasNoTree(t *testing.T) {
	for _, withTree := range []fakehub.Archive{archive1, archive2} {
		m := withArchives(t, archive1, archive2)
		m.archives = []fakehub.Archive{withTree}
		tk.Equal(t, "objects", encodings(tk.Must(m.plan(asTrees("v1.0.0", "v2.0.0"), ""))), "original original")
	}
}

func TestAPluginInSourceFormGoesWhole(t *testing.T) {
	inSource := fakehub.NewArchive(archive2.Name.String(), map[string][]byte{pulumidist.SourceMarker: {1}})
	p := tk.Must(withArchives(t, archive1, inSource).plan(asTrees("v1.0.0", "v2.0.0"), ""))
	tk.Equal(t, "objects", encodings(p), "original original")
}

func TestAFileInAnUnknownEncodingStopsTheExport(t *testing.T) {
	m := withArchives(t, archive1, archive2)
	m.fileEncoding = "br"
	_, err := m.plan(asTrees("v1.0.0", "v2.0.0"), "")
	tk.Is(t, err, artifact.ErrCorrupt, archive2.Name.String(), "NOTES")
}

func TestTreesAndOriginalsExcludeEachOther(t *testing.T) {
	_, err := newStandIn(t).plan(export.Request{Trees: true, Originals: true}, "")
	tk.Is(t, err, fault.ErrInvalid, "--trees", "--originals")
}

func TestADefaultExportSaysWhenTreesWouldSaveMuch(t *testing.T) {
	large := archive2
	large.Data = make([]byte, 1<<20)
	for next, want := range map[*fakehub.Archive]int{&archive2: 0, &large: 1} {
		m := withArchives(t, archive1, *next)
		tk.Must(m.plan(tags("v1.0.0", "v2.0.0"), ""))
		tk.Equal(t, "notices", len(m.notices), want)
	}
}
