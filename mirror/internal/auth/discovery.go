package auth

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
)

// kubernetesKeysPath is where every Kubernetes API server has its keys.
const kubernetesKeysPath = "/openid/v1/jwks"

// discovery finds an issuer's keys at first use, so that its outage cannot stop the server from starting.
type discovery struct {
	issuer    string
	transport *issuerTransport
	reachedBy issuerFiles
	// find shares one try between all who wait for it.
	find atomic.Pointer[func() (oidc.KeySet, error)]
}

// issuerFiles are the path of an issuer's token-file, and the text of its ca-file.
type issuerFiles struct{ tokenPath, authorities string }

func newDiscovery(issuer serverconfig.Issuer, transport http.RoundTripper, c *clock.Clock) (*discovery, error) {
	issuerURL, err := url.Parse(string(issuer.Issuer))
	if err != nil {
		return nil, err
	}
	files := issuerFiles{tokenPath: issuer.TokenFile}
	if issuer.CAFile != "" {
		authorities, _ := os.ReadFile(issuer.CAFile) // NewTransport reports any trouble
		files.authorities = string(authorities)
		own, err := httpget.NewTransport(httpget.TLSFiles{CA: issuer.CAFile})
		if err != nil {
			return nil, err
		}
		own.DisableKeepAlives = true // keys are fetched seldom, and this leaves nothing to close
		transport = own
	}
	d := &discovery{
		issuer:    string(issuer.Issuer),
		reachedBy: files,
		transport: &issuerTransport{
			next:      transport,
			issuer:    issuerURL,
			tokenFile: issuer.TokenFile,
			outage:    memo.New[struct{}, error](1, c),
		},
	}
	if issuer.TokenFile != "" {
		if _, err := d.transport.token(); err != nil {
			return nil, err
		}
	}
	d.find.Store(new(sync.OnceValues(d.discover)))
	return d, nil
}

// keys implements keySource. A try that fails is forgotten.
func (d *discovery) keys() (oidc.KeySet, error) {
	find := d.find.Load()
	set, err := (*find)()
	if err != nil {
		d.find.CompareAndSwap(find, new(sync.OnceValues(d.discover)))
	}
	return set, err
}

func (d *discovery) discover() (oidc.KeySet, error) {
	client := &http.Client{Transport: d.transport, Timeout: 10 * time.Second}
	ctx := oidc.ClientContext(context.Background(), client) // the key set outlives any request
	provider, err := oidc.NewProvider(ctx, d.issuer)
	if err != nil {
		return nil, err
	}
	var document struct {
		Keys string `json:"jwks_uri"`
	}
	if err := provider.Claims(&document); err != nil {
		return nil, err
	}
	keysURL, err := url.Parse(document.Keys)
	if err != nil {
		return nil, err
	}
	// An API server names its node's address here, which must not get the token. The issuer has the same keys.
	if d.transport.tokenFile != "" && keysURL.Path == kubernetesKeysPath {
		keysURL.Scheme = d.transport.issuer.Scheme
		keysURL.Host = d.transport.issuer.Host
	}
	return oidc.NewRemoteKeySet(ctx, keysURL.String()), nil
}

// issuerTransport carries the requests for one issuer's keys, redirects included.
type issuerTransport struct {
	next      http.RoundTripper
	issuer    *url.URL
	tokenFile string
	// outage holds the failure that stands in for the issuer's answer for a while.
	outage *memo.Memo[struct{}, error]
}

func (t *issuerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err, away := t.outage.Get(struct{}{}); away {
		return nil, err
	}
	req, err := t.authorize(req)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		// An issuer that hangs must not hold up every request that could be served without it.
		t.outage.Put(struct{}{}, err, 3*time.Since(began))
		return nil, err
	}
	if resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden {
		resp.Body.Close()
		const format = "it answered %s: give the issuer a token-file that it accepts, or a keys-file"
		return nil, fmt.Errorf(format, resp.Status)
	}
	return resp, nil
}

// authorize adds the token for the issuer's own scheme, host and port, and for no other.
func (t *issuerTransport) authorize(req *http.Request) (*http.Request, error) {
	if t.tokenFile == "" || req.URL.Scheme != t.issuer.Scheme || !strings.EqualFold(req.URL.Host, t.issuer.Host) {
		return req, nil
	}
	token, err := t.token()
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return req, nil
}

// token reads the file each time, because the kubelet replaces it.
func (t *issuerTransport) token() (string, error) {
	text, err := os.ReadFile(t.tokenFile)
	if err != nil {
		return "", fmt.Errorf("read token-file: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}
