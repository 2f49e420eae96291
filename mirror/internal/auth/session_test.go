package auth_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

func (r rig) begin(token string) string {
	session, _, err := r.auth.BeginSession(r.T.Context(), token)
	tk.OK(r.T, err)
	return session
}

func (r rig) resume(session string) auth.Identity {
	identity, _ := r.auth.Resume(r.T.Context(), session, auth.Identity{Caller: auth.Anonymous})
	return identity
}

func (r rig) hasEnded(session, why string) {
	r.T.Helper()
	identity := r.resume(session)
	tk.Equal(r.T, "the caller", identity.Caller.Name, wire.Anonymous)
	tk.Is(r.T, identity.Ignored, fault.ErrUnauthenticated, why)
}

func TestASessionIsItsTokensHolderUntilThatIsRevoked(t *testing.T) {
	r := newRig(t, "")
	token, id := r.issue(time.Time{})
	session := r.begin(token)
	tk.Equal(t, "the caller", fmt.Sprint(r.resume(session).Caller), "{token:ci publish [acme/*]}")
	tk.Equal(t, "the session as a token", r.identify("Bearer "+session).Caller.Name, wire.Anonymous)
	r.Decide(wire.Event{Kind: wire.Token, Subject: id, Lifted: true})
	r.hasEnded(session, "revoked")
}

func TestASessionEndsWithItsTokenOrItsLife(t *testing.T) {
	r := newRig(t, "")
	token, _ := r.issue(r.Clock.Now().Add(time.Hour))
	short, long := r.begin(token), r.begin(testrig.AdminToken)
	r.Clock.Advance(2 * time.Hour)
	r.hasEnded(short, "expired")
	tk.Equal(t, "the scope", r.resume(long).Caller.Scope, wire.Admin)
	r.Clock.Advance(auth.SessionLife)
	r.hasEnded(long, "has ended")
}

func TestANewAdminTokenEndsItsSessions(t *testing.T) {
	r := newRig(t, "")
	session := r.begin(testrig.AdminToken)
	for _, token := range []string{"another", ""} {
		config := *r.Config
		config.AdminToken = token
		r.auth = tk.Must(auth.New(&config, r.Catalog, nil, r.Clock))
		r.hasEnded(session, "has ended")
	}
}

func TestASessionThatWasChangedIsIgnored(t *testing.T) {
	r := newRig(t, "")
	token, id := r.issue(time.Time{})
	session := r.begin(token)
	asAdmin, longer := strings.TrimPrefix(session, id), strings.Replace(session, ".", ".9", 1)
	for _, changed := range []string{"", "x", "..", "~x", asAdmin, longer} {
		r.hasEnded(changed, "has ended")
	}
}

func TestOnlyATokenOfThisMirrorBeginsASession(t *testing.T) {
	r := newRig(t, "")
	for _, token := range []string{"", "ghp_other", "pmt_unknown_token"} {
		_, _, err := r.auth.BeginSession(t.Context(), token)
		tk.Is(t, err, fault.ErrUnauthenticated)
	}
}
