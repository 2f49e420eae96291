package remote

import (
	"net/http"
	"net/url"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/wire"
)

// ignoredNotice says once that the mirror has ignored the credential.
// Without it, an expired token would show only as shorter lists.
type ignoredNotice struct {
	next   http.RoundTripper
	notice func(string)
	once   sync.Once
}

func (t *ignoredNotice) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	reason, _ := url.PathUnescape(resp.Header.Get(wire.HeaderIgnored)) // a malformed one is no reason
	if reason != "" {
		t.once.Do(func() { t.notice("The mirror ignores the credential, and serves what needs none: " + reason) })
	}
	return resp, nil
}
