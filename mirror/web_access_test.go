package mirror

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestSigningInAndOutInABrowser(t *testing.T) {
	r := start(t, nil, "require-token", "true")
	i := r.publish("v1.0.0/cronjob", tk.Data(1, 100))
	r.want(200, i.resolve(), bearer(adminToken)...)
	reader := r.token(wire.Caller{Name: "reader", Scope: wire.Read}, time.Time{})
	b := r.browser()

	tk.Lacks(t, b.open("/browse?q=cronjob"), "PLANTON_TOKEN", "{", "v1.0.0")
	tk.Equal(t, "the status", b.status, 401)
	b.inspect("sign-in")
	tk.Contains(t, b.submit("#token", "wrong"), "is not one of this mirror's")
	tk.Equal(t, "the status", b.status, 401)
	b.inspect("sign-in-wrong")
	tk.Contains(t, b.submit("#token", reader.Token), "token:reader", "v1.0.0")
	tk.Equal(t, "where it leads", b.location(), r.front.URL+"/browse?q=cronjob")
	tk.Equal(t, "what a script sees", evaluate[string](b, "document.cookie"), "")

	r.forget() // a restart
	tk.Contains(t, b.open("/v1/admin/audit"), "Not allowed", "token:reader has the read scope")
	tk.Equal(t, "the status", b.status, 403)
	b.inspect("not-allowed")
	tk.Contains(t, b.follow("Sign in as someone else"), "You are token:reader")
	b.inspect("change")
	tk.Contains(t, b.submit("#token", adminToken), `"POST /login"`) // the wrong token is in the log

	b.open("/")
	tk.Equal(t, "the account", strings.Fields(b.text(".account"))[0], "admin")
	tk.Contains(t, b.follow("Sign out"), "This mirror needs a token")
	tk.Lacks(t, b.open("/browse"), "plantonhq")

	tk.Contains(t, b.submit("#token", reader.Token), "plantonhq")
	r.decide(wire.Event{Kind: wire.Token, Subject: reader.ID, Lifted: true})
	tk.Contains(t, b.open("/browse"), "revoked")
	tk.Equal(t, "the status", b.status, 401)
}

func TestEveryErrorInABrowserIsAPage(t *testing.T) {
	r := start(t, nil)
	blocked := r.held("v1.0.0/cronjob", tk.Data(1, 100))
	r.decide(wire.Event{Kind: wire.Block, Subject: blocked.String(), Reason: "<b>it bites</b>"})
	b := r.browser()
	for _, c := range []struct {
		path   string
		status int
		says   string
	}{
		{"/no/such/route", 404, "Not found"},
		{"/logout", 405, "does not take this method"},
		{"/component?source=a/b&tag=v1&name=c", 404, "no such component"},
		{"/asset?name=%3Cimg+src=x%3E", 400, "<img src=x>"},
		{"/browse?q=golang.org/x/net@%3Cnew", 400, "a version or a bound"},
		{"/other/repo/releases/download/v1/a.txt", 403, "allow-list"},
		{blocked.download(), 403, "<b>it bites</b>"},
	} {
		tk.Contains(t, b.open(c.path), c.says)
		tk.Equal(t, "the status of "+c.path, b.status, c.status)
		tk.Contains(t, b.text(".actions"), "Overview")
	}
	b.inspect("error")
	tk.Contains(t, b.follow("Search for it"), "cronjob", "blocked")
}

func TestProgramsGetNoPages(t *testing.T) {
	r := start(t, nil, "require-token", "true")
	const java = "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2"
	for _, accept := range []string{"", "*/*", "application/json", "application/json, text/html", java} {
		for path, status := range map[string]int{"/": 401, "/login": 401, "/v1/whoami": 401, "/nothing": 404} {
			got := r.want(status, path, "Accept", accept)
			tk.Contains(t, got.header.Get("Content-Type"), "application/json")
			if status == 401 {
				tk.Equal(t, "the challenge", got.header.Get("WWW-Authenticate"), `Basic realm="planton-mirror"`)
			}
		}
	}
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+adminToken))
	tk.Contains(t, string(r.want(200, "/", "Accept", "text/html", "Authorization", basic).body), "Health")
	tk.Contains(t, string(r.want(200, "/login", "Authorization", basic).body), "Health")
}

