package mirror

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestPagesFollowTheAccessRules(t *testing.T) {
	r := start(t, nil, "github-token", "t")
	r.hub.MakePrivate("plantonhq/hidden", "t")
	r.want(200, r.publish("plantonhq/hidden/v1/pulumi-a.gz", tk.Data(1, 100)).resolve(), bearer(adminToken)...)
	r.decide(wire.Event{Kind: wire.Block, Subject: "a/b/v1/c", Reason: "<script>alert(1)</script>"})
	for _, path := range []string{"/", "/browse", "/browse?q=a", "/v1/catalog-info.yaml"} {
		tk.Equal(t, path+" shows a private source", bytes.Contains(r.want(200, path).body, []byte("hidden")), false)
		tk.Contains(t, string(r.want(200, path, bearer(adminToken)...).body), "hidden")
	}
	page := r.want(200, "/", bearer(adminToken)...)
	tk.Contains(t, string(page.body)+page.header.Get("Content-Security-Policy"), "&lt;script&gt;", "default-src 'none'")
	r.want(404, "/component?source=plantonhq/hidden&tag=v1&name=a")
	tk.Equal(t, "a post from another site",
		r.do("POST", "/v1/admin/gc", nil, append(bearer(adminToken), "Sec-Fetch-Site", "cross-site")...).status, 403)
}

func TestTheBackstageFeedIsValid(t *testing.T) {
	r := start(t, nil)
	r.held("v1.0.0/a", tk.Data(1, 100))
	r.held("v1.0.1/a", tk.Data(2, 100))
	r.held("plantonhq/odd_.name/v1/pulumi-"+strings.Repeat("b", 90)+".gz", tk.Data(3, 100))
	documents := strings.Split(string(r.want(200, "/v1/catalog-info.yaml").body), "---\n")[1:]
	tk.Equal(t, "entities", len(documents), 2)
	for _, text := range documents {
		e := tk.Must(yamldoc.Read("feed", strings.NewReader(text)))
		tk.Equal(t, "the envelope", e.Get("apiVersion").Text+" "+e.Get("kind").Text, "backstage.io/v1alpha1 Component")
		for _, name := range []string{e.Get("metadata").Get("name").Text, e.Get("metadata").Get("namespace").Text} {
			if len(name) > 63 || !regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`).MatchString(name) {
				t.Errorf("got the name %q, want up to 63 characters of words joined by hyphens", name)
			}
		}
		tk.Contains(t, text, "type: ", "lifecycle: ", "owner: ")
	}
	tk.Contains(t, documents[1], "planton-mirror/version: v1.0.1")
}

func TestAnswersFitTheOpenAPIDocument(t *testing.T) {
	r := start(t, nil)
	i := r.held("v1.0.0/a", tk.Data(1, 100))
	r.decide(wire.Event{Kind: wire.Pin, Subject: i.String()})
	fill := strings.NewReplacer("{owner}/{repo}", i.Source(), "{tag}", i.Tag(), "{asset}", i.Asset(), "{digest}",
		i.digest().String())
	for route, item := range tk.Must(openapi3.NewLoader().LoadFromData(r.want(200,
		"/v1/openapi.yaml").body)).Paths.Map() {
		for method, operation := range item.Operations() {
			got := r.do(method, fill.Replace(route), nil, bearer(adminToken)...)
			described := cmp.Or(operation.Responses.Status(got.status), operation.Responses.Default()).Value
			if media := described.Content.Get(got.header.Get("Content-Type")); media == nil && len(got.body) > 0 {
				t.Errorf("%s %s: %d with an undescribed type", method, route, got.status)
			} else if got.header.Get("Content-Type") == "application/json" {
				var value any // the validator takes any JSON
				tk.OK(t, cmp.Or(json.Unmarshal(got.body, &value), media.Schema.Value.VisitJSON(value)))
			}
		}
	}
}
