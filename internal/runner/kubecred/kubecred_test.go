package kubecred

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// secret is every secret in these tests. It changes when it is escaped, apart from secretPart.
const (
	secretPart = "hunter2"
	secret     = "top/" + secretPart + "+secret"
)

// env is a set of variables. An empty value leaves its variable unset.
type env map[string]string

func (e env) with(more env) env {
	all := maps.Clone(e)
	maps.Copy(all, more)
	return all
}

// setEnv replaces the whole environment. Each chain is cut off from the
// developer's own credentials, and from every address but loopback.
func setEnv(t *testing.T, vars env) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if name == "" || strings.EqualFold(name, "SystemRoot") { // Windows needs these
			continue
		}
		t.Setenv(name, "") // to have it restored
		tk.OK(t, os.Unsetenv(name))
	}
	home := t.TempDir()
	nothing := serve(t, http.NotFound)
	isolated := env{
		"HOME":                        home,
		"APPDATA":                     home,
		"AWS_CONFIG_FILE":             filepath.Join(home, "config"),
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(home, "credentials"),
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_ENDPOINT_URL_STS":        nothing, // the chain does not read AWS_ENDPOINT_URL
		"AWS_MAX_ATTEMPTS":            "1",
		"GCE_METADATA_HOST":           strings.TrimPrefix(nothing, "http://"),
		"AZURE_TOKEN_CREDENTIALS":     "EnvironmentCredential",
	}
	for name, value := range isolated.with(vars) {
		if value != "" {
			t.Setenv(name, value)
		}
	}
}

// serve returns the URL of a server that lasts as long as the test.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After-Ms", "1") // keeps Azure's retries quick
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// grant answers with an OAuth token that lasts an hour.
func grant(token string) http.HandlerFunc {
	return answer(http.StatusOK, fmt.Sprintf(`{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, token))
}

// deny answers with an OAuth error.
func deny(status int, code, description string) http.HandlerFunc {
	return answer(status, fmt.Sprintf(`{"error":%q,"error_description":%q}`, code, description))
}

// repeatRequest is a careless proxy, whose error page holds all that it was sent.
func repeatRequest(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // an empty page fails the test
	answer(http.StatusForbidden, "blocked: "+r.PostForm.Encode())(w, r)
}

func file(t *testing.T, content string) string {
	return tk.WriteFile(t, filepath.Join(t.TempDir(), "file"), content)
}

// program writes a shell script, alone in its folder, and returns its path.
func program(t *testing.T, name, script string) string {
	tk.Slow(t, "its stand-in is a shell script")
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	return tk.WriteFile(t, filepath.Join(t.TempDir(), name), "#!/bin/sh\n"+script+"\n")
}

// wantToken returns the token that the plugin gets, and checks how long it is said to last.
func wantToken(t *testing.T, plugin Plugin, lifetime time.Duration) string {
	t.Helper()
	earliest := time.Now().Add(lifetime - 2*time.Second)
	credential, err := plugin.Credential(t.Context())
	tk.OK(t, err)
	latest := time.Now().Add(lifetime)
	expires, err := time.Parse(time.RFC3339, credential.Status.ExpirationTimestamp)
	tk.OK(t, err)
	if expires.Before(earliest) || expires.After(latest) {
		t.Errorf("the lifetime: got %v, want %v", time.Until(expires), lifetime)
	}
	return credential.Status.Token
}

// wantError checks the kind and the words of the plugin's error, and that it holds no secret.
func wantError(t *testing.T, plugin Plugin, kind error, words ...string) {
	t.Helper()
	_, err := plugin.Credential(t.Context())
	tk.Is(t, err, kind, words...)
	for _, leak := range []string{secretPart, "eyJ", "PRIVATE KEY"} {
		if strings.Contains(err.Error(), leak) {
			t.Errorf("got %q in the error, want no secret:\n%v", leak, err)
		}
	}
}

func TestDocument(t *testing.T) {
	setEnv(t, env{providerVar: "gcp_gke", gkeTokenVar: "given"})
	credential, err := Plugin{}.Credential(t.Context())
	tk.OK(t, err)
	expires := tk.Must(time.Parse(time.RFC3339, credential.Status.ExpirationTimestamp))
	want := `{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential",` +
		`"status":{"token":"given","expirationTimestamp":"` + expires.UTC().Format("2006-01-02T15:04:05Z") + `"}}`
	tk.Equal(t, "the document", string(tk.Must(json.Marshal(credential))), want)
}

func TestWrongProvider(t *testing.T) {
	tests := []struct{ name, provider, want string }{
		{"empty", "", "PLANTON_KUBE_CREDENTIAL_PROVIDER is not set"},
		{"unknown", "digital_ocean_doks", `PLANTON_KUBE_CREDENTIAL_PROVIDER is "digital_ocean_doks"`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, env{providerVar: test.provider})
			wantError(t, Plugin{}, fault.ErrInvalid, test.want, "aws_eks, gcp_gke or azure_aks")
		})
	}
}

// setSilentGoogle points the plugin at a server that never answers, by a request that takes no context.
func setSilentGoogle(t *testing.T) {
	silent := serve(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	setEnv(t, env{providerVar: "gcp_gke", gkeKeyVar: newKeyFile(accountKey(), silent).String()})
}

func TestTimeout(t *testing.T) {
	setSilentGoogle(t)
	plugin := Plugin{Timeout: 50 * time.Millisecond}
	wantError(t, plugin, artifact.ErrUnavailable, "no token for gcp_gke came within 50ms")
}

func TestInterrupt(t *testing.T) {
	setSilentGoogle(t)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	_, err := Plugin{}.Credential(ctx)
	tk.Is(t, err, context.Canceled)
}
