package mirror

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	jose "github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

func TestTokens(t *testing.T) {
	r := start(t, nil, "require-token", "true", "hosted", "acme/own")
	mine := r.publish("v1/a", tk.Data(1, 100_000))
	other := r.publish("plantonhq/other/v1/pulumi-a_linux_amd64.gz", tk.Edited(tk.Data(1, 100_000), 1))
	r.want(200, other.resolve(), bearer(adminToken)...)
	token := r.token(wire.Caller{Name: "ci", Scope: wire.Read, Sources: []string{source.Default}}, time.Time{})
	as := bearer(token.Token)
	r.want(401, mine.download())
	r.want(401, mine.download(), bearer(token.Token+"x")...)
	r.want(401, mine.download(),
		bearer(r.token(wire.Caller{Name: "old", Scope: wire.Read}, time.Now().Add(-time.Second)).Token)...)
	r.serves(mine.download(), mine.original, "Authorization",
		"Basic "+base64.StdEncoding.EncodeToString([]byte("x:"+token.Token)))
	r.want(403, "/v1/admin/audit", as...)

	r.want(403, other.download(), as...)
	r.want(404, other.byDigest(), as...)
	fromOther := mine.byDigest() + "/delta?patient=true&base=" + other.digest().String()
	r.want(200, fromOther, bearer(adminToken)...)
	r.want(204, fromOther, as...)
	tk.Lacks(t, string(r.want(200, "/v1/records?refused=true", as...).body), "plantonhq/other")

	const own = "/v1/records/acme/own/v1/pulumi-a.gz"
	publisher := bearer(r.token(wire.Caller{Name: "build", Scope: wire.Publish}, time.Time{}).Token)
	for _, c := range []struct {
		route  string
		data   []byte
		as     []string
		status int
	}{{own, mine.original, nil, 401}, {own, mine.original, as, 403}, {own, mine.original[:500], publisher, 502},
		{own, mine.original, publisher, 200},
		{own, mine.original, publisher, 200}, {own, other.original, publisher, 409},
		{"/v1/records/plantonhq/x/v1/a.gz", mine.original, publisher, 403}} {
		tk.Equal(t, "status of a publish", r.do("PUT", c.route, c.data, c.as...).status, c.status)
	}

	tk.Contains(t, string(r.want(200, "/v1/admin/audit?digest="+mine.digest().String(), bearer(adminToken)...).body),
		`"actor":"token:ci","action":"fetch"`)
	r.decide(wire.Event{Kind: wire.Token, Subject: token.ID, Lifted: true})
	r.want(401, mine.download(), as...)
	for _, event := range tk.Must(filepath.Glob(r.dir("store", "events", "*"))) {
		tk.Lacks(t, string(tk.Must(os.ReadFile(event)))+r.log.String(), token.Token)
	}
}

func TestOIDC(t *testing.T) {
	key, stranger := tk.Must(rsa.GenerateKey(rand.Reader, 2048)), tk.Must(rsa.GenerateKey(rand.Reader, 2048))
	sign := func(key *rsa.PrivateKey, issuer, subject, audience string, life time.Duration) string {
		signer := tk.Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil))
		return tk.Must(jwt.Signed(signer).Claims(jwt.Claims{Issuer: issuer, Subject: subject,
			Audience: jwt.Audience{audience}, Expiry: jwt.NewNumericDate(time.Now().Add(life))}).Serialize())
	}
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch self := "http://" + req.Host; req.URL.Path {
		case "/keys":
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}})
		case "/actions":
			fmt.Fprintf(w, `{"value":%q}`,
				sign(key, self, "repo:acme/infra:ref:refs/heads/main", req.FormValue("audience"), time.Hour))
		default:
			fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":"%[1]s/keys"}`, self)
		}
	}))
	defer issuer.Close()
	r := start(t, nil, "require-token", "true", "file",
		"oidc: [{issuer: '"+issuer.URL+"', audience: planton-mirror, claims: {sub: 'repo:acme/*'}}]")
	r.want(403, "/v1/whoami", bearer(sign(key, issuer.URL, "repo:evil/x", "planton-mirror", time.Hour))...)
	r.want(403, "/v1/whoami", bearer(sign(key, issuer.URL, "repo:acme/x", "other", time.Hour))...)
	r.want(401, "/v1/whoami", bearer(sign(key, issuer.URL, "repo:acme/x", "planton-mirror", -time.Hour))...)
	r.want(401, "/v1/whoami", bearer(sign(stranger, issuer.URL, "repo:acme/x", "planton-mirror", time.Hour))...)

	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_URL", issuer.URL+"/actions?api-version=2")
	i := r.publish("v1/a", tk.Data(1, 100))
	c := tk.Must(client.New(client.Config{Settings: map[string]string{"home": t.TempDir(), "mirror": r.front.URL,
		"module-version": "v1", "token": ""}}))
	tk.Equal(t, "a job's fetch", tk.Must(c.Fetch(t.Context(), "A", "linux/amd64")).Record.Content.Digest, i.digest())
}

