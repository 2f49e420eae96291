package auth_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

type rig struct {
	*testrig.Rig
	auth *auth.Authenticator
}

func newRig(t *testing.T, config string) rig {
	r := testrig.New(t, config)
	return rig{r, tk.Must(auth.New(r.Config, r.Catalog, nil, r.Clock))}
}

func (r rig) identify(authorization string, certs ...*x509.Certificate) auth.Identity {
	req := httptest.NewRequest(http.MethodGet, "/", nil)
	req.Header.Set("Authorization", authorization)
	req.TLS = &tls.ConnectionState{PeerCertificates: certs}
	return r.auth.Identify(req)
}

func (r rig) issue(expires time.Time) (token, id string) {
	caller := wire.Caller{Name: "ci", Scope: wire.Publish, Sources: []string{"acme/*"}}
	token, e := auth.Issue(wire.Grant{Caller: caller, Expires: expires})
	r.Decide(e)
	return token, e.Subject
}

func TestATokenComesInAnySchemeThatClientsUse(t *testing.T) {
	r := newRig(t, "")
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	const token = testrig.AdminToken
	for _, header := range []string{"Bearer " + token, "token " + token, basic("any:" + token), basic(token + ":")} {
		tk.Equal(t, header, r.identify(header).Caller.Scope, wire.Admin)
	}
}

func TestAnotherServicesTokenIsPassedOverInSilence(t *testing.T) {
	identity := newRig(t, "").identify("token ghp_forgithub")
	tk.Equal(t, "the caller", identity.Caller.Name, wire.Anonymous)
	tk.OK(t, identity.Ignored)
}

func TestATokenNeedsItsSecretAndEndsWhenRevoked(t *testing.T) {
	r := newRig(t, "")
	token, id := r.issue(time.Time{})
	tk.Equal(t, "the caller", r.identify("Bearer "+token).Caller.Name, "token:ci")
	tk.Is(t, r.identify("Bearer "+token+"0").Ignored, fault.ErrUnauthenticated, "unknown or revoked")

	r.Decide(wire.Event{Kind: wire.Token, Subject: id, Lifted: true})
	identity := r.identify("Bearer " + token)
	tk.Equal(t, "the caller once revoked", identity.Caller.Name, wire.Anonymous)
	tk.Is(t, identity.Ignored, fault.ErrUnauthenticated, "unknown or revoked")
}

func TestATokenExpires(t *testing.T) {
	r := newRig(t, "")
	token, _ := r.issue(time.Now().Add(time.Hour))
	tk.OK(t, r.identify("Bearer "+token).Ignored)
	r.Clock.Advance(2 * time.Hour)
	tk.Is(t, r.identify("Bearer "+token).Ignored, fault.ErrUnauthenticated, "expired at")
}

// selfSigned returns a client's certificate that is good for an hour.
func selfSigned(name string) *x509.Certificate {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	cert := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
	}
	return tk.Must(x509.ParseCertificate(tk.Must(x509.CreateCertificate(rand.Reader, cert, cert, key.Public(), key))))
}

func trusting(t *testing.T, cert *x509.Certificate) rig {
	r := newRig(t, "")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})
	r.Config.TLSClientCA = tk.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), text)
	r.auth = tk.Must(auth.New(r.Config, r.Catalog, nil, r.Clock))
	return r
}

func TestACertificateCountsOnlyIfItIsTrustedAndCurrent(t *testing.T) {
	cert := selfSigned("runner")
	r := trusting(t, cert)
	tk.Equal(t, "the caller", r.identify("", cert).Caller.Name, "cert:runner")
	tk.Is(t, r.identify("", selfSigned("stranger")).Ignored, fault.ErrUnauthenticated, "not valid")
	r.Clock.Advance(2 * time.Hour)
	tk.Is(t, r.identify("", cert).Ignored, fault.ErrUnauthenticated, "expired")
}

func TestACertificateWidensWhatATokenReadsButNotWhatItWrites(t *testing.T) {
	cert := selfSigned("runner")
	r := trusting(t, cert)
	token, _ := r.issue(time.Time{})
	identity := r.identify("Bearer "+token, cert)
	tk.Equal(t, "limits on reading", fmt.Sprint(identity.CallerFor(wire.Read).Sources), "[]")
	tk.Equal(t, "limits on publishing", fmt.Sprint(identity.CallerFor(wire.Publish).Sources), "[acme/*]")
}

func TestAnIDTokenNeedsARuleThatFitsAndExpires(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	keys := tk.Must(json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public()}}}))
	const rule = "oidc: [{issuer: 'https://ci.invalid', audience: mirror, keys-file: %q, claims: {sub: 'repo:acme/*'}}]"
	r := newRig(t, fmt.Sprintf(rule, tk.WriteFile(t, filepath.Join(t.TempDir(), "keys.json"), keys)))
	signer := tk.Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil))
	identify := func(subject, audience string) auth.Identity {
		expiry := time.Now().Add(time.Hour).Unix()
		claims := fmt.Sprintf(`{"iss":"https://ci.invalid","sub":%q,"aud":%q,"exp":%d}`, subject, audience, expiry)
		return r.identify("Bearer " + tk.Must(tk.Must(signer.Sign([]byte(claims))).CompactSerialize()))
	}
	tk.Equal(t, "the caller", identify("repo:acme/a/b", "mirror").Caller.Name, "oidc:repo:acme/a/b")
	tk.Is(t, identify("repo:other/a", "mirror").Ignored, artifact.ErrRefused, "no oidc rule")
	tk.Is(t, identify("repo:acme/a", "cloud").Ignored, artifact.ErrRefused, "the audience cloud")
	r.Clock.Advance(2 * time.Hour)
	tk.Is(t, identify("repo:acme/a", "mirror").Ignored, fault.ErrUnauthenticated, "expired")
}

func TestEachCallerHasItsOwnRequestsInFlight(t *testing.T) {
	limiter := auth.NewLimiter(0, 1)
	done := tk.Must(limiter.Admit("a"))
	_, err := limiter.Admit("a")
	tk.Is(t, err, fault.ErrThrottled, "max-in-flight")
	_, err = limiter.Admit("b")
	tk.OK(t, err)
	done()
	_, err = limiter.Admit("a")
	tk.OK(t, err)
}

func TestRequestsPastTheRateAreThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // time stands still
		limiter := auth.NewLimiter(2, 0)
		tk.Must(limiter.Admit("a"))
		tk.Must(limiter.Admit("a"))
		_, err := limiter.Admit("a")
		tk.Is(t, err, fault.ErrThrottled, "rate-limit")
	})
}
