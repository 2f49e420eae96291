package mirror

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// useless is a credential that grants nothing, with the refusal that it earns where one is needed.
type useless struct {
	name, token string
	status      int
	reason      string
}

// withUselessCredentials starts a mirror that holds a private asset, which it returns.
func withUselessCredentials(t *testing.T, settings ...string) (*rig, item, []useless) {
	up, down := newIssuer(t), newIssuer(t)
	down.server.Close()
	file := fmt.Sprintf("oidc:\n- %s\n- %s", up.rule("ref: refs/heads/main"), down.rule("ref: refs/heads/main"))
	r := start(t, nil, append(settings, "file", file, "hosted", "acme/own")...)
	private := r.private("acme/private/v1.0.0/pulumi-a.gz")

	reader := wire.Caller{Name: "ci", Scope: wire.Read}
	revoked := r.token(reader, time.Time{})
	r.decide(wire.Event{Kind: wire.Token, Subject: revoked.ID, Lifted: true})
	main := map[string]string{"ref": "refs/heads/main"}
	return r, private, []useless{
		{
			"an ID token that no rule accepts", up.sign(map[string]string{"ref": "refs/pull/1/merge"}), 403,
			"no oidc rule",
		},
		{"an ID token for another audience", up.sign(map[string]string{"aud": "other"}), 403, "audience other"},
		{"an expired ID token", up.signUntil(time.Now().Add(-time.Hour), main), 401, "expired"},
		{"an ID token whose issuer is down", down.sign(main), 503, "cannot get the keys"},
		{"an unknown token", "pmt_unknown_token", 401, "unknown or revoked"},
		{"a revoked token", revoked.Token, 401, "unknown or revoked"},
		{"an expired token", r.token(reader, time.Now().Add(-time.Second)).Token, 401, "expired"},
	}
}

// private has the mirror fetch an asset of acme/private, for which it needs its GitHub token.
func (r *rig) private(name string) item {
	r.stop()
	r.config.Settings["allow"] = "plantonhq/*,acme/*"
	r.config.Settings["github-token"] = "hub-secret"
	r.open()
	i := r.publish(name, tk.Data(9, 1000))
	r.hub.MakePrivate(i.Source(), "hub-secret")
	r.want(200, i.resolve(), bearer(adminToken)...)
	return i
}

func (r *rig) refuses(got result, c useless) {
	r.Helper()
	tk.Equal(r, "status with "+c.name, got.status, c.status)
	tk.Contains(r, string(got.body), c.reason)
}

func TestAUselessCredentialIsServedAsAnonymous(t *testing.T) {
	tk.Slow(t, "it waits out the retries of an issuer that is down")
	r, _, credentials := withUselessCredentials(t)
	i := r.held("v1/a", tk.Data(1, 100))
	for _, c := range credentials {
		for _, path := range []string{i.download(), i.resolve(), i.byDigest(), "/v1/whoami", "/"} {
			tk.Equal(t, path+" with "+c.name, r.do("GET", path, nil, bearer(c.token)...).status, 200)
		}
	}
}

func TestARefusalSaysWhyTheCredentialWasUseless(t *testing.T) {
	tk.Slow(t, "it waits out the retries of an issuer that is down")
	r, private, credentials := withUselessCredentials(t)
	for _, c := range credentials {
		for _, path := range []string{private.download(), private.byDigest(), "/v1/admin/audit", "/login"} {
			r.refuses(r.do("GET", path, nil, bearer(c.token)...), c)
		}
		r.refuses(r.do("PUT", "/v1/records/acme/own/v1/a.txt", []byte("a"), bearer(c.token)...), c)
	}
}

func TestRequireTokenRefusesAUselessCredential(t *testing.T) {
	r, _, credentials := withUselessCredentials(t, "require-token", "true")
	i := r.publish("v1/a", tk.Data(1, 100))
	for _, c := range credentials {
		r.refuses(r.do("GET", i.download(), nil, bearer(c.token)...), c)
	}
}

func TestPlantonSaysOnceThatItsTokenWasIgnored(t *testing.T) {
	r := start(t, nil)
	r.publish("v1/a", tk.Data(1, 100))
	r.publish("v1/b", tk.Data(2, 100))
	expired := r.token(wire.Caller{Name: "ci", Scope: wire.Read}, time.Now().Add(-time.Second))
	var notices tk.Log
	c := tk.Must(client.New(client.Config{
		Settings: map[string]string{
			"home": t.TempDir(), "mirror": r.front.URL, "module-version": "v1", "token": expired.Token,
		},
		Notice: func(message string) { fmt.Fprintln(&notices, message) },
	}))
	for _, kind := range []string{"A", "B"} {
		_, err := c.Fetch(t.Context(), kind, "linux/amd64")
		tk.OK(t, err)
	}
	tk.Equal(t, "mentions in "+notices.String(), strings.Count(notices.String(), "the token expired"), 1)
}

// limited returns the header of a token for acme/own alone.
func (r *rig) limited(scope wire.Scope) []string {
	return bearer(r.token(wire.Caller{Name: "team", Scope: scope, Sources: []string{"acme/own"}}, time.Time{}).Token)
}

func TestALimitedTokenReadsWhatAnyoneMay(t *testing.T) {
	r := start(t, nil)
	i := r.held("plantonhq/other/v1.0.0/pulumi-a.gz", tk.Data(1, 100))
	as := r.limited(wire.Read)
	paths := []string{i.download(), i.resolve(), i.byDigest(), "/v1/records",
		"/v1/latest/plantonhq/other", "/v1/assets/plantonhq/other/v1.0.0",
		"/repos/plantonhq/other/releases/tags/v1.0.0"}
	for _, path := range paths {
		got := r.do("GET", path, nil, as...)
		tk.Equal(t, path, string(got.body), string(r.want(200, path).body))
	}
}

func TestALimitedTokenReadsNoOtherPrivateSource(t *testing.T) {
	r := start(t, nil)
	private := r.private("acme/private/v1.0.0/pulumi-a.gz")
	as := r.limited(wire.Read)
	for _, path := range []string{private.download(), private.resolve(), "/v1/latest/acme/private"} {
		tk.Contains(t, string(r.want(403, path, as...).body), "is limited to acme/own")
	}
	r.want(404, private.byDigest(), as...)
	lists := []string{"/v1/records", "/v1/assets/acme/private/v1.0.0", "/repos/acme/private/releases/tags/v1.0.0"}
	for _, path := range lists {
		if body := string(r.do("GET", path, nil, as...).body); strings.Contains(body, "a.gz") {
			t.Errorf("%s shows a private asset: %s", path, body)
		}
	}
}

func TestALimitedTokenPublishesToItsOwnSourcesOnly(t *testing.T) {
	r := start(t, nil, "hosted", "acme/own,acme/theirs")
	as := r.limited(wire.Publish)
	for src, want := range map[string]int{"acme/own": 200, "acme/theirs": 403} {
		got := r.do(http.MethodPut, "/v1/records/"+src+"/v1/a.txt", []byte("a"), as...)
		tk.Equal(t, "status of a publish to "+src, got.status, want)
	}
}
