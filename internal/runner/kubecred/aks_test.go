package kubecred

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const (
	tenantID  = "11111111-1111-1111-1111-111111111111"
	clientID  = "22222222-2222-2222-2222-222222222222"
	aksServer = "6dae42f8-4368-4678-94ff-3960e28e3630"
)

var (
	aksEnv       = env{providerVar: "azure_aks"}
	principalEnv = env{aksTenantVar: tenantID, aksClientVar: clientID, aksSecretVar: secret}
	ambientEnv   = env{"AZURE_TENANT_ID": tenantID, "AZURE_CLIENT_ID": clientID, "AZURE_CLIENT_SECRET": secret}
)

// withEntra returns a plugin whose every connection, whatever host it is meant
// for, goes to a stand-in on loopback. tokens is the stand-in's token endpoint.
func withEntra(t *testing.T, tokens http.HandlerFunc) Plugin {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{tenant}/v2.0/.well-known/openid-configuration", entraDiscovery)
	mux.HandleFunc("POST /"+tenantID+"/oauth2/v2.0/token", tokens)
	mux.HandleFunc("GET /msi/token", managedIdentity)
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)

	transport := server.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = "example.com" // the name in httptest's certificate
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return Plugin{azureTransport: transport}
}

func entraDiscovery(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("tenant") != tenantID {
		deny(http.StatusBadRequest, "invalid_tenant", "AADSTS90002: Tenant not found.")(w, r)
		return
	}
	document := fmt.Sprintf(`{"issuer":"%[1]s/v2.0","token_endpoint":"%[1]s/oauth2/v2.0/token",
		"authorization_endpoint":"%[1]s/oauth2/v2.0/authorize"}`, "https://"+r.Host+"/"+tenantID)
	answer(http.StatusOK, document)(w, r)
}

// entraTokens knows one application. Its token names the host that was asked.
func entraTokens(w http.ResponseWriter, r *http.Request) {
	scopes := strings.Fields(r.PostFormValue("scope"))
	proven := r.PostFormValue("client_secret") == secret || r.PostFormValue("client_assertion") == "the-pod"
	switch {
	case r.PostFormValue("grant_type") != "client_credentials":
		deny(http.StatusBadRequest, "unsupported_grant_type", "AADSTS70003: Unsupported grant type.")(w, r)
	case r.PostFormValue("client_id") != clientID:
		deny(http.StatusBadRequest, "unauthorized_client", "AADSTS700016: Application not found.")(w, r)
	case !proven:
		deny(http.StatusUnauthorized, "invalid_client", "AADSTS7000215: Invalid client secret provided.")(w, r)
	case !slices.Contains(scopes, aksServer+"/.default"):
		deny(http.StatusBadRequest, "invalid_scope", fmt.Sprintf("AADSTS70011: %v is not valid.", scopes))(w, r)
	default:
		grant("from "+r.Host)(w, r)
	}
}

// managedIdentity stands in for App Service's identity endpoint.
func managedIdentity(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("X-Identity-Header") != secret:
		http.Error(w, "wrong identity header", http.StatusUnauthorized)
	case r.FormValue("resource") != aksServer:
		http.Error(w, "wrong resource: "+r.FormValue("resource"), http.StatusBadRequest)
	default:
		grant("for-the-machine")(w, r)
	}
}

// loginCLIEnv has an az on PATH that runs script.
func loginCLIEnv(t *testing.T, script string) env {
	return env{"AZURE_TOKEN_CREDENTIALS": "AzureCLICredential", "PATH": filepath.Dir(program(t, "az", script))}
}

