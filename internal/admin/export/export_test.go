package export_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/admin/export"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// standIn answers the routes of a mirror that an export uses.
type standIn struct {
	t       *testing.T
	records []artifact.Record
	bytes   map[artifact.Blob][]byte
	events  []wire.Event
	blocked artifact.Name
	notices []string
	// archives are those of the records that have trees. Their files are said to be in fileEncoding.
	archives     []fakehub.Archive
	fileEncoding string
}

func newStandIn(t *testing.T) *standIn {
	return &standIn{t: t, bytes: map[artifact.Blob][]byte{}, fileEncoding: wire.EncodingPacked}
}

func (m *standIn) hold(name string, content []byte) artifact.Record {
	original := content
	if strings.HasSuffix(name, ".gz") {
		original = fakehub.Gzip(content)
	}
	r := artifact.Record{Name: tk.Name(name), Content: verify.Bytes(content), Original: verify.Bytes(original)}
	m.records = append(m.records, r)
	m.bytes[r.Content] = content
	m.bytes[r.Original] = original
	return r
}

func (m *standIn) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	answer, err := m.answer(w.Header(), req.URL.Path, req.URL.Query())
	if err != nil {
		status, body := wire.NewError(err)
		w.WriteHeader(status)
		answer = body
	}
	data, isBytes := answer.([]byte)
	if !isBytes {
		data = tk.Must(json.Marshal(answer))
	}
	w.Header().Set("ETag", strconv.Quote(verify.Bytes(data).Digest.String()))
	_, _ = w.Write(data)
}

func (m *standIn) answer(header http.Header, path string, query url.Values) (any, error) {
	switch path {
	case "/v1/admin/decisions":
		return m.events, nil
	case "/v1/sources":
		return wire.Sources{Sources: source.NewSet()}, nil
	case "/v1/records":
		otherTag := func(r artifact.Record) bool { return r.Name.Tag() != query.Get("tag") }
		return wire.Records{Records: slices.DeleteFunc(slices.Clone(m.records), otherTag)}, nil
	case "/v1/records/" + m.blocked.String():
		return nil, fault.New(fault.ErrBlocked, "it is blocked")
	}
	for _, r := range m.records {
		content := "/v1/content/" + r.Content.Digest.String()
		switch path {
		case "/v1/records/" + r.Name.String(), "/v1/resolve/" + r.Name.String():
			return r, nil
		case source.DownloadPath(r.Name):
			return m.bytes[r.Original], nil
		case content + "/modules":
			return gobin.Info{}, nil
		case content + "/delta":
			h := delta.Header{Base: m.records[0].Content, Target: r.Content}
			return delta.Encode(m.t.Context(), h, m.bytes[h.Base], m.bytes[h.Target])
		case content:
			header.Set("Content-Encoding", "zstd")
			var packed bytes.Buffer
			err := frames.Encode(m.t.Context(), &packed, bytes.NewReader(m.bytes[r.Content]))
			return packed.Bytes(), err
		}
	}
	return m.answerOfFiles(header, path)
}

func (m *standIn) plan(req export.Request, dir string) (*export.Plan, error) {
	server := httptest.NewServer(m)
	defer server.Close()
	client := &httpget.Client{Transport: server.Client().Transport}
	e := export.Exporter{
		Mirror: tk.Must(remote.New([]string{server.URL}, client, func(context.Context) string { return "" })),
		Notice: func(text string) { m.notices = append(m.notices, text) },
	}
	return e.Plan(m.t.Context(), req, dir)
}

func (m *standIn) file(text string) string {
	return tk.WriteFile(m.t, filepath.Join(m.t.TempDir(), "file"), text)
}

// since returns the inventory of a side that has a record.
func (m *standIn) since(r artifact.Record) string {
	inv := bundle.NewInventory()
	inv.Earlier = []bundle.Held{{Record: r}}
	return m.file(string(tk.Must(json.Marshal(inv))))
}

func tags(tags ...string) export.Request {
	return export.Request{Selection: wire.Selection{Tags: tags}}
}

func encodings(p *export.Plan) string {
	var words []string
	for _, o := range p.Inventory.Objects {
		words = append(words, o.Encoding)
	}
	return strings.Join(words, " ")
}

// twoReleases returns a mirror with one component in v1 and v2.
func twoReleases(t *testing.T) *standIn {
	m := newStandIn(t)
	m.hold("acme/x/v1/pulumi-job_linux_amd64.gz", tk.Data(1, 1000))
	m.hold("acme/x/v2/pulumi-job_linux_amd64.gz", tk.Edited(tk.Data(1, 1000), 1))
	return m
}

func TestALaterReleaseIsADeltaFromAnEarlier(t *testing.T) {
	m := twoReleases(t)
	p := tk.Must(m.plan(tags("v2", "v1"), ""))
	tk.Equal(t, "the encodings", encodings(p), "zstd delta")
	tk.Equal(t, "the base", p.Inventory.Objects[1].Base, m.records[0].Content)
}

func TestOriginalsAreCarriedAsPublished(t *testing.T) {
	req := tags("v1", "v2")
	req.Originals = true
	tk.Equal(t, "the encodings", encodings(tk.Must(twoReleases(t).plan(req, ""))), "original original")
}

