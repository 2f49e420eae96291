package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// address is a server that gives one answer to every request.
type address struct {
	url      string
	requests atomic.Int64
}

func answering(t *testing.T, status int, body string) *address {
	a := &address{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		a.requests.Add(1)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func connect(urls ...string) (*Mirror, error) {
	return New(urls, &httpget.Client{Transport: &http.Transport{}}, func(context.Context) string { return "" })
}

func TestOnlyAnHTTPAddressIsAMirrors(t *testing.T) {
	for _, url := range []string{"", "mirror.example", "ftp://mirror.example", "https://mirror.example/?a=b"} {
		_, err := connect(url)
		tk.Is(t, err, fault.ErrInvalid, "must look like")
	}
}

func TestAnAddressThatIsAwayIsPassedOverAndStaysSo(t *testing.T) {
	away, sound := answering(t, 503, ""), answering(t, 200, `{"tag":"v1"}`)
	m := tk.Must(connect(away.url, sound.url+"/"))
	for range 2 {
		tk.Equal(t, "the tag", tk.Must(m.Latest(t.Context(), "acme/x", "pulumi")), "v1")
	}
	tk.Equal(t, "requests to the first", away.requests.Load(), 1)
	tk.Equal(t, "the address in use", m.URL(), sound.url)
}

func TestAMirrorsVerdictIsNotPutToAnother(t *testing.T) {
	for code, kind := range map[string]error{
		"absent":  artifact.ErrAbsent,
		"blocked": fault.ErrBlocked,
		"origin":  fault.ErrOrigin,
		"offline": fault.ErrOffline,
	} {
		first := answering(t, 503, fmt.Sprintf(`{"code":%q,"message":"the reason"}`, code))
		second := answering(t, 200, "{}")
		_, err := tk.Must(connect(first.url, second.url)).Assets(t.Context(), "acme/x", "v1")
		tk.Is(t, err, kind, "the reason")
		tk.Equal(t, "requests to the second", second.requests.Load(), 0)
	}
}

func TestAProxysNotFoundIsNoVerdict(t *testing.T) {
	_, err := tk.Must(connect(answering(t, 404, "Not Found").url)).Assets(t.Context(), "acme/x", "v1")
	tk.Is(t, err, artifact.ErrUnavailable, "not as a mirror does")
}

func TestARecordMustBeOfTheNameAskedFor(t *testing.T) {
	name, blob := tk.Name("acme/x/v1/a"), verify.Bytes([]byte("text"))
	record := tk.Must(json.Marshal(artifact.Record{Name: name, Content: blob, Original: blob}))
	m := tk.Must(connect(answering(t, 200, string(record)).url))
	tk.Equal(t, "the content", tk.Must(m.Resolve(t.Context(), name, false)).Content, blob)

	other := tk.Name("acme/x/v1/b")
	_, err := m.Resolve(t.Context(), other, false)
	tk.Is(t, err, artifact.ErrCorrupt)
	_, err = m.Held(t.Context(), other, artifact.Digest{})
	tk.Is(t, err, artifact.ErrCorrupt)
}