// postForm signs in as a browser would, and follows no redirect.
func (r *rig) postForm(path string, form url.Values, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	r.server.ServeHTTP(answer, request)
	return answer
}

func TestASessionOnlyReadsAndOnlyForThisSite(t *testing.T) {
	r := start(t, nil, "require-token", "true", "public-url", "https://tools.example/mirror/")
	form := url.Values{"token": {adminToken}}
	set := r.postForm("/login", form).Header().Get("Set-Cookie")
	tk.Contains(t, set, "HttpOnly", "Secure", "SameSite=Lax", "Path=/mirror;")
	tk.Lacks(t, set, adminToken)
	cookie, _, _ := strings.Cut(set, ";")

	r.want(200, "/v1/whoami", "Cookie", cookie)
	r.want(200, "/browse", "Cookie", cookie, "Sec-Fetch-Site", "cross-site")
	r.want(401, r.publish("v1/a", tk.Data(1, 100)).download(), "Cookie", cookie, "Sec-Fetch-Site", "cross-site")
	tk.Equal(t, "a job", r.do("POST", "/v1/admin/gc", nil, "Cookie", cookie).status, 401)
	for _, path := range []string{"/login", "/logout"} {
		tk.Equal(t, path+" from another site", r.postForm(path, form, "Origin", "https://other.example").Code, 403)
		tk.Equal(t, path+" through the proxy", r.postForm(path, form, "Origin", "https://tools.example").Code, 303)
	}
}

func TestASessionWorksOnAnotherReplica(t *testing.T) {
	settings := append(onS3(t), "require-token", "true")
	one, other := start(t, nil, settings...), start(t, nil, settings...)
	token := one.token(wire.Caller{Name: "reader", Scope: wire.Read}, time.Time{}).Token
	cookie, _, _ := strings.Cut(one.postForm("/login", url.Values{"token": {token}}).Header().Get("Set-Cookie"), ";")
	tk.Contains(t, string(other.want(200, "/v1/whoami", "Cookie", cookie).body), "token:reader")
}

func TestSigningInLeadsNowhereElse(t *testing.T) {
	r := start(t, nil, "public-url", "https://tools.example/mirror")
	for next, want := range map[string]string{
		"/browse?q=a%2Fb":        "/mirror/browse?q=a%2Fb",
		"":                       "/mirror/",
		"https://other.example/": "/mirror/",
		"//other.example":        "/mirror/",
		"///other.example":       "/mirror/",
		`/\other.example`:        "/mirror/",
		"/\t/other.example":      "/mirror/",
		"/%2e%2e/other":          "/mirror/",
		"browse":                 "/mirror/",
	} {
		answer := r.postForm("/login", url.Values{"token": {adminToken}, "next": {next}})
		tk.Equal(t, "after "+next, answer.Header().Get("Location"), want)
	}
}

