package origin_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// site answers for every host from a table of URLs, with no network.
type site struct {
	pages map[string]string
	// status, unless zero, is every answer.
	status int
	asked  []*http.Request
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	s.asked = append(s.asked, r)
	w := httptest.NewRecorder()
	page, ok := s.pages[r.URL.String()]
	switch {
	case s.status != 0:
		w.WriteHeader(s.status)
	case !ok:
		w.WriteHeader(http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Body.WriteString(page)
	}
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func (s *site) origin(places ...string) origin.Origin {
	origins := origin.New(origin.Options{
		HTTP:          &httpget.Client{Transport: s},
		GitHubURL:     "https://hub.invalid",
		DownloadsURLs: []string{"https://downloads.invalid"},
	})
	return origins.Of(source.Source{Name: "acme/tools", Origins: places})
}

const (
	onGitLab    = "gitlab://lab.invalid/7"
	gitLabAPI   = "https://lab.invalid/api/v4/projects/7/releases"
	gitHubAPI   = "https://hub.invalid/api/v3/repos/acme/tools/releases"
	byTemplate  = "https://files.invalid/{tag}/{asset}"
	twoReleases = `[{"tag_name":"v1.9.0"},{"tag_name":"v2.0.0-rc1"},{"tag_name":"v1.10.0"}]`
)

func read(t *testing.T, o origin.Origin, asset string) (string, error) {
	d, err := o.Open(t.Context(), origin.Want{Name: tk.Name("acme/tools/v1.0.0/" + asset)})
	if err != nil {
		return "", err
	}
	defer d.Close()
	data := tk.Must(io.ReadAll(d))
	_, err = d.Check(verify.Bytes(data).Digest, artifact.Digest{})
	return string(data), err
}

func TestEveryKindTellsAbsenceFromAnOutage(t *testing.T) {
	const asset = "docs~a.txt"
	for place, address := range map[string]string{
		source.GitHub:    "https://hub.invalid/acme/tools/releases/download/v1.0.0/" + asset,
		source.Downloads: "https://downloads.invalid/releases/v1.0.0/docs/a.txt",
		onGitLab:         gitLabAPI + "/v1.0.0/downloads/" + asset,
		byTemplate:       "https://files.invalid/v1.0.0/" + asset,
	} {
		t.Run(place, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { // so that the waits between tries take no time
				s := &site{pages: map[string]string{address: "bytes"}}
				got, err := read(t, s.origin(place), asset)
				tk.OK(t, err)
				tk.Equal(t, "the asset", got, "bytes")

				_, err = read(t, s.origin(place), "docs~other.txt")
				tk.Is(t, err, artifact.ErrAbsent)

				s.status = http.StatusBadGateway
				_, err = read(t, s.origin(place, source.Hosted), asset)
				tk.Is(t, err, artifact.ErrUnavailable)
			})
		})
	}
}

func TestAnOriginWithNoListIsNotAskedForOne(t *testing.T) {
	s := &site{}
	o := s.origin(source.Hosted, byTemplate)
	_, err := o.List(t.Context(), tk.Must(ident.ParseTag("v1.0.0")))
	tk.Is(t, err, artifact.ErrAbsent, "no list of the assets of v1.0.0")
	_, err = o.Latest(t.Context(), contract.Pulumi)
	tk.Is(t, err, artifact.ErrAbsent, "no list of releases")
	tk.Equal(t, "requests", len(s.asked), 0)
}

func TestReleasesComeFromTheFirstOriginThatListsThem(t *testing.T) {
	s := &site{pages: map[string]string{
		gitLabAPI + "?per_page=100&page=1": twoReleases,
		gitHubAPI + "?per_page=30&page=1":  `[{"tag_name":"v3.0.0"}]`,
	}}
	releases := func(places ...string) string {
		return fmt.Sprint(tk.Must(s.origin(places...).Releases(t.Context(), contract.Pulumi, 5)))
	}
	tk.Equal(t, "GitLab first", releases(byTemplate, onGitLab, source.GitHub), "[v1.10.0 v1.9.0]")
	tk.Equal(t, "GitHub first", releases(source.GitHub, onGitLab), "[v3.0.0]")
	tk.Equal(t, "a template alone", releases(byTemplate), "[v3.0.0]")
}

func TestAnEmptyListOfReleasesIsAbsent(t *testing.T) {
	s := &site{pages: map[string]string{
		gitLabAPI + "?per_page=100&page=1": "[]",
		gitHubAPI + "?per_page=30&page=1":  "[]",
	}}
	for _, place := range []string{onGitLab, source.GitHub, source.Downloads} {
		_, err := s.origin(place).Releases(t.Context(), contract.Pulumi, 1)
		tk.Is(t, err, artifact.ErrAbsent, "no full release")
	}
}

func TestALatestThatIsNoTagIsCorrupt(t *testing.T) {
	s := &site{pages: map[string]string{gitLabAPI + "/permalink/latest": `{"tag_name":"two words"}`}}
	_, err := s.origin(onGitLab).Latest(t.Context(), contract.Pulumi)
	tk.Is(t, err, artifact.ErrCorrupt, "is not a tag")
}

func TestOnlyWhatItsNameRulesOutIsImplausible(t *testing.T) {
	message := `{"message": "no"}`
	gz := func(s string) string { return string(fakehub.Gzip([]byte(s))) }
	for _, c := range []struct {
		asset, body string
		want        error
	}{
		{"pulumi-a_linux_amd64", message, artifact.ErrCorrupt},
		{"pulumi-a_linux_amd64.gz", gz(message), artifact.ErrCorrupt},
		{"plugin.tar.gz", gz(message), artifact.ErrCorrupt},
		{"pulumi-schema.json.gz", gz(message), nil},
		{"pulumi-schema.json.gz", gz(gz(message)), artifact.ErrCorrupt},
		{"other.gz", gz(gz(message)), nil},
	} {
		s := &site{pages: map[string]string{"https://files.invalid/v1.0.0/" + c.asset: c.body}}
		if _, got := read(t, s.origin(byTemplate), c.asset); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.asset, got, c.want)
		}
	}
}