func TestRulesAndLimits(t *testing.T) {
	r := start(t, nil, "rate-limit", "5", "file",
		"rules:\n- {name: ok, action: allow, tag: v2}\n- {name: no-linux, action: deny, asset: '*_linux_*'}")
	tk.Contains(t, string(r.want(403, r.publish("v1/a", tk.Data(1, 100)).download()).body), "no-linux")
	r.held("v2/a", tk.Data(1, 100))
	tk.Eventually(t, "the limit bites", func() bool { return r.do("GET", "/v1/whoami", nil).status == 429 })
	r.want(200, "/v1/whoami", bearer(adminToken)...)
}

func TestReplicasAgree(t *testing.T) {
	settings := append(onS3(t), "policy-refresh", "50ms")
	a, b := start(t, nil, settings...), start(t, nil, settings...)
	agree := func(i item) {
		for _, r := range []*rig{a, b} {
			tk.Eventually(t, "the replicas agree", func() bool {
				return bytes.Equal(r.do("GET", i.download(), nil).body, i.original)
			})
		}
	}
	// Each has its own origin, so that the two race with different bytes.
	first, second := a.publish("v1/a", tk.Data(1, 1000)), b.publish("v1/a", tk.Data(2, 1000))
	entered, proceed := make(chan struct{}), make(chan struct{})
	b.hub.Intercept(func(http.ResponseWriter, *http.Request, artifact.Name, []byte) bool {
		close(entered)
		<-proceed
		return false
	})
	raced := make(chan result)
	go func() { raced <- b.do("GET", second.download(), nil) }()
	<-entered
	a.serves(first.download(), first.original)
	close(proceed)
	tk.Equal(t, "the loser serves the winner's bytes", string((<-raced).body), string(first.original))
	b.want(404, second.byDigest())
	tk.Contains(t, b.metrics(), "planton_mirror_changed_assets_total 1")
	tk.Contains(t, string(a.want(200, "/v1/records?changed=true").body)+
		string(b.want(200, "/v1/records?changed=true").body), second.digest().String())

	a.decide(wire.Event{Kind: wire.Approve, Subject: first.String()})
	agree(second)
	b.decide(wire.Event{Kind: wire.Block, Subject: second.digest().String(), Reason: "it bites"})
	tk.Eventually(t, "the block arrives", func() bool { return a.do("GET", second.download(), nil).status == 403 })
	tk.Contains(t, string(a.want(403, second.byDigest()).body), "it bites")
	a.decide(wire.Event{Kind: wire.Block, Subject: second.digest().String(), Lifted: true})
	agree(second)
}

func TestStalePolicyFailsClosed(t *testing.T) {
	tk.Slow(t, "it waits until the policy is stale")
	r := start(t, nil, "policy-refresh", "20ms", "policy-max-stale", "2s")
	i := r.held("v1/a", tk.Data(1, 100))
	r.fault.Store(new(func(store.Call, func() error) error { return fault.Unavailable("away") }))
	tk.Eventually(t, "the mirror stops serving", func() bool { return r.do("GET", i.download(), nil).status == 503 })
	r.want(503, "/readyz")
	r.fault.Store(nil)
	tk.Eventually(t, "the mirror is ready again", func() bool { return r.do("GET", "/readyz", nil).status == 200 })
}
