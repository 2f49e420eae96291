package remote

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// ignoredNotice says once that the mirror has ignored the credential.
// Without it, an expired token would show only as shorter lists.
type ignoredNotice struct {
	next   http.RoundTripper
	notice func(string)
	once   sync.Once
	asked  atomic.Bool
}

func (t *ignoredNotice) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	reason, _ := url.PathUnescape(resp.Header.Get(wire.HeaderIgnored)) // a malformed one is no reason
	if reason != "" {
		t.say(reason)
	}
	return resp, nil
}

func (t *ignoredNotice) say(reason string) {
	t.once.Do(func() { t.notice("The mirror ignores the credential, and serves what needs none: " + reason) })
}

// askOnce finds out whether the mirror knows a token that may be an admin's, an ID token or a mistake.
// The mirror cannot tell a mistake from another service's token, and so passes over it in silence.
func (t *ignoredNotice) askOnce(ctx context.Context, m *Mirror, from string) {
	if t.asked.Swap(true) { // the question's own answer comes here too
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	caller, err := Peek[wire.Caller](ctx, m, "/v1/whoami")
	if err == nil && caller.Name == wire.Anonymous {
		t.say("it does not know the token from " + from)
	}
}
