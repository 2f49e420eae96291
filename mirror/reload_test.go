package mirror

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

// reloadWith replaces the configuration file.
func (r *rig) reloadWith(text string) error {
	tk.WriteFile(r, r.config.File, text)
	return r.server.Reload()
}

func secretFile(t *testing.T, secret string) string {
	return tk.WriteFile(t, filepath.Join(t.TempDir(), "secret"), secret+"\n")
}

func TestReloadChangesWhoMayHaveWhat(t *testing.T) {
	r := start(t, nil, "file", "keep-last: 1")
	i := r.publish("acme/tools/v1/pulumi-a.gz", tk.Data(1, 100))
	r.want(403, i.download())

	tk.OK(t, r.reloadWith("allow: [acme/*]"))
	r.serves(i.download(), i.original)
	tk.OK(t, r.reloadWith("allow: [acme/*]\nrules: [{name: old, action: deny, tag: v1}]"))
	r.want(403, i.download())
	tk.OK(t, r.reloadWith("allow: [acme/*]\nrequire-token: true"))
	r.want(401, i.download())
}

func TestABadReloadChangesNothing(t *testing.T) {
	r := start(t, nil, "file", "require-token: true")
	for text, cause := range map[string]string{
		"require-tokn: false":        "unknown key",
		"trust-key: missing.pub":     "missing.pub is not a public key",
		"parent-token-file: missing": "parent-token-file: there is no such file",
		"oidc: [{issuer: 'https://a.example', audience: a, claims: {sub: a}, keys-file: missing}]": "Key Set",
	} {
		tk.Is(t, r.reloadWith(text), fault.ErrInvalid, cause)
		tk.Contains(t, r.log.String(), cause)
		r.want(401, "/v1/whoami")
	}
}

func TestReloadChangesTheRateLimitAndItsRefusalsAreAudited(t *testing.T) {
	r := start(t, nil, "file", "rate-limit: 1")
	tk.Eventually(t, "a request is throttled", func() bool { return r.statusWith("") == 429 })
	tk.OK(t, r.reloadWith("rate-limit: 0"))
	for range 10 {
		r.want(200, "/v1/whoami")
	}
	audit := r.want(200, "/v1/admin/audit?action=refused", bearer(adminToken)...)
	tk.Contains(t, string(audit.body), `"subject":"GET /v1/whoami"`, "throttled: more than 1 requests a second")
}

func TestReloadRotatesTheTokensOfOrigins(t *testing.T) {
	for _, config := range []string{
		"allow: [acme/*]\ngithub-token-file: %s",
		"sources: [{name: acme/private, token-file: %s}]",
		"sources: [{name: acme/private, credentials: [{host: github, file: %s}]}]",
	} {
		token := secretFile(t, "hub-first")
		r := start(t, nil, "file", fmt.Sprintf(config, token))
		first := r.publish("acme/private/v1/pulumi-a.gz", tk.Data(1, 100))
		second := r.publish("acme/private/v2/pulumi-a.gz", tk.Data(2, 100))
		r.hub.MakePrivate("acme/private", "hub-first")
		r.serves(first.download(), first.original, bearer(adminToken)...)

		r.hub.MakePrivate("acme/private", "hub-second")
		tk.WriteFile(t, token, "hub-second\n")
		tk.OK(t, r.server.Reload())
		r.serves(second.download(), second.original, bearer(adminToken)...)
		r.want(401, second.download())
		tk.Lacks(t, r.log.String(), "hub-second")
	}
}

func TestReloadRotatesTheParentsToken(t *testing.T) {
	parent := start(t, nil, "require-token", "true")
	i := parent.publish("v1/a", tk.Data(1, 100))
	token := secretFile(t, "pmt_revoked_token")
	child := start(t, nil, "parent", parent.front.URL, "parent-token-file", token)

	tk.WriteFile(t, token, adminToken)
	tk.OK(t, child.server.Reload())
	child.serves(i.download(), i.original, bearer(adminToken)...)
}

func TestReloadChangesIssuersAndKeepsTheirKeys(t *testing.T) {
	provider := newIssuer(t)
	token := provider.sign(map[string]string{"ref": "main"})
	r := start(t, nil, "require-token", "true", "file", "keep-last: 1")
	tk.Equal(t, "with no issuer", r.statusWith(token), 401)
	tk.OK(t, r.reloadWith("oidc: ["+provider.rule("ref: main")+"]"))
	tk.Equal(t, "with a rule", r.statusWith(token), 200)

	provider.server.Close()
	tk.OK(t, r.server.Reload())
	tk.Equal(t, "while the issuer is away", r.statusWith(token), 200)
	tk.OK(t, r.reloadWith("oidc: ["+provider.rule("ref: other")+"]"))
	tk.Equal(t, "with another rule", r.statusWith(token), 403)
}

