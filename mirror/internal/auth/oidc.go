package auth

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// algorithms are those that issuers sign with. Symmetric ones and "none" are not among them.
var algorithms = []string{
	oidc.RS256, oidc.RS384, oidc.RS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.PS256, oidc.EdDSA,
}

// keySource has an issuer's keys. With an error, it may still return those that it had before.
type keySource interface {
	keys() (oidc.KeySet, error)
}

type oidcVerifier struct {
	rules   []serverconfig.Issuer
	sources map[string]keySource // by issuer
	clock   *clock.Clock
}

func newOIDC(rules []serverconfig.Issuer, transport http.RoundTripper, c *clock.Clock) (*oidcVerifier, error) {
	// An issuer's files may be named on any of its rules.
	issuers := map[setting.URL]serverconfig.Issuer{}
	for _, rule := range rules {
		earlier := issuers[rule.Issuer]
		rule.KeysFile = cmp.Or(rule.KeysFile, earlier.KeysFile)
		rule.TokenFile = cmp.Or(rule.TokenFile, earlier.TokenFile)
		rule.CAFile = cmp.Or(rule.CAFile, earlier.CAFile)
		issuers[rule.Issuer] = rule
	}
	v := &oidcVerifier{rules: rules, sources: map[string]keySource{}, clock: c}
	for name, issuer := range issuers {
		source, err := newKeySource(issuer, transport, c)
		if err != nil {
			return nil, fault.Invalid("oidc: %w", err)
		}
		v.sources[string(name)] = source
	}
	return v, nil
}

// keepKeysOf takes over the keys that have been fetched, so that a reload during an issuer's outage locks nobody out.
func (v *oidcVerifier) keepKeysOf(earlier *oidcVerifier) {
	for issuer, source := range v.sources {
		fresh, isFetched := source.(*discovery)
		known, wasFetched := earlier.sources[issuer].(*discovery)
		if isFetched && wasFetched && fresh.reachedBy == known.reachedBy {
			v.sources[issuer] = known
		}
	}
}

func newKeySource(issuer serverconfig.Issuer, transport http.RoundTripper, c *clock.Clock) (keySource, error) {
	if issuer.KeysFile == "" {
		return newDiscovery(issuer, transport, c)
	}
	file := &keysFile{path: issuer.KeysFile}
	_, err := file.keys()
	return file, err
}

// claimedIssuer reads a JWT's issuer without trusting it, to choose the keys to check it with.
func claimedIssuer(token string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return ""
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil {
		return ""
	}
	var claims struct {
		Issuer string `json:"iss"`
	}
	if err := json.Unmarshal(payload, &claims); err != nil {
		return ""
	}
	return claims.Issuer
}

// identify reports ours if the token claims to be from a configured issuer.
func (v *oidcVerifier) identify(ctx context.Context, token string) (caller wire.Caller, ours bool, err error) {
	issuer := claimedIssuer(token)
	source, ok := v.sources[issuer]
	if !ok {
		return caller, false, nil
	}
	id, err := v.verify(ctx, issuer, source, token)
	if err != nil {
		return caller, true, err
	}
	caller, err = v.callerOf(issuer, id)
	return caller, true, err
}

// callerOf applies the first rule that accepts a verified token.
func (v *oidcVerifier) callerOf(issuer string, id *oidc.IDToken) (wire.Caller, error) {
	var claims map[string]json.RawMessage
	if err := id.Claims(&claims); err != nil {
		return wire.Caller{}, fault.New(fault.ErrUnauthenticated, "the ID token is not valid: %w", err)
	}
	for _, rule := range v.rules {
		if string(rule.Issuer) != issuer || !slices.Contains(id.Audience, rule.Audience) {
			continue
		}
		if claimsMatch(rule.Claims, claims) {
			scope := cmp.Or(wire.Scope(rule.Scope), wire.Read)
			return wire.Caller{Name: "oidc:" + id.Subject, Scope: scope, Sources: rule.Sources}, nil
		}
	}
	audience := strings.Join(id.Audience, ", ")
	return wire.Caller{}, fault.Refused("no oidc rule accepts %s with the audience %s", id.Subject, audience)
}

func (v *oidcVerifier) verify(
	ctx context.Context, issuer string, source keySource, token string,
) (*oidc.IDToken, error) {
	noKeys := func(err error) error {
		return fault.Unavailable("the mirror cannot get the keys of %s: %w", issuer, err)
	}
	keys, keysErr := source.keys()
	if keys == nil {
		return nil, noKeys(keysErr)
	}
	options := &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: algorithms, Now: v.clock.Now}
	id, err := oidc.NewVerifier(issuer, keys, options).Verify(ctx, token)
	switch {
	case err == nil:
		return id, nil
	case keysErr != nil: // the keys that could not be read might have verified it
		return nil, noKeys(keysErr)
	case strings.Contains(err.Error(), "fetching keys"): // the library has no type for this
		return nil, noKeys(err)
	}
	return nil, fault.New(fault.ErrUnauthenticated, "the ID token is not valid: %w", err)
}

func claimsMatch(patterns map[string]string, claims map[string]json.RawMessage) bool {
	for name, pattern := range patterns {
		var value string
		if json.Unmarshal(claims[name], &value) != nil {
			value = string(claims[name]) // a number or a boolean
		}
		// Unlike a shell pattern's, this star also matches the slashes in a subject.
		expr := "^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$"
		if claims[name] == nil || !regexp.MustCompile(expr).MatchString(value) {
			return false
		}
	}
	return true
}