func TestThePagesWorkBelowAPath(t *testing.T) {
	routes := http.NewServeMux()
	proxy := httptest.NewServer(routes)
	defer proxy.Close()
	r := start(t, nil, "public-url", proxy.URL+"/tools/mirror", "require-token", "true")
	forward := &httputil.ReverseProxy{Transport: plainClient.Transport, Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(tk.Must(url.Parse(r.front.URL)))
	}}
	routes.Handle("/tools/mirror/", http.StripPrefix("/tools/mirror", forward))
	routes.HandleFunc("/", func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("the browser asked for %s, which is not below the mirror's path", request.URL)
	})
	r.want(200, r.publish("v1.0.0/cronjob", tk.Data(1, 100)).resolve(), bearer(adminToken)...)
	b := r.browser()
	b.base = proxy.URL + "/tools/mirror"
	b.signIn(adminToken)

	for _, label := range []string{"Overview", "v1.0.0", "cronjob", "linux/amd64", "Browse", "plantonhq/", "Connect"} {
		b.follow(label)
		tk.Equal(t, "the status after "+label, b.status, 200)
		tk.Equal(t, "the style", evaluate[string](b, "getComputedStyle(document.body).margin"), "0px")
		for _, link := range evaluate[[]string](b, `[...document.links].map(a => a.href)`) {
			tk.Contains(t, link, b.base+"/")
		}
	}
	tk.Contains(t, b.text(".command"), b.base, "Copy")
	tk.Contains(t, b.search("cronjob"), "v1.0.0")
	b.open("/no/such/route")
	b.follow("Sign out")
	tk.Equal(t, "where it leads", b.location(), b.base+"/")

	// A visitor who comes round the proxy follows the same links.
	r.want(200, "/tools/mirror/static/style.css")
	r.want(200, "/tools/mirror", bearer(adminToken)...)
	r.want(404, "/tools/mirror/tools/mirror/")
	r.want(404, "/tools/mirrors")
}

func TestAnIDTokenBeginsASession(t *testing.T) {
	issuer := newIssuer(t)
	config := fmt.Sprintf("oidc: [{issuer: %q, audience: planton-mirror, claims: {sub: job}}]", issuer.server.URL)
	r := start(t, nil, "require-token", "true", "file", config)
	answer := r.postForm("/login", url.Values{"token": {issuer.sign(nil)}})
	cookie, _, _ := strings.Cut(answer.Header().Get("Set-Cookie"), ";")
	tk.Contains(t, string(r.want(200, "/v1/whoami", "Cookie", cookie).body), "job")
	expired := issuer.signUntil(time.Now().Add(-time.Hour), nil)
	r.want(401, "/v1/whoami", "Cookie", "planton_mirror_session=~"+expired)
}

// browserAccept is what a browser asks for when it navigates.
const browserAccept = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"

func TestAWrongTokenInTheFormIsAuditedOnce(t *testing.T) {
	r := start(t, nil)
	tk.Equal(t, "the status", r.postForm("/login", url.Values{"token": {"wrong"}}).Code, 401)
	refusals := 0
	for _, e := range tk.Must(remote.Get[[]wire.Entry](t.Context(), r.remote(), "/v1/admin/audit?action=refused")) {
		refusals += max(1, e.Count)
	}
	tk.Equal(t, "refusals", refusals, 1)
}

func TestAnErrorBeyondATokensSourcesLeavesItSignedIn(t *testing.T) {
	r := start(t, nil)
	token := r.token(wire.Caller{Name: "reader", Scope: wire.Read, Sources: []string{"acme/*"}}, time.Time{}).Token
	cookie, _, _ := strings.Cut(r.postForm("/login", url.Values{"token": {token}}).Header().Get("Set-Cookie"), ";")
	page := r.want(404, "/v1/latest/plantonhq/nothing", "Cookie", cookie, "Accept", browserAccept)
	tk.Contains(t, string(page.body), "token:reader", "Sign out")
}

func TestABlockDoesNotNameAPrivateSourcesLatest(t *testing.T) {
	r := start(t, nil, "github-token", "ghp_secret", "allow", "acme/*")
	r.hub.MakePrivate("acme/private", "ghp_secret")
	r.publish("acme/private/v1.2.3/pulumi-a.gz", tk.Data(1, 100))
	r.decide(wire.Event{Kind: wire.Block, Subject: "acme/private/v1.2.3", Reason: "it bites"})
	tk.Lacks(t, string(r.want(401, "/v1/latest/acme/private").body), "v1.2.3", "it bites")
	tk.Contains(t, string(r.want(403, "/v1/latest/acme/private", bearer(adminToken)...).body), "v1.2.3", "it bites")
}