func TestAKSCredentials(t *testing.T) {
	const public = "from login.microsoftonline.com"
	china := principalEnv.with(env{"AZURE_AUTHORITY_HOST": "https://login.chinacloudapi.cn"})
	workload := env{
		"AZURE_TOKEN_CREDENTIALS":    "WorkloadIdentityCredential",
		"AZURE_CLIENT_ID":            clientID,
		"AZURE_FEDERATED_TOKEN_FILE": file(t, "the-pod"),
		aksTenantVar:                 tenantID,
	}
	managed := env{
		"AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
		"IDENTITY_ENDPOINT":       "https://127.0.0.1/msi/token",
		"IDENTITY_HEADER":         secret,
		"AZURE_CLIENT_ID":         rand.Text(), // the library keeps a known identity's token for the whole process
	}
	tests := []struct {
		name     string
		env      env
		want     string
		lifetime time.Duration
	}{
		{"a token", env{aksTokenVar: "given", aksTenantVar: tenantID}, "given", 10 * time.Minute},
		{"a service principal", principalEnv, public, time.Hour},
		{"a principal before the chain", principalEnv.with(env{"AZURE_CLIENT_SECRET": "other"}), public, time.Hour},
		{"a national cloud", china, "from login.chinacloudapi.cn", time.Hour},
		{"Azure's own variables", ambientEnv, public, time.Hour},
		{"a workload identity", workload, public, time.Hour},
		{"a managed identity", managed, "for-the-machine", time.Hour},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, aksEnv.with(test.env))
			tk.Equal(t, "the token", wantToken(t, withEntra(t, entraTokens), test.lifetime), test.want)
		})
	}
}

func TestAKSAsksTheCLIForTheTenant(t *testing.T) {
	az := loginCLIEnv(t, `echo "{\"accessToken\":\"$*\",\"expires_on\":4102444800}"`)
	setEnv(t, aksEnv.with(az).with(env{aksTenantVar: tenantID}))
	credential, err := withEntra(t, entraTokens).Credential(t.Context())
	tk.OK(t, err)
	tk.Contains(t, credential.Status.Token, "get-access-token", aksServer, "--tenant "+tenantID)
	tk.Equal(t, "the expiry", credential.Status.ExpirationTimestamp, "2100-01-01T00:00:00Z")
}

func TestAKSWrongPrincipal(t *testing.T) {
	tests := []struct {
		name string
		env  env
		kind error
		want string
	}{
		{"a token as well", env{aksTokenVar: secret}, fault.ErrInvalid, "are both set"},
		{"no tenant", env{aksTenantVar: ""}, fault.ErrInvalid, "PLANTON_AKS_TENANT_ID is not set"},
		{"no client", env{aksClientVar: ""}, fault.ErrInvalid, "PLANTON_AKS_CLIENT_ID is not set"},
		{"a malformed tenant", env{aksTenantVar: "a/b"}, fault.ErrInvalid, "Check PLANTON_AKS_TENANT_ID"},
		{"an unknown tenant", env{aksTenantVar: "other"}, artifact.ErrRefused, "AADSTS90002"},
		{"an unknown client", env{aksClientVar: "other"}, artifact.ErrRefused, "AADSTS700016"},
		{"a wrong secret", env{aksSecretVar: secret + "x"}, artifact.ErrRefused, "AADSTS7000215"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, aksEnv.with(principalEnv).with(test.env))
			wantError(t, withEntra(t, entraTokens), test.kind, test.want)
		})
	}
}

func TestAKSChainFailures(t *testing.T) {
	tests := []struct {
		name string
		env  env
		kind error
		want string
	}{
		{"no credentials", nil, artifact.ErrRefused, "found no credentials for Azure"},
		{"a wrong secret", ambientEnv.with(env{"AZURE_CLIENT_SECRET": secret + "x"}), artifact.ErrRefused, "7000215"},
		{"a signed-out CLI", loginCLIEnv(t, "echo Signed out >&2; exit 1"), artifact.ErrRefused, "Signed out"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, aksEnv.with(test.env))
			wantError(t, withEntra(t, entraTokens), test.kind, test.want, "az login")
		})
	}
}

func TestAKSBadAnswers(t *testing.T) {
	tests := []struct {
		name   string
		tokens http.HandlerFunc
		kind   error
		want   string
	}{
		{"an outage", answer(http.StatusServiceUnavailable, ""), artifact.ErrUnavailable, "503"},
		{"a truncated token", answer(http.StatusOK, `{"token":"`+secretPart), artifact.ErrUnavailable, "decode error"},
		{"a repeated request", repeatRequest, artifact.ErrRefused, "client_secret=[redacted]"},
		{"a repeated secret", answer(http.StatusForbidden, "not "+secret), artifact.ErrRefused, "not [redacted]"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, aksEnv.with(principalEnv))
			wantError(t, withEntra(t, test.tokens), test.kind, test.want)
		})
	}
}
