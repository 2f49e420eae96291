package httpget_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// network stands in for every host. It gives its answers in turn, and keeps the requests.
type network struct {
	answers  []*http.Response
	requests []*http.Request
}

func (n *network) RoundTrip(req *http.Request) (*http.Response, error) {
	n.requests = append(n.requests, req)
	if len(n.requests) > len(n.answers) {
		return nil, fault.Invalid("one request too many")
	}
	return n.answers[len(n.requests)-1], nil
}

func answering(answers ...*http.Response) (*httpget.Client, *network) {
	n := &network{answers: answers}
	return &httpget.Client{Transport: n}, n
}

// answer takes the names and values of its headers in turn.
func answer(status int, body string, headers ...string) *http.Response {
	resp := &http.Response{StatusCode: status, Header: http.Header{}, ContentLength: int64(len(body))}
	resp.Body = io.NopCloser(strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		resp.Header.Set(pair[0], pair[1])
	}
	return resp
}

// brokenOff is the first half of the file abcdef.
func brokenOff(headers ...string) *http.Response {
	resp := answer(200, "abc", headers...)
	resp.ContentLength = 6
	return resp
}

const fileURL = "https://origin.test/file"

func download(t *testing.T, c *httpget.Client, r httpget.Request) (string, error) {
	r.URL = cmp.Or(r.URL, fileURL)
	data, err := httpget.Bytes(t.Context(), c, r, 100)
	return string(data), err
}

func TestAVerdictIsNotAskedForTwice(t *testing.T) {
	for status, kind := range map[int]error{
		404: artifact.ErrAbsent,
		410: artifact.ErrAbsent,
		401: artifact.ErrUnavailable,
		403: artifact.ErrUnavailable,
	} {
		c, n := answering(answer(status, ""))
		_, err := download(t, c, httpget.Request{})
		tk.Is(t, err, kind, strconv.Itoa(status))
		tk.Equal(t, "requests", len(n.requests), 1)
	}
}

func TestAFailureThatMayPassIsTriedAgain(t *testing.T) {
	for _, status := range []int{408, 429, 503} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			t.Parallel()
			c, _ := answering(answer(status, ""), answer(200, "text"))
			got, err := download(t, c, httpget.Request{})
			tk.OK(t, err)
			tk.Equal(t, "the body", got, "text")
		})
	}
}

func TestOnceTurnsRetriesOff(t *testing.T) {
	for want, first := range map[string]*http.Response{"503": answer(503, ""), "broke off after 3 bytes": brokenOff()} {
		c, _ := answering(first)
		_, err := download(t, c, httpget.Request{Once: true})
		tk.Is(t, err, artifact.ErrUnavailable, want)
	}
}

func TestExplainCanMakeAFailureFinal(t *testing.T) {
	c, _ := answering(answer(503, ""))
	explain := func(*http.Response) (bool, error) { return true, fault.Refused("the reason") }
	_, err := download(t, c, httpget.Request{Explain: explain})
	tk.Is(t, err, artifact.ErrRefused, "the reason")
}

func TestABrokenDownloadGoesOnOnlyWithTheSameFile(t *testing.T) {
	const rest = "bytes 3-5/6"
	for name, c := range map[string]struct {
		second *http.Response
		want   string
		err    error
	}{
		"the rest":      {answer(206, "def", "ETag", `"1"`, "Content-Range", rest), "abcdef", nil},
		"all again":     {answer(200, "abcdef"), "abcdef", nil},
		"another ETag":  {answer(206, "def", "ETag", `"2"`, "Content-Range", rest), "", httpget.ErrChanged},
		"another start": {answer(200, "xbcdef"), "", httpget.ErrChanged},
		"another size":  {answer(200, "abcdefg"), "", httpget.ErrChanged},
		"deleted":       {answer(404, ""), "", httpget.ErrChanged},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, n := answering(brokenOff("ETag", `"1"`), c.second)
			got, err := download(t, client, httpget.Request{})
			tk.Equal(t, "the error", err, c.err)
			tk.Equal(t, "the body", got, c.want)
			tk.Equal(t, "the range", n.requests[1].Header.Get("Range"), "bytes=3-")
		})
	}
}

func TestResumeStartsAgainUnlessItGetsWhatItAskedFor(t *testing.T) {
	for name, c := range map[string]struct {
		first  *http.Response
		offset int64
	}{
		"the rest":     {answer(206, "def", "ETag", `"1"`, "Content-Range", "bytes 3-5/6"), 3},
		"another part": {answer(206, "ef", "ETag", `"1"`, "Content-Range", "bytes 4-5/6"), 0},
		"another ETag": {answer(206, "def", "ETag", `"2"`, "Content-Range", "bytes 3-5/6"), 0},
		"too short":    {answer(416, ""), 0},
	} {
		client, _ := answering(c.first, answer(200, "abcdef"))
		body := tk.Must(client.Resume(t.Context(), httpget.Request{URL: fileURL}, 3, `"1"`))
		tk.Equal(t, name+": the offset", body.Offset, c.offset)
		tk.Equal(t, name+": the body", string(tk.Must(io.ReadAll(body))), "abcdef"[c.offset:])
	}
}

func TestAPartThatWasNotAskedForIsAnOutage(t *testing.T) {
	c, _ := answering(answer(206, "def", "Content-Range", "bytes 3-5/6"))
	_, err := download(t, c, httpget.Request{})
	tk.Is(t, err, artifact.ErrUnavailable, "not asked for")
}

func TestATokenStaysWithItsHost(t *testing.T) {
	c, n := answering(
		answer(302, "", "Location", "/moved"),
		answer(302, "", "Location", "https://cdn.test/file"),
		answer(200, "text"),
	)
	_, err := download(t, c, httpget.Request{Token: "secret", RedirectHosts: []string{"cdn.test"}})
	tk.OK(t, err)
	for i, want := range []string{"Bearer secret", "Bearer secret", ""} {
		tk.Equal(t, n.requests[i].URL.String(), n.requests[i].Header.Get("Authorization"), want)
	}
}

func TestRedirectsThatAreNotFollowed(t *testing.T) {
	for location, want := range map[string]string{
		"https://other.test/file": "add it to redirect-host",
		"http://origin.test/file": "from https to http",
		"https://%zz":             "not a URL",
		"/file":                   "in a loop",
	} {
		c, _ := answering(slices.Repeat([]*http.Response{answer(302, "", "Location", location)}, 10)...)
		_, err := download(t, c, httpget.Request{RedirectHosts: []string{"*.cdn.test"}})
		tk.Is(t, err, artifact.ErrUnavailable, want)
	}
}

func TestAnAnswerOverTheLimitIsRefused(t *testing.T) {
	c, _ := answering(answer(200, strings.Repeat("x", 101)))
	_, err := download(t, c, httpget.Request{})
	tk.Is(t, err, artifact.ErrRefused, "limit of 100 bytes")
}

func TestAnErrorShowsNoSecretOfItsURL(t *testing.T) {
	c, _ := answering(answer(404, ""))
	_, err := download(t, c, httpget.Request{URL: "https://user:secret@origin.test/file?key=secret"})
	tk.Equal(t, "the error", fmt.Sprint(err), fileURL+" answered 404 Not Found")
}

func TestASilentServerIsGivenUp(t *testing.T) {
	silent := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	server := httptest.NewServer(http.HandlerFunc(silent))
	defer server.Close()
	c := &httpget.Client{Transport: server.Client().Transport, Stall: 10 * time.Millisecond}
	_, err := download(t, c, httpget.Request{URL: server.URL, Once: true})
	tk.Is(t, err, artifact.ErrUnavailable, "stalled")
}
