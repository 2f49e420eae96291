// Package auth finds out who is calling: by token, OIDC or client certificate.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/x509"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// tokenPrefix starts every token that the mirror issues, so that secret
// scanners can find them and other services' tokens can be told apart.
const tokenPrefix = "pmt_"

// TokenCallerPrefix starts the name of a caller who holds an issued token.
const TokenCallerPrefix = "token:"

// adminName is the caller who holds the admin-token.
const adminName = "admin"

// Authenticator identifies callers.
type Authenticator struct {
	catalog   *catalog.Catalog
	transport http.RoundTripper
	clock     *clock.Clock
	trust     atomic.Pointer[trust]
}

// trust is all that comes from the configuration. It is replaced whole.
type trust struct {
	adminHash artifact.Digest
	oidc      *oidcVerifier
	certs     *certVerifier
	keys      bundle.Keys
}

// New returns an Authenticator. transport reaches OIDC issuers, and credentials expire by c, which may be nil.
func New(
	cfg *serverconfig.Config, cat *catalog.Catalog, transport http.RoundTripper, c *clock.Clock,
) (*Authenticator, error) {
	a := &Authenticator{catalog: cat, transport: transport, clock: c}
	if err := a.Configure(cfg); err != nil {
		return nil, err
	}
	return a, nil
}

// Configure puts a configuration's credentials in force, or fails and changes nothing.
func (a *Authenticator) Configure(cfg *serverconfig.Config) error {
	certs, err := newCertVerifier(cfg.TLSClientCA, a.clock)
	if err != nil {
		return err
	}
	issuers, err := newOIDC(cfg.OIDC, a.transport, a.clock)
	if err != nil {
		return err
	}
	keys, err := bundle.LoadKeys(cfg.TrustKeys)
	if err != nil {
		return err
	}
	next := &trust{oidc: issuers, certs: certs, keys: keys}
	if cfg.AdminToken != "" {
		next.adminHash = hashOf(cfg.AdminToken)
	}
	if earlier := a.trust.Load(); earlier != nil {
		issuers.keepKeysOf(earlier.oidc)
	}
	a.trust.Store(next)
	return nil
}

// TrustedKeys returns those whose bundles may be imported.
func (a *Authenticator) TrustedKeys() bundle.Keys { return a.trust.Load().keys }

// ClientCAs returns the authorities of tls-client-ca, or nil.
func (a *Authenticator) ClientCAs() *x509.CertPool { return a.trust.Load().certs.roots }

// hashOf needs no salt or stretching: issued tokens hold 130 random bits.
func hashOf(token string) artifact.Digest { return verify.Bytes([]byte(token)).Digest }

func same(a, b artifact.Digest) bool {
	x, y := a.Sum(), b.Sum()
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// Issue returns a new token, and the event that makes it valid.
func Issue(grant wire.Grant) (string, wire.Event) {
	id := strings.ToLower(rand.Text()[:10])
	token := tokenPrefix + id + "_" + rand.Text()
	grant.Hash = hashOf(token)
	return token, wire.Event{Kind: wire.Token, Subject: id, Grant: &grant}
}

// credential returns the token in a request. Stock Pulumi can send only Basic,
// or GitHub's "token" scheme.
func credential(r *http.Request) string {
	header := r.Header.Get("Authorization")
	if header == "" {
		return ""
	}
	if user, password, ok := r.BasicAuth(); ok {
		return cmp.Or(password, user)
	}
	_, token, _ := strings.Cut(header, " ")
	return strings.TrimSpace(token)
}

// Anonymous is the caller with no credential.
var Anonymous = wire.Caller{Name: wire.Anonymous, Scope: wire.Read}

// Identity is what a request's credentials prove.
type Identity struct {
	// Caller is the holder of the token, or else of the client certificate, or else [Anonymous].
	Caller wire.Caller
	// Certified is set if there is a good client certificate.
	Certified bool
	// Ignored says why a credential that was offered counts for nothing.
	Ignored error

	// tokenID is set for a token that the mirror issued, and so can revoke.
	tokenID string
}

// CallerFor returns who makes a request that needs a scope. A certificate reads every source, whatever the token.
func (id Identity) CallerFor(needed wire.Scope) wire.Caller {
	caller := id.Caller
	if id.Certified && needed == wire.Read {
		caller.Sources = nil
	}
	return caller
}

// Identify never fails: a caller whose credential is no good is who it would be without it.
func (a *Authenticator) Identify(r *http.Request) Identity {
	byCert, certErr := a.trust.Load().certs.identify(r.TLS)
	certified := byCert.Name != wire.Anonymous
	token := credential(r)
	byToken, ours, err := a.byToken(r.Context(), token)
	if err != nil {
		return Identity{Caller: byCert, Certified: certified, Ignored: err}
	}
	if !ours {
		return Identity{Caller: byCert, Certified: certified, Ignored: certErr}
	}
	identity := Identity{Caller: byToken, Certified: certified}
	if strings.HasPrefix(byToken.Name, TokenCallerPrefix) {
		identity.tokenID = idOf(token)
	}
	return identity
}

func idOf(issuedToken string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(issuedToken, tokenPrefix), "_")
	return id
}

// byToken reports ours unless the token was never meant for a mirror, as the GITHUB_TOKEN that Pulumi sends along.
func (a *Authenticator) byToken(ctx context.Context, token string) (caller wire.Caller, ours bool, err error) {
	trusted := a.trust.Load()
	switch {
	case token == "":
		return caller, false, nil
	case !trusted.adminHash.IsZero() && same(hashOf(token), trusted.adminHash):
		return wire.Caller{Name: adminName, Scope: wire.Admin}, true, nil
	case strings.HasPrefix(token, tokenPrefix):
		caller, err = a.issued(ctx, token)
		return caller, true, err
	}
	return trusted.oidc.identify(ctx, token)
}

func (a *Authenticator) issued(ctx context.Context, token string) (wire.Caller, error) {
	grant, err := a.grant(ctx, idOf(token))
	if err != nil {
		return wire.Caller{}, err
	}
	if grant != nil && !same(hashOf(token), grant.Hash) {
		grant = nil
	}
	if err := a.checkInForce(grant); err != nil {
		return wire.Caller{}, err
	}
	caller := grant.Caller
	caller.Name = TokenCallerPrefix + caller.Name
	return caller, nil
}

func (a *Authenticator) checkInForce(grant *wire.Grant) error {
	if grant == nil {
		return needsNewToken("is unknown or revoked")
	}
	if !grant.Expires.IsZero() && a.clock.Now().After(grant.Expires) {
		return needsNewToken("expired at " + grant.Expires.Format(time.RFC3339))
	}
	return nil
}

func needsNewToken(why string) error {
	return fault.New(fault.ErrUnauthenticated, "the token %s: ask an operator for a new one", why)
}

// grant returns what the token with an id allows, or nil if there is none in force.
func (a *Authenticator) grant(ctx context.Context, id string) (*wire.Grant, error) {
	d, err := a.catalog.Decisions()
	if err != nil {
		return nil, err
	}
	if e, ok := d.Get(wire.Token, id); ok {
		return e.Grant, nil
	}
	// Another replica may have issued it a moment ago.
	d, err = a.catalog.FreshDecisions(ctx)
	if err != nil {
		return nil, err
	}
	e, _ := d.Get(wire.Token, id)
	return e.Grant, nil
}
