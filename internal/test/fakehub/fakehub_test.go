package fakehub

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const (
	downloadPath = "/acme/tools/releases/download/v1/a.txt"
	apiPath      = "/api/v3/repos/acme/tools"
)

var first = tk.Name("acme/tools/v1/a.txt")

// newHub returns a Hub that has the asset first.
func newHub(t *testing.T) *Hub {
	h := New()
	t.Cleanup(h.Close)
	h.Put(first, []byte("first"))
	return h
}

type answer struct {
	status int
	header http.Header
	body   string
	// from is the URL that answered, after redirects.
	from string
}

// get takes headers as name, value, name, value.
func get(t *testing.T, url string, headers ...string) answer {
	t.Helper()
	request := tk.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	tk.OK(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	tk.OK(t, err)
	return answer{response.StatusCode, response.Header, string(body), response.Request.URL.String()}
}

func getJSON[T any](t *testing.T, url string) (value T) {
	t.Helper()
	tk.OK(t, json.Unmarshal([]byte(get(t, url).body), &value))
	return value
}

func TestADownloadRedirectsToASignedURLOnAnotherPort(t *testing.T) {
	h := newHub(t)
	got := get(t, h.URL+downloadPath)
	tk.Equal(t, "the body", got.body, "first")
	tk.Contains(t, got.from, "?sig=")
	tk.Lacks(t, got.from, h.URL+"/")
	tk.Equal(t, "downloads", h.Downloads(first), 1)
	tk.Equal(t, "API calls", h.APICalls(), 0)
}

func TestADownloadCanBeResumed(t *testing.T) {
	got := get(t, newHub(t).URL+downloadPath, "Range", "bytes=2-")
	tk.Equal(t, "the status", got.status, http.StatusPartialContent)
	tk.Equal(t, "the body", got.body, "rst")
}

func TestAReplacedAssetHasNewBytesAndANewETag(t *testing.T) {
	h := newHub(t)
	before := get(t, h.URL+downloadPath).header.Get("ETag")
	h.Put(first, []byte("second"))
	after := get(t, h.URL+downloadPath)
	tk.Equal(t, "the body", after.body, "second")
	tk.Lacks(t, after.header.Get("ETag"), before)
	tk.Equal(t, "listed assets", len(getJSON[releaseJSON](t, h.URL+apiPath+"/releases/tags/v1").Assets), 1)
}

func TestADeletedAssetLeavesItsRelease(t *testing.T) {
	h := newHub(t)
	h.Delete(first)
	tk.Equal(t, "the download", get(t, h.URL+downloadPath).status, http.StatusNotFound)
	tk.Equal(t, "listed assets", len(getJSON[releaseJSON](t, h.URL+apiPath+"/releases/tags/v1").Assets), 0)
}

func TestWhatIsNotThereIsNotFound(t *testing.T) {
	h := newHub(t)
	for _, path := range []string{
		"/acme/tools/releases/download/v1/b.txt",
		"/acme/tools/releases/download/v2/a.txt",
		"/api/v3/repos/acme/other/releases",
		apiPath + "/releases/tags/v2",
		apiPath + "/releases/assets/0", // without the Accept header that asks for its bytes
	} {
		tk.Equal(t, path, get(t, h.URL+path).status, http.StatusNotFound)
	}
}

func TestTheAPIListsTheDigestThatItIsGiven(t *testing.T) {
	wrong := verify.Bytes([]byte("other")).Digest
	for digest, want := range map[artifact.Digest]string{wrong: `"` + wrong.String() + `"`, {}: "null"} {
		h := newHub(t)
		h.PutWithDigest(first, []byte("first"), digest)
		tk.Contains(t, get(t, h.URL+apiPath+"/releases/tags/v1").body, `"digest":`+want)
	}
}

func TestTheLatestReleaseIsTheLastCreated(t *testing.T) {
	h := newHub(t)
	h.Put(tk.Name("acme/tools/v0/a.txt"), nil)
	h.Put(tk.Name("acme/tools/v1/b.txt"), nil)
	tk.Equal(t, "the tag", getJSON[releaseJSON](t, h.URL+apiPath+"/releases/latest").Tag, "v0")
}

func TestAReleaseCanBeBackdated(t *testing.T) {
	h := newHub(t)
	then := time.Date(2020, time.March, 4, 0, 0, 0, 0, time.UTC)
	h.Backdate("acme/tools", "v1", then)
	tk.Equal(t, "published", getJSON[releaseJSON](t, h.URL+apiPath+"/releases/latest").Published, then)
}

func TestListsComeInPages(t *testing.T) {
	h := newHub(t)
	for i := range 104 {
		h.Put(tk.Name(fmt.Sprint("acme/tools/v1/", i)), nil)
	}
	const assets = apiPath + "/releases/0/assets"
	for query, want := range map[string]struct {
		count int
		next  string
	}{
		"":                     {30, "per_page=30&page=2"},
		"?per_page=1000":       {100, "per_page=100&page=2"},
		"?per_page=100&page=2": {5, ""},
		"?per_page=35&page=3":  {35, ""},
		"?page=9":              {0, ""},
	} {
		link := ""
		if want.next != "" {
			link = "<" + assets + "?" + want.next + `>; rel="next"`
		}
		tk.Equal(t, "assets in "+query, len(getJSON[[]assetJSON](t, h.URL+assets+query)), want.count)
		tk.Equal(t, "the link of "+query, get(t, h.URL+assets+query).header.Get("Link"), link)
	}
}

func TestEachAPICallUsesQuota(t *testing.T) {
	h := newHub(t)
	get(t, h.URL+apiPath)
	tk.Equal(t, "the quota", get(t, h.URL+apiPath).header.Get("X-Ratelimit-Remaining"), "4998")
	tk.Equal(t, "API calls", h.APICalls(), 2)
}

func TestAPrivateRepositoryIsSeenOnlyThroughTheAPIWithItsToken(t *testing.T) {
	h := newHub(t)
	tk.Contains(t, get(t, h.URL+apiPath).body, "public")
	h.MakePrivate("acme/tools", "secret")
	tk.Equal(t, "with no token", get(t, h.URL+apiPath).status, http.StatusNotFound)
	tk.Equal(t, "with another", get(t, h.URL+apiPath, "Authorization", "Bearer other").status, http.StatusNotFound)
	token := []string{"Authorization", "Bearer secret"}
	tk.Contains(t, get(t, h.URL+apiPath, token...).body, "private")
	tk.Equal(t, "the download URL", get(t, h.URL+downloadPath, token...).status, http.StatusNotFound)
	got := get(t, h.URL+apiPath+"/releases/assets/0", append(token, "Accept", "application/octet-stream")...)
	tk.Equal(t, "the asset", got.body, "first")
}

func TestATokenIsStrayAnywhereButTheAPI(t *testing.T) {
	for place, want := range map[string]bool{"the API": false, "the site": true, "the storage host": true} {
		h := newHub(t)
		urls := map[string]string{
			"the API":          h.URL + apiPath,
			"the site":         h.URL + "/acme/tools/releases/download/v1/absent",
			"the storage host": get(t, h.URL+downloadPath).from,
		}
		get(t, urls[place], "Authorization", "Bearer secret")
		tk.Equal(t, "a stray token at "+place, h.SawStrayToken(), want)
	}
}

func TestAnOldNameRedirects(t *testing.T) {
	h := newHub(t)
	h.Rename("acme/old", "acme/tools")
	tk.Equal(t, "the download", get(t, h.URL+strings.Replace(downloadPath, "tools", "old", 1)).body, "first")
	latest := get(t, h.URL+"/api/v3/repos/acme/old/releases/latest")
	tk.Contains(t, latest.from, "/api/v3/repositories/")
	tk.Contains(t, latest.body, `"tag_name":"v1"`)
}

func TestAnInterceptorMayAnswerOrPass(t *testing.T) {
	h := newHub(t)
	for answers, want := range map[bool]string{true: "not first", false: "first"} {
		h.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, data []byte) bool {
			if answers {
				fmt.Fprintf(w, "not %s", data)
			}
			return answers
		})
		tk.Equal(t, "the body", get(t, h.URL+downloadPath).body, want)
	}
}

func TestSlowlySendsEverything(t *testing.T) {
	h := newHub(t)
	data := tk.Data(1, 1001)
	h.Put(first, data)
	h.Intercept(Slowly(time.Millisecond))
	tk.Equal(t, "the body", verify.Bytes([]byte(get(t, h.URL+downloadPath).body)), verify.Bytes(data))
}
