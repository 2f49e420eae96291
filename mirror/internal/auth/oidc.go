package auth

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	jose "github.com/go-jose/go-jose/v4"
	"golang.org/x/sync/singleflight"

	"github.com/planton-mirror/planton-mirror/internal/config"
	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/wire"
)

// algorithms are those that issuers sign with. Symmetric ones and "none" are not among them.
var algorithms = []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.PS256, oidc.EdDSA}

type oidcVerifier struct {
	rules  []config.Issuer
	client *http.Client
	flight singleflight.Group
	keys   sync.Map // issuer URL → oidc.KeySet
}

func newOIDC(rules []config.Issuer, transport http.RoundTripper) (*oidcVerifier, error) {
	v := &oidcVerifier{rules: rules, client: &http.Client{Transport: transport, Timeout: 10 * time.Second}}
	for _, rule := range rules {
		if rule.KeysFile == "" {
			continue
		}
		var set jose.JSONWebKeySet
		data, err := os.ReadFile(rule.KeysFile)
		if err = cmp.Or(err, json.Unmarshal(data, &set)); err != nil || len(set.Keys) == 0 {
			return nil, fault.Invalid("oidc: %s is not a JSON Web Key Set: %w", rule.KeysFile, cmp.Or(err, errors.New("it has no keys")))
		}
		static := &oidc.StaticKeySet{}
		for _, key := range set.Keys {
			static.PublicKeys = append(static.PublicKeys, key.Key)
		}
		v.keys.Store(string(rule.Issuer), static)
	}
	return v, nil
}

// keySet finds an issuer's keys at first use, so that its outage cannot stop the server from starting.
func (v *oidcVerifier) keySet(issuer string) (oidc.KeySet, error) {
	keys, err, _ := v.flight.Do(issuer, func() (any, error) {
		if keys, ok := v.keys.Load(issuer); ok {
			return keys, nil
		}
		ctx := oidc.ClientContext(context.Background(), v.client) // the key set outlives any request
		provider, err := oidc.NewProvider(ctx, issuer)
		if err != nil {
			return nil, err
		}
		var discovery struct {
			Keys string `json:"jwks_uri"`
		}
		if err := provider.Claims(&discovery); err != nil {
			return nil, err
		}
		keys := oidc.NewRemoteKeySet(ctx, discovery.Keys)
		v.keys.Store(issuer, keys)
		return keys, nil
	})
	if err != nil {
		return nil, fault.Unavailable("the mirror cannot get the keys of %s: %w", issuer, err)
	}
	return keys.(oidc.KeySet), nil
}

// claimedIssuer reads a JWT's issuer without trusting it, to choose the keys to check it with.
func claimedIssuer(token string) string {
	var claims struct {
		Issuer string `json:"iss"`
	}
	if parts := strings.Split(token, "."); len(parts) == 3 {
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(payload, &claims) == nil {
			return claims.Issuer
		}
	}
	return ""
}

// identify reports ours if the token claims to be from a configured issuer.
func (v *oidcVerifier) identify(ctx context.Context, token string) (caller wire.Caller, ours bool, err error) {
	issuer := claimedIssuer(token)
	if !slices.ContainsFunc(v.rules, func(r config.Issuer) bool { return string(r.Issuer) == issuer }) {
		return caller, false, nil
	}
	keys, err := v.keySet(issuer)
	if err != nil {
		return caller, true, err
	}
	id, err := oidc.NewVerifier(issuer, keys, &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: algorithms}).Verify(ctx, token)
	var claims map[string]json.RawMessage
	if err == nil {
		err = id.Claims(&claims)
	}
	if err != nil && strings.Contains(err.Error(), "fetching keys") { // the library has no type for this
		return caller, true, fault.Unavailable("the mirror cannot get the keys of %s: %w", issuer, err)
	} else if err != nil {
		return caller, true, fault.New(fault.ErrUnauthenticated, "the ID token is not valid: %w", err)
	}
	for _, rule := range v.rules {
		if string(rule.Issuer) == issuer && slices.Contains(id.Audience, rule.Audience) && claimsMatch(rule.Claims, claims) {
			return wire.Caller{Name: "oidc:" + id.Subject, Scope: wire.Scope(cmp.Or(rule.Scope, string(wire.Read))), Sources: rule.Sources}, true, nil
		}
	}
	return caller, true, fault.Refused("no oidc rule accepts %s with the audience %s", id.Subject, strings.Join(id.Audience, ", "))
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
