package kubecred

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const (
	accountEmail  = "deploy@shop.iam.gserviceaccount.com"
	cloudPlatform = "https://www.googleapis.com/auth/cloud-platform"
)

var (
	gkeEnv = env{providerVar: "gcp_gke"}

	// accountKey is the one key that the stand-in knows.
	accountKey = sync.OnceValue(newRSAKey)
)

func newRSAKey() *rsa.PrivateKey { return tk.Must(rsa.GenerateKey(rand.Reader, 2048)) }

// keyFile is a service account's key as Google hands it out.
type keyFile struct {
	Type       string `json:"type"`
	Email      string `json:"client_email"`
	PrivateKey string `json:"private_key"`
	TokenURL   string `json:"token_uri"`
}

func newKeyFile(key *rsa.PrivateKey, server string) keyFile {
	block := &pem.Block{Type: "PRIVATE KEY", Bytes: tk.Must(x509.MarshalPKCS8PrivateKey(key))}
	return keyFile{
		Type:       "service_account",
		Email:      accountEmail,
		PrivateKey: string(pem.EncodeToMemory(block)),
		TokenURL:   server + "/token",
	}
}

func (k keyFile) String() string { return string(tk.Must(json.Marshal(k))) }

// googleTokens stands in for Google's token endpoint.
func googleTokens(w http.ResponseWriter, r *http.Request) {
	switch r.PostFormValue("grant_type") {
	case "urn:ietf:params:oauth:grant-type:jwt-bearer":
		if err := checkAssertion(r.PostFormValue("assertion"), "http://"+r.Host+"/token"); err != nil {
			deny(http.StatusBadRequest, "invalid_grant", err.Error())(w, r)
			return
		}
		grant("for-the-account")(w, r)
	case "refresh_token":
		if r.PostFormValue("refresh_token") != secret {
			deny(http.StatusBadRequest, "invalid_grant", "Token has been expired or revoked.")(w, r)
			return
		}
		grant("for-the-person")(w, r)
	default:
		deny(http.StatusBadRequest, "unsupported_grant_type", r.PostFormValue("grant_type"))(w, r)
	}
}

func checkAssertion(assertion, audience string) error {
	parsed, err := jwt.ParseSigned(assertion, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		return err
	}
	var claims struct {
		jwt.Claims
		Scope string `json:"scope"`
	}
	if err := parsed.Claims(&accountKey().PublicKey, &claims); err != nil {
		return fmt.Errorf("Invalid JWT Signature: %w", err)
	}
	if claims.Scope != cloudPlatform {
		return fmt.Errorf("the scope: got %q, want %q", claims.Scope, cloudPlatform)
	}
	return claims.Validate(jwt.Expected{Issuer: accountEmail, AnyAudience: jwt.Audience{audience}})
}

// googleMetadata stands in for the metadata server of a machine with a service account.
func googleMetadata(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Metadata-Flavor") != "Google":
		http.Error(w, "no Metadata-Flavor", http.StatusForbidden)
	case r.URL.Path != "/computeMetadata/v1/instance/service-accounts/default/token":
		http.NotFound(w, r)
	case r.FormValue("scopes") != cloudPlatform:
		http.Error(w, "wrong scopes: "+r.FormValue("scopes"), http.StatusBadRequest)
	default:
		grant("for-the-machine")(w, r)
	}
}

func metadataEnv(t *testing.T, handler http.HandlerFunc) env {
	return env{"GCE_METADATA_HOST": strings.TrimPrefix(serve(t, handler), "http://")}
}

// loginEnv is the home of a person who has signed in with gcloud.
func loginEnv(t *testing.T, server, refreshToken string) env {
	home := t.TempDir()
	config := filepath.Join(home, ".config")
	login := fmt.Sprintf(`{"type":"authorized_user","refresh_token":%q,"token_uri":%q}`, refreshToken, server)
	tk.WriteFile(t, filepath.Join(config, "gcloud", "application_default_credentials.json"), login)
	return env{"HOME": home, "APPDATA": config}
}

