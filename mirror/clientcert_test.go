package mirror

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"math/big"
	"net"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// certify makes a certificate that ends after life. With no parent it is an authority's.
func certify(parent *tls.Certificate, name string, life time.Duration, uses ...x509.ExtKeyUsage) *tls.Certificate {
	key := tk.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(life),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: uses, IsCA: parent == nil,
		BasicConstraintsValid: true,
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der := tk.Must(x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey))
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: tk.Must(x509.ParseCertificate(der))}
}

// tlsRig is a mirror on its own HTTPS listener. One authority is its certificate, and signs its clients'.
type tlsRig struct {
	*rig
	authority *tls.Certificate
	address   string
}

func startTLS(t *testing.T, settings ...string) tlsRig {
	authority, address := certify(nil, "authority", time.Hour), tk.FreeAddress()
	write := func(kind string, der []byte) string {
		return tk.WriteFile(t, filepath.Join(t.TempDir(), "pem"),
			pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	cert := write("CERTIFICATE", authority.Leaf.Raw)
	key := write("PRIVATE KEY", tk.Must(x509.MarshalPKCS8PrivateKey(authority.PrivateKey)))
	r := start(t, nil, append(settings, "listen", address, "tls-cert", cert, "tls-key", key, "tls-client-ca", cert)...)

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- r.server.ListenAndServe(ctx) }()
	t.Cleanup(func() {
		cancel()
		tk.OK(t, <-done)
	})
	secure := tlsRig{r, authority, address}
	tk.Eventually(t, "the mirror listens", func() bool {
		return secure.get(&tls.Certificate{}, "/healthz", "").err == nil
	})
	return secure
}

// get offers the certificate whoever signed it, as curl does.
func (r tlsRig) get(cert *tls.Certificate, path, token string) result {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(r.authority.Leaf)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return cert, nil }
	req := tk.Must(http.NewRequest(http.MethodGet, "https://"+r.address+path, nil))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return result{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return result{resp.StatusCode, resp.Header, body, err}
}

// uselessCertificates are keyed by the reason that each is useless.
func (r tlsRig) uselessCertificates() map[string]*tls.Certificate {
	return map[string]*tls.Certificate{
		"expired":           certify(r.authority, "runner", -time.Hour),
		"unknown authority": certify(certify(nil, "authority", time.Hour), "runner", time.Hour),
		"key usage":         certify(r.authority, "runner", time.Hour, x509.ExtKeyUsageServerAuth),
	}
}

func TestAUselessCertificateIsServedAsAnonymous(t *testing.T) {
	r := startTLS(t)
	for _, cert := range r.uselessCertificates() {
		got := r.get(cert, "/v1/whoami", "")
		tk.OK(t, got.err)
		tk.Contains(t, string(got.body), `"name":"anonymous"`)
	}
}

func TestRequireTokenRefusesAUselessCertificate(t *testing.T) {
	r := startTLS(t, "require-token", "true")
	for reason, cert := range r.uselessCertificates() {
		r.refuses(r.get(cert, "/v1/whoami", ""), useless{name: reason, status: 401, reason: reason})
		tk.Equal(t, "status beside a good token", r.get(cert, "/v1/whoami", adminToken).status, 200)
	}
}

func TestATokenTakesNothingFromACertificate(t *testing.T) {
	r := startTLS(t, "require-token", "true")
	i := r.publish("v1/a", tk.Data(1, 100))
	cert := certify(r.authority, "runner", time.Hour, x509.ExtKeyUsageClientAuth)
	limited := r.token(wire.Caller{Name: "team", Scope: wire.Read, Sources: []string{"acme/own"}}, time.Time{})
	for name, token := range map[string]string{"no": "", "an unknown": "pmt_unknown_token",
		"a limited": limited.Token} {
		tk.Equal(t, "status with "+name+" token", r.get(cert, i.download(), token).status, 200)
	}
}