func TestABaseOnTheOtherSideIsRequiredAndNotCarried(t *testing.T) {
	m, req := twoReleases(t), tags("v2")
	req.Since = m.since(m.records[0])
	p := tk.Must(m.plan(req, ""))
	tk.Equal(t, "the encodings", encodings(p), "delta")
	want := []bundle.Held{{Record: m.records[0], Required: true}}
	tk.Equal(t, "the base", fmt.Sprint(p.Inventory.Earlier), fmt.Sprint(want))
}

func TestWhatTheOtherSideAsksForIsCarriedAgain(t *testing.T) {
	m := twoReleases(t)
	req := export.Request{Since: m.since(m.records[0]), Wants: m.file(m.records[0].Name.String())}
	tk.Equal(t, "the encodings", encodings(tk.Must(m.plan(req, ""))), "zstd")
}

func TestContentWithTwoNamesIsSpooledOnceAndRemoved(t *testing.T) {
	m, dir := newStandIn(t), t.TempDir()
	m.hold("acme/x/v1/a.txt", []byte("text"))
	m.hold("acme/x/v1/b.txt", []byte("text"))
	p := tk.Must(m.plan(tags("v1"), dir))
	tk.Equal(t, "names", len(p.Inventory.Records), 2)
	tk.Equal(t, "objects", len(p.Inventory.Objects), 1)
	body := tk.Must(p.Open(p.Inventory.Objects[0]))
	tk.Equal(t, "the object", string(tk.Must(io.ReadAll(body))), "text")
	tk.OK(t, body.Close())
	p.Close()
	tk.Equal(t, "files left", len(tk.Must(os.ReadDir(dir))), 0)
}

func TestWrongBytesFailThePlanAndLeaveNothing(t *testing.T) {
	m, dir := newStandIn(t), t.TempDir()
	m.bytes[m.hold("acme/x/v1/a.txt", []byte("text")).Original] = []byte("test")
	_, err := m.plan(tags("v1"), dir)
	tk.Is(t, err, artifact.ErrCorrupt, "export acme/x/v1/a.txt")
	tk.Equal(t, "files left", len(tk.Must(os.ReadDir(dir))), 0)
}

func TestAWantThatCannotBeHadIsLeftOut(t *testing.T) {
	m := newStandIn(t)
	m.hold("acme/x/v1/a.txt", []byte("text"))
	m.bytes[m.hold("acme/x/v1/damaged.txt", []byte("other")).Original] = []byte("wrong")
	wants := m.file("acme/x/v1/a.txt\nacme/x/v1/damaged.txt\nacme/x/v1/none.txt\nnonsense")
	p := tk.Must(m.plan(export.Request{Wants: wants}, t.TempDir()))
	tk.Equal(t, "objects", len(p.Inventory.Objects), 1)
	tk.Contains(t, fmt.Sprint(p.LeftOut), "damaged.txt", "none.txt", "file:4")

	_, err := m.plan(export.Request{Wants: m.file("acme/x/v1/none.txt")}, "")
	tk.Is(t, err, artifact.ErrAbsent, "no bundle is written")
}

func TestABlockedNameIsLeftOutWithANotice(t *testing.T) {
	m := twoReleases(t)
	m.blocked = m.records[1].Name
	tk.Equal(t, "names", len(tk.Must(m.plan(tags("v1", "v2"), "")).Inventory.Records), 1)
	tk.Contains(t, fmt.Sprint(m.notices), "Leaving out acme/x/v2/")
}

func TestASelectionThatCannotBeMetSaysWhatIsMissing(t *testing.T) {
	for want, selection := range map[string]wire.Selection{
		"holds nothing under v3":        {Tags: []string{"v3"}},
		"no component for darwin/arm64": {Tags: []string{"v1"}, Platforms: []string{"darwin/arm64"}},
		"holds no secret* under v1":     {Tags: []string{"v1"}, Components: []string{"secret*"}},
		"would be incomplete":           {Tags: []string{"v1"}, Components: []string{"Secret"}},
	} {
		_, err := twoReleases(t).plan(export.Request{Selection: selection}, "")
		tk.Is(t, err, artifact.ErrAbsent, want)
	}
}

func TestOnlyDecisionsThatHoldInsideAreCarried(t *testing.T) {
	m := twoReleases(t)
	m.events = []wire.Event{
		{ID: "1", Kind: wire.Block},
		{ID: "2", Kind: wire.Token},
		{ID: "3", Kind: wire.Newest, Subject: "acme/x", Value: "v2"},
	}
	var kinds []wire.EventKind
	for _, e := range tk.Must(m.plan(tags("v1"), "")).Inventory.Events {
		kinds = append(kinds, e.Kind)
	}
	tk.Equal(t, "the kinds", fmt.Sprint(kinds), "[block source]")
}

func TestEachProgramNeedsANameOfItsOwn(t *testing.T) {
	m := newStandIn(t)
	p := tk.Must(m.plan(export.Request{Programs: []string{m.file("a")}}, ""))
	tk.Equal(t, "the member", p.Inventory.Objects[0].Path, "programs/file")
	_, err := m.plan(export.Request{Programs: []string{m.file("a"), m.file("b")}}, "")
	tk.Is(t, err, fault.ErrInvalid, "name of its own")
}
