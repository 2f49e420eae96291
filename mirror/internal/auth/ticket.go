package auth

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// ticketLife need only cover the start of a download. tofu begins one as soon as it has the URL.
const ticketLife = 10 * time.Minute

// Tickets signs URLs for a client that sends no credential to them. A ticket says who the
// caller is, for one file. Whether the caller may have that is decided when it is asked for.
type Tickets struct {
	auth *Authenticator
	keys *keyring
}

// NewTickets reads and writes nothing until a ticket is needed.
func NewTickets(a *Authenticator, s store.Store, group *work.Group) *Tickets {
	return &Tickets{auth: a, keys: &keyring{store: s, group: group}}
}

// claims are what a ticket says. Anyone who has it can read them.
type claims struct {
	Name    string   `json:"n"`
	Sources []string `json:"s,omitempty"`
	TokenID string   `json:"t,omitempty"`
	Expires int64    `json:"e"`
}

// Issue returns a ticket with which a caller can read subject.
func (t *Tickets) Issue(ctx context.Context, id Identity, subject string) (string, error) {
	caller := id.CallerFor(wire.Read)
	said := claims{
		Name:    caller.Name,
		Sources: caller.Sources,
		TokenID: id.tokenID,
		Expires: t.auth.clock.Now().Add(ticketLife).Unix(),
	}
	text, err := json.Marshal(said)
	if err != nil {
		return "", err
	}
	signature, err := t.keys.sign(ctx, t.signedText(said, text, subject))
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString(text) + "." + base64.RawURLEncoding.EncodeToString(signature), nil
}

// signedText has the admin token's hash in the admin's tickets, so that changing the token revokes them.
func (t *Tickets) signedText(said claims, text []byte, subject string) []byte {
	var credential string
	if said.Name == adminName {
		credential = t.auth.trust.Load().adminHash.String()
	}
	return slices.Concat([]byte(subject+"\x00"+credential+"\x00"), text)
}

// Redeem never fails: the holder of a ticket that is no good is anonymous.
func (t *Tickets) Redeem(ctx context.Context, ticket, subject string) Identity {
	said, err := t.check(ctx, ticket, subject)
	if err != nil {
		return Identity{Caller: Anonymous, Ignored: err}
	}
	return Identity{Caller: wire.Caller{Name: said.Name, Scope: wire.Read, Sources: said.Sources}}
}

var (
	errBadTicket = fault.New(fault.ErrUnauthenticated, "the URL's ticket is not valid for this file: run init again")
	errOldTicket = fault.New(fault.ErrUnauthenticated, "the URL's ticket has expired: run init again")
)

func (t *Tickets) check(ctx context.Context, ticket, subject string) (claims, error) {
	first, second, _ := strings.Cut(ticket, ".")
	text, textErr := base64.RawURLEncoding.DecodeString(first)
	signature, signatureErr := base64.RawURLEncoding.DecodeString(second)
	var said claims
	if textErr != nil || signatureErr != nil || json.Unmarshal(text, &said) != nil {
		return claims{}, errBadTicket
	}
	if t.auth.clock.Now().Unix() > said.Expires {
		return claims{}, errOldTicket
	}
	valid, err := t.keys.verify(ctx, t.signedText(said, text, subject), signature)
	if err != nil {
		return claims{}, err
	}
	if !valid {
		return claims{}, errBadTicket
	}
	if said.TokenID == "" {
		return said, nil
	}
	grant, err := t.auth.grant(ctx, said.TokenID)
	if err != nil {
		return claims{}, err
	}
	return said, t.auth.checkInForce(grant)
}
