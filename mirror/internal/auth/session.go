package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// A session is what a browser keeps in place of a token: ID.EXPIRY.SIGNATURE, where the admin token has no id.
// The key is the token's hash, which every replica knows. So nothing is stored, an admin can sign in
// while the store is away, and the session ends with its token.
const (
	// SessionLife is the longest that a session lasts.
	SessionLife = 7 * 24 * time.Hour
	// idTokenMark starts a session that is an ID token itself. Only its issuer can vouch for one.
	idTokenMark = "~"
	// maxSession is what fits in a cookie.
	maxSession = 3900
)

var errSessionOver = fault.New(fault.ErrUnauthenticated, "the session has ended: sign in again")

// BeginSession returns a session for the holder of a token, and who that is.
func (a *Authenticator) BeginSession(ctx context.Context, token string) (string, wire.Caller, error) {
	caller, ours, err := a.byToken(ctx, token)
	if err != nil {
		return "", wire.Caller{}, err
	}
	if !ours {
		return "", wire.Caller{}, needsNewToken("is not one of this mirror's")
	}
	var id string
	switch {
	case caller.Name == adminName:
	case strings.HasPrefix(caller.Name, TokenCallerPrefix):
		id = idOf(token)
	case len(token) > maxSession:
		return "", wire.Caller{}, needsNewToken("is too long for a browser to keep")
	default:
		return idTokenMark + token, caller, nil
	}
	expiry := a.clock.Now().Add(SessionLife).Unix()
	return signSession(hashOf(token), id, expiry), caller, nil
}

func signSession(key artifact.Digest, id string, expiry int64) string {
	text := id + "." + strconv.FormatInt(expiry, 10)
	secret := key.Sum()
	mac := hmac.New(sha256.New, secret[:])
	mac.Write([]byte("session\x00" + text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Resume adds a session to what a request's other credentials prove. One that has ended adds nothing.
func (a *Authenticator) Resume(ctx context.Context, session string, others Identity) (_ Identity, ok bool) {
	identity, err := a.bySession(ctx, session)
	if err == nil {
		identity.Certified = others.Certified
		return identity, true
	}
	if others.Ignored == nil {
		others.Ignored = err
	}
	return others, false
}

func (a *Authenticator) bySession(ctx context.Context, session string) (Identity, error) {
	if token, isIDToken := strings.CutPrefix(session, idTokenMark); isIDToken {
		return a.byIDToken(ctx, token)
	}
	id, rest, _ := strings.Cut(session, ".")
	digits, _, _ := strings.Cut(rest, ".")
	expiry, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || a.clock.Now().Unix() > expiry {
		return Identity{}, errSessionOver
	}
	grant, err := a.grantOfSession(ctx, id)
	if err != nil {
		return Identity{}, err
	}
	if grant.Hash.IsZero() || !hmac.Equal([]byte(session), []byte(signSession(grant.Hash, id, expiry))) {
		return Identity{}, errSessionOver
	}
	return Identity{Caller: grant.Caller, tokenID: id}, nil
}

func (a *Authenticator) byIDToken(ctx context.Context, token string) (Identity, error) {
	caller, ours, err := a.trust.Load().oidc.identify(ctx, token)
	if err != nil {
		return Identity{}, err
	}
	if !ours {
		return Identity{}, errSessionOver
	}
	return Identity{Caller: caller}, nil
}

// grantOfSession returns what the token behind a session allows, with its holder's full name.
func (a *Authenticator) grantOfSession(ctx context.Context, id string) (wire.Grant, error) {
	if id == "" {
		admin := wire.Caller{Name: adminName, Scope: wire.Admin}
		return wire.Grant{Caller: admin, Hash: a.trust.Load().adminHash}, nil
	}
	issued, err := a.grant(ctx, id)
	if err != nil {
		return wire.Grant{}, err
	}
	if err := a.checkInForce(issued); err != nil {
		return wire.Grant{}, err
	}
	grant := *issued
	grant.Name = TokenCallerPrefix + grant.Name
	return grant, nil
}
