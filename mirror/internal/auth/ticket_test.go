package auth_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

var limited = auth.Identity{Caller: wire.Caller{Name: "oidc:job", Scope: wire.Publish, Sources: []string{"a.b/*"}}}

func newTickets(r *testrig.Rig) *auth.Tickets {
	return auth.NewTickets(tk.Must(auth.New(r.Config, r.Catalog, nil, r.Clock)), r.Blobs.Store, r.Group)
}

func TestATicketOnlyReadsAndKeepsItsHoldersLimitsUntilItExpires(t *testing.T) {
	r := testrig.New(t, "")
	tickets := newTickets(r)
	ticket := tk.Must(tickets.Issue(t.Context(), limited, "file"))
	tk.Equal(t, "the caller", fmt.Sprint(tickets.Redeem(t.Context(), ticket, "file").Caller), "{oidc:job read [a.b/*]}")

	r.Clock.Advance(11 * time.Minute)
	late := tickets.Redeem(t.Context(), ticket, "file")
	tk.Equal(t, "the caller", late.Caller.Name, wire.Anonymous)
	tk.Is(t, late.Ignored, fault.ErrUnauthenticated, "expired")
}

func TestATicketThatWasChangedIsIgnored(t *testing.T) {
	tickets := newTickets(testrig.New(t, ""))
	first, signature, _ := strings.Cut(tk.Must(tickets.Issue(t.Context(), limited, "file")), ".")
	wider := strings.Replace(string(tk.Must(base64.RawURLEncoding.DecodeString(first))), "a.b/*", "*", 1)
	for _, ticket := range []string{"x", first, base64.RawURLEncoding.EncodeToString([]byte(wider)) + "." + signature} {
		got := tickets.Redeem(t.Context(), ticket, "file")
		tk.Equal(t, "the caller", got.Caller.Name, wire.Anonymous)
		tk.Is(t, got.Ignored, fault.ErrUnauthenticated, "not valid")
	}
}

func TestAKeyThatAnotherReplicaMadeMeanwhileCounts(t *testing.T) {
	r := testrig.New(t, "")
	first, second := newTickets(r), newTickets(r)
	tk.Must(first.Issue(t.Context(), limited, "file"))
	// The second is kept from seeing the first's key, as if both had started at once.
	for _, key := range tk.Must(store.Keys(t.Context(), r.Blobs.Store, "ticket-keys/", "")) {
		tk.OK(t, r.Blobs.Store.Delete(t.Context(), key))
	}
	ticket := tk.Must(second.Issue(t.Context(), limited, "file"))
	tk.OK(t, first.Redeem(t.Context(), ticket, "file").Ignored)
}
