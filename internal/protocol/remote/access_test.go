package remote

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// serving returns a client of a mirror that is only a handler, and the notices that it has given.
func serving(t *testing.T, access Access, handler http.HandlerFunc) (*Mirror, *[]string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	access.URLs = []string{server.URL}
	var notices []string
	notice := func(text string) { notices = append(notices, text) }
	return tk.Must(Connect(access, &httpget.Client{Transport: server.Client().Transport}, notice)), &notices
}

var issued = Access{Token: "pmt_1"}

func echoToken(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%q", r.Header.Get("Authorization"))
}

func TestATokenWinsOverAnIDTokenFile(t *testing.T) {
	file := tk.WriteFile(t, filepath.Join(t.TempDir(), "token"), "from-file\n")
	for token, want := range map[string]string{"pmt_1": "Bearer pmt_1", "": "Bearer from-file"} {
		m, _ := serving(t, Access{Token: token, IDTokenFile: file}, echoToken)
		tk.Equal(t, "the header", tk.Must(Get[string](t.Context(), m, "/")), want)
	}
}

func TestAMissingIDTokenFileIsOnlyANotice(t *testing.T) {
	m, notices := serving(t, Access{IDTokenFile: filepath.Join(t.TempDir(), "none")}, echoToken)
	tk.Equal(t, "the header", tk.Must(Get[string](t.Context(), m, "/")), "")
	tk.Contains(t, fmt.Sprint(*notices), "Going on without an ID token")
}

func TestATokenThatNoHeaderCanCarryIsRefused(t *testing.T) {
	_, err := Connect(Access{URLs: []string{"https://mirror.test"}, Token: "a\nb", TokenFrom: "--token"}, nil, nil)
	tk.Is(t, err, fault.ErrInvalid, "the token from --token holds a line break")
}

func TestAnIgnoredCredentialIsMentionedOnce(t *testing.T) {
	m, notices := serving(t, issued, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(wire.HeaderIgnored, "it%20expired")
		fmt.Fprint(w, "{}")
	})
	for range 2 {
		tk.Must(m.Assets(t.Context(), "acme/x", "v1"))
	}
	tk.Equal(t, "notices", len(*notices), 1)
	tk.Contains(t, fmt.Sprint(*notices), "it expired")
}

func TestListFollowsThePages(t *testing.T) {
	m, _ := serving(t, issued, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"":  `{"records":[{"name":"acme/x/v1/a"}],"next":"a"}`,
			"a": `{"records":[{"name":"acme/x/v1/b"}]}`,
		}[r.URL.Query().Get("after")])
	})
	var assets []string
	for r, err := range m.List(t.Context(), url.Values{}) {
		tk.OK(t, err)
		assets = append(assets, r.Name.Asset())
	}
	tk.Equal(t, "the assets", fmt.Sprint(assets), "[a b]")
}

func TestSendReportsAFailureWithoutRetrying(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, words string
		kind        error
	}{
		{409, `{"code":"conflict","message":"the reason"}`, "the reason", fault.ErrConflict},
		{503, "", "not as a mirror does", artifact.ErrUnavailable},
		{416, "", "answered 416", artifact.ErrUnavailable},
		{200, "<html>", "read the answer", artifact.ErrUnavailable},
	} {
		var posts atomic.Int64
		m, _ := serving(t, issued, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, "{}")
				return
			}
			posts.Add(1)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := Post[wire.Report](t.Context(), m, "/v1/admin/gc", wire.Job{})
		tk.Is(t, err, c.kind, c.words)
		tk.Equal(t, "requests", posts.Load(), 1)
	}
}

func TestEachAttemptAtContentTrustsLess(t *testing.T) {
	for attempt, want := range []string{
		"map[Accept-Encoding:[zstd, gzip]]",
		"map[Accept-Encoding:[zstd, gzip] Cache-Control:[no-cache]]",
		"map[Cache-Control:[no-cache]]",
	} {
		tk.Equal(t, "the headers", fmt.Sprint(AskContent(httpget.Request{Header: http.Header{}}, attempt).Header), want)
	}
}

func TestADeltaMustBeWholeAndFromABaseThatWasOffered(t *testing.T) {
	base := artifact.Record{Content: verify.Bytes([]byte("old"))}
	target := artifact.Record{Content: verify.Bytes([]byte("new"))}
	header := delta.Header{Base: base.Content, Target: target.Content}
	data := tk.Must(delta.Encode(t.Context(), header, []byte("old"), []byte("new")))
	ask := func(sent []byte, offered artifact.Record) (artifact.Record, error) {
		m, _ := serving(t, issued, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("ETag", strconv.Quote(verify.Bytes(data).Digest.String()))
			_, _ = w.Write(sent)
		})
		var from artifact.Record
		request := DeltaRequest{
			Target: wire.Item{Record: target}, Bases: []wire.Item{{Record: offered}}, Newest: delta.V1,
		}
		err := m.Delta(t.Context(), request, func(base wire.Item, body io.Reader) error {
			from = base.Record
			_, err := io.Copy(io.Discard, body)
			return err
		})
		return from, err
	}
	tk.Equal(t, "the base", tk.Must(ask(data, base)).Content, base.Content)
	_, err := ask(data[:len(data)-1], base)
	tk.Is(t, err, artifact.ErrCorrupt, "damaged delta")
	_, err = ask(data, target)
	tk.Is(t, err, artifact.ErrCorrupt, "another base")
}

func TestPagingLeavesTheCallersQueryAlone(t *testing.T) {
	m, _ := serving(t, issued, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"": `{"next":"a"}`, "a": "{}"}[r.URL.Query().Get("after")])
	})
	query := url.Values{"tag": {"v1"}}
	for _, err := range m.Pages(t.Context(), query) {
		tk.OK(t, err)
	}
	tk.Equal(t, "the query", query.Encode(), "tag=v1")
}