// executableEnv configures a federated identity that a program prints.
func executableEnv(t *testing.T, server, output string) env {
	helper := program(t, "helper", "echo '"+output+"'")
	account := fmt.Sprintf(`{"type":"external_account","audience":"pool","token_url":%q,
		"subject_token_type":"urn:ietf:params:oauth:token-type:jwt",
		"credential_source":{"executable":{"command":%q}}}`, server, helper)
	return env{gkeKeyFileVar: file(t, account), "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES": "1"}
}

func TestGKECredentials(t *testing.T) {
	google := serve(t, googleTokens)
	key := newKeyFile(accountKey(), google).String()
	tests := []struct {
		name     string
		env      env
		want     string
		lifetime time.Duration
	}{
		{"a key", env{gkeKeyVar: key}, "for-the-account", time.Hour},
		{"a key before a token", env{gkeKeyVar: key, gkeTokenVar: "given"}, "for-the-account", time.Hour},
		{"a token", env{gkeTokenVar: "given"}, "given", 10 * time.Minute},
		{"a token before a file", env{gkeTokenVar: "given", gkeKeyFileVar: file(t, key)}, "given", 10 * time.Minute},
		{"a key's file", env{gkeKeyFileVar: file(t, key)}, "for-the-account", time.Hour},
		{"a gcloud login", loginEnv(t, google, secret), "for-the-person", time.Hour},
		{"a machine's account", metadataEnv(t, googleMetadata), "for-the-machine", time.Hour},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, gkeEnv.with(test.env))
			tk.Equal(t, "the token", wantToken(t, Plugin{}, test.lifetime), test.want)
		})
	}
}

func TestGKEFailures(t *testing.T) {
	google := serve(t, googleTokens)
	good := newKeyFile(accountKey(), google)
	wrongType := good
	wrongType.Type = "authorized_user"
	damaged := good
	damaged.PrivateKey = secret
	unknown := newKeyFile(newRSAKey(), google)
	unreachable := newKeyFile(accountKey(), "http://"+tk.FreeAddress())
	askedOf := func(handler http.HandlerFunc) env {
		return env{gkeKeyVar: newKeyFile(accountKey(), serve(t, handler)).String()}
	}
	tests := []struct {
		name string
		env  env
		kind error
		want string
	}{
		{"a truncated key", env{gkeKeyVar: good.String()[:500]}, fault.ErrInvalid, "it is not JSON"},
		{"another type of key", env{gkeKeyVar: wrongType.String()}, fault.ErrInvalid, "service_account"},
		{"a damaged private key", env{gkeKeyVar: damaged.String()}, fault.ErrInvalid, "should be a PEM"},
		{"an unknown key", env{gkeKeyVar: unknown.String()}, artifact.ErrRefused, "Invalid JWT Signature"},
		{"no endpoint", env{gkeKeyVar: unreachable.String()}, artifact.ErrUnavailable, "Check the network"},
		{"an outage", askedOf(answer(http.StatusServiceUnavailable, "")), artifact.ErrUnavailable, "503"},
		{"a rate limit", askedOf(answer(http.StatusTooManyRequests, "")), artifact.ErrUnavailable, "429"},
		{"an empty answer", askedOf(answer(http.StatusOK, "{}")), artifact.ErrUnavailable, "without a token"},
		{"a repeated key", askedOf(repeatRequest), artifact.ErrRefused, "assertion=[redacted]"},
		{"a revoked login", loginEnv(t, google, "old"), artifact.ErrRefused, "application-default login"},
		{"a repeated login", loginEnv(t, serve(t, repeatRequest), secret), artifact.ErrRefused, "token=[redacted]"},
		{"a key for a path", env{gkeKeyFileVar: good.String()}, artifact.ErrRefused, "open [redacted]"},
		{"a garbled program", executableEnv(t, google, secret), fault.ErrInvalid, "unable to parse"},
		{"a machine without an account", nil, artifact.ErrRefused, "found no credentials for Google"},
		{"a refusing machine", metadataEnv(t, answer(http.StatusForbidden, "")), artifact.ErrRefused, "403"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, gkeEnv.with(test.env))
			wantError(t, Plugin{}, test.kind, test.want)
		})
	}
}