func TestReloadAllowsAHost(t *testing.T) {
	web := fakecharts.New(t)
	web.Use(t)
	r := start(t, nil, "ca-file", web.CAFile, "file", "keep-last: 1")
	web.Put("https://other.test/release.yaml", []byte("kind: Moved\n"))
	web.Redirect(latestURL, "https://other.test/release.yaml")
	r.failsFor(requestFor(latestURL), artifact.ErrRefused, "allow-host")

	tk.OK(t, r.reloadWith("allow-host: [files.test, other.test]"))
	r.gives(requestFor(latestURL), []byte("kind: Moved\n"))
}

func TestReloadReadsTheClientAuthoritiesAgain(t *testing.T) {
	r := startTLS(t, "require-token", "true")
	other := certify(nil, "another authority", time.Hour)
	cert := certify(other, "runner", time.Hour, x509.ExtKeyUsageClientAuth)
	// Go offers a certificate only if the server names its authority.
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{*cert}}
	config.RootCAs.AddCert(r.authority.Leaf)
	ask := func() string {
		transport := &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, DisableKeepAlives: true}
		resp := tk.Must((&http.Client{Transport: transport}).Get("https://" + r.address + "/v1/whoami"))
		resp.Body.Close()
		return resp.Proto + " " + resp.Status
	}
	tk.Equal(t, "before", ask(), "HTTP/2.0 401 Unauthorized")

	file := r.config.Settings["tls-client-ca"]
	added := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Leaf.Raw})
	tk.WriteFile(t, file, append(tk.Must(os.ReadFile(file)), added...))
	tk.OK(t, r.server.Reload())
	tk.Equal(t, "after", ask(), "HTTP/2.0 200 OK")
}

func TestADownloadOutlastsAReload(t *testing.T) {
	r := start(t, nil, "file", "keep-last: 1")
	i := r.publish("v1/a", tk.Data(1, 100_000))
	reloaded := make(chan error, 1)
	r.hub.Intercept(func(http.ResponseWriter, *http.Request, artifact.Name, []byte) bool {
		reloaded <- r.reloadWith("keep-last: 2")
		return false
	})
	r.serves(i.download(), i.original)
	tk.OK(t, <-reloaded)
}

func TestReloadRotatesTheBucketsKeys(t *testing.T) {
	const format = "[default]\naws_access_key_id = %s\naws_secret_access_key = secret\n"
	file := secretFile(t, fmt.Sprintf(format, "FIRST"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	var signatures tk.Log
	bucket := tests3.Fake(t)
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintln(&signatures, req.Header.Get("Authorization"))
		bucket.ServeHTTP(w, req)
	}))
	t.Cleanup(s3.Close)
	r := start(t, nil, "store", "s3://"+tests3.Bucket+"/m", "s3-endpoint", s3.URL)
	tk.Contains(t, signatures.String(), "Credential=FIRST/")

	tk.WriteFile(t, file, "")
	tk.Is(t, r.server.Reload(), fault.ErrInvalid, "no longer has keys")
	tk.WriteFile(t, file, fmt.Sprintf(format, "SECOND"))
	tk.OK(t, r.server.Reload())
	r.held("v1/a", tk.Data(1, 100))
	tk.Contains(t, signatures.String(), "Credential=SECOND/")
}

func TestReloadChangesTheTrustedKeys(t *testing.T) {
	r := start(t, nil, "file", "keep-last: 1")
	frozen := filepath.Join(tk.Root(), "testdata", "v1")
	sent := tk.Must(os.ReadFile(filepath.Join(frozen, "bundle.tar")))
	importBundle := func() result { return r.do("POST", "/v1/admin/import", sent, bearer(adminToken)...) }
	tk.Contains(t, string(importBundle().body), "unknown key")
	tk.OK(t, r.reloadWith("trust-key: "+filepath.Join(frozen, "bundle.pub")))
	tk.Equal(t, "the status", importBundle().status, 200)
}

func TestAFileThatHasBecomeEmptyIsRefused(t *testing.T) {
	r := start(t, nil, "file", "require-token: true")
	for _, text := range []string{"", "# rendered\n---\n", "{}", "require-token:\n"} {
		tk.Is(t, r.reloadWith(text), fault.ErrInvalid, "has no settings any more")
		r.want(401, "/v1/whoami")
	}
}

func TestAFileThatWasAlwaysEmptyStopsNoRotation(t *testing.T) {
	token := secretFile(t, "the-first-admin-token")
	r := start(t, nil, "file", "", "admin-token", "", "admin-token-file", token)
	tk.WriteFile(t, token, "the-second-admin-token")
	tk.OK(t, r.server.Reload())
	r.want(200, "/v1/admin/audit", bearer("the-second-admin-token")...)
}

func TestAReloadThatDropsAGuardWarns(t *testing.T) {
	const guarded = "require-token: true\nadmin-token: " + adminToken
	r := start(t, nil, "file", guarded)
	delete(r.config.Settings, "admin-token")
	r.restart()
	tk.OK(t, r.reloadWith(guarded+"-rotated"))
	tk.Lacks(t, r.log.String(), "has dropped")
	tk.OK(t, r.reloadWith("require-token: false"))
	const warning = `level=WARN msg="the reload has dropped `
	tk.Contains(t, r.log.String(), warning+"require-token", warning+"the admin token")
}
