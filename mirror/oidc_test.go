package mirror

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	jose "github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// issuer stands in for an OIDC provider.
type issuer struct {
	server *httptest.Server
	key    *ecdsa.PrivateKey
	// keysURL, if set, is where discovery says that the keys are.
	keysURL string
	// redirect, if set, is where a request for the keys is sent on to.
	redirect string
	// authorization is the header of the last request.
	authorization atomic.Value
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{key: tk.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	i.server = httptest.NewServer(i)
	t.Cleanup(i.server.Close)
	return i
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.authorization.Store(r.Header.Get("Authorization"))
	switch {
	case r.URL.Path == "/keys" && i.redirect != "":
		http.Redirect(w, r, i.redirect, http.StatusFound)
	case r.URL.Path == "/keys":
		fmt.Fprint(w, i.keySet())
	case i.keysURL != "":
		fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": %q}`, i.server.URL, i.keysURL)
	default:
		fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": "%[1]s/keys"}`, i.server.URL)
	}
}

func (i *issuer) keySet() string {
	return string(tk.Must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: i.key.Public()}}})))
}

// rule returns an entry of the oidc setting, with further fields.
func (i *issuer) rule(claims string, fields ...string) string {
	const format = "{issuer: '%s', audience: planton-mirror, claims: {%s}, %s}"
	return fmt.Sprintf(format, i.server.URL, claims, strings.Join(fields, ", "))
}

func (i *issuer) sign(claims map[string]string) string {
	return i.signUntil(time.Now().Add(time.Hour), claims)
}

func (i *issuer) signUntil(expiry time.Time, claims map[string]string) string {
	all := map[string]any{"iss": i.server.URL, "aud": "planton-mirror", "sub": "job", "exp": expiry.Unix()}
	for name, value := range claims {
		all[name] = value
	}
	signer := tk.Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, nil))
	return tk.Must(jwt.Signed(signer).Claims(all).Serialize())
}

func (r *rig) statusWith(token string) int {
	return r.do("GET", "/v1/whoami", nil, bearer(token)...).status
}

func TestTheDocumentedGitHubRules(t *testing.T) {
	const gitHubIssuer = "https://token.actions.githubusercontent.com"
	manual := string(tk.Must(os.ReadFile("../docs/security.md")))
	rules := regexp.MustCompile("oidc:\n  - issuer: " + gitHubIssuer + "[^`]*").FindString(manual)
	github := newIssuer(t)
	r := start(t, nil, "require-token", "true", "file", strings.ReplaceAll(rules, gitHubIssuer, github.server.URL))

	for _, repo := range []string{"repo:acme/app", "repo:acme@123/app@456"} {
		for _, c := range []struct {
			owner, subject, ref, event string
			want                       int
		}{
			{"123", "ref:refs/heads/main", "refs/heads/main", "push", 200},
			{"123", "environment:prod", "refs/heads/main", "push", 200},
			{"123", "pull_request", "refs/pull/7/merge", "pull_request", 200},
			{"123", "ref:refs/heads/topic", "refs/heads/topic", "push", 403},
			// Somebody else has taken the name acme.
			{"1234", "ref:refs/heads/main", "refs/heads/main", "push", 403},
			{"1234", "pull_request", "refs/pull/7/merge", "pull_request", 403},
		} {
			claims := map[string]string{
				"sub": repo + ":" + c.subject, "repository_owner_id": c.owner, "ref": c.ref, "event_name": c.event,
			}
			tk.Equal(t, fmt.Sprint("status for ", claims), r.statusWith(github.sign(claims)), c.want)
		}
	}
}

func TestKeysFileIsReloaded(t *testing.T) {
	i := newIssuer(t)
	i.server.Close()
	keys := tk.WriteFile(t, filepath.Join(t.TempDir(), "keys.json"), i.keySet())
	r := start(t, nil, "require-token", "true", "file", "oidc: ["+i.rule("sub: job", "keys-file: "+keys)+"]")
	old := i.sign(nil)
	tk.Equal(t, "the first key", r.statusWith(old), 200)

	i.key = newIssuer(t).key
	tk.WriteFile(t, keys, i.keySet())
	tk.Equal(t, "the key that was added", r.statusWith(i.sign(nil)), 200)
	tk.Equal(t, "the key that was removed", r.statusWith(old), 401)

	tk.WriteFile(t, keys, "{half")
	tk.Equal(t, "a known key, while the file is broken", r.statusWith(i.sign(nil)), 200)
	tk.Contains(t, string(r.want(503, "/v1/whoami", bearer(old)...).body), "keys.json is not a JSON Web Key Set")
}

func TestAnIssuersTokenGoesToItAlone(t *testing.T) {
	for name, sendOn := range map[string]func(*issuer, string){
		"by discovery":  func(i *issuer, url string) { i.keysURL = url },
		"by a redirect": func(i *issuer, url string) { i.redirect = url },
	} {
		t.Run(name, func(t *testing.T) {
			own, keyHost, other := newIssuer(t), newIssuer(t), newIssuer(t)
			keyHost.key = own.key
			sendOn(own, keyHost.server.URL+"/keys")
			token := tk.WriteFile(t, filepath.Join(t.TempDir(), "token"), "discovery-secret\n")
			file := fmt.Sprintf("oidc: [%s, %s]", own.rule("sub: job", "token-file: "+token), other.rule("sub: job"))
			r := start(t, nil, "require-token", "true", "file", file)

			tk.Equal(t, "status of its ID token", r.statusWith(own.sign(nil)), 200)
			tk.Equal(t, "status of another issuer's", r.statusWith(other.sign(nil)), 200)
			tk.Equal(t, "sent to the issuer", own.authorization.Load(), "Bearer discovery-secret")
			tk.Equal(t, "sent to the host of its keys", keyHost.authorization.Load(), "")
			tk.Equal(t, "sent to another issuer", other.authorization.Load(), "")
		})
	}
}

func TestAnIssuersTokenFileIsReloaded(t *testing.T) {
	i := newIssuer(t)
	token := tk.WriteFile(t, filepath.Join(t.TempDir(), "token"), "first")
	r := start(t, nil, "require-token", "true", "file", "oidc: ["+i.rule("sub: job", "token-file: "+token)+"]")
	tk.Equal(t, "status", r.statusWith(i.sign(nil)), 200)

	tk.WriteFile(t, token, "second")
	stranger := newIssuer(t)
	r.statusWith(stranger.sign(map[string]string{"iss": i.server.URL})) // an unknown key makes the mirror ask again
	tk.Equal(t, "sent to the issuer", i.authorization.Load(), "Bearer second")
}
