package api

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
)

// decisions lists the last word on every subject, withdrawals included, so that they can travel.
func (a *API) decisions(r *request) error {
	d, err := a.Catalog.FreshDecisions(r.Context())
	if err != nil {
		return err
	}
	events := []wire.Event{}
	for _, kind := range []wire.EventKind{wire.Block, wire.Approve, wire.Pin, wire.Token, wire.Define, wire.Newest} {
		for _, e := range d.History(kind) {
			if e.Grant != nil {
				e.Grant = &wire.Grant{Caller: e.Grant.Caller, Expires: e.Grant.Expires}
			}
			if cmp.Or(r.query("kind"), string(kind)) == string(kind) {
				events = append(events, e)
			}
		}
	}
	return reply(r, http.StatusOK, events)
}

// subjectOf returns a digest, a name or, if release is allowed, OWNER/REPO/TAG, in its one spelling.
func subjectOf(text string, release bool) (string, error) {
	if digest, err := artifact.ParseDigest(text); err == nil {
		return digest.String(), nil
	}
	if name, err := artifact.ParseName(text + "/x"); err == nil && release && strings.Count(text, "/") == 2 {
		return name.Source() + "/" + name.Tag(), nil
	}
	name, err := artifact.ParseName(text)
	if err != nil {
		return "", fault.Invalid("%.100q is neither a digest nor OWNER/REPO/TAG/ASSET", text)
	}
	return name.String(), nil
}

func (a *API) decide(r *request) error {
	asked, err := decode[wire.Event](r)
	if err != nil {
		return err
	}
	d, err := a.Catalog.FreshDecisions(r.Context())
	if err != nil {
		return err
	}
	e := wire.Event{Kind: asked.Kind, Subject: asked.Subject, Lifted: asked.Lifted, Reason: asked.Reason, Actor: r.caller.Name}
	switch {
	case e.Kind == wire.Block && !e.Lifted && strings.TrimSpace(e.Reason) == "":
		err = fault.Invalid("a block needs a reason, which clients will show: pass --reason")
	case e.Kind == wire.Block || e.Kind == wire.Pin:
		e.Subject, err = subjectOf(e.Subject, e.Kind == wire.Pin)
	case e.Kind == wire.Approve && !e.Lifted:
		e.Subject, e.Value, err = a.approval(r.Context(), e.Subject, asked.Value)
	case e.Kind == wire.Token && e.Lifted:
		e.Subject, err = tokenID(d, e.Subject)
	default:
		err = fault.Invalid("a decision is a block, a pin, an approval, or the lifting of a block, a pin or a token")
	}
	if err != nil {
		return err
	}
	if e.Lifted {
		if err := checkInForce(d, e); err != nil {
			return err
		}
	}
	e, err = a.commit(r, e)
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, wire.Decided{Event: e, Warning: a.warningFor(r, e)})
}

// commit records a decision, and audits it.
func (a *API) commit(r *request, e wire.Event) (wire.Event, error) {
	e, err := a.Catalog.Decide(r.Context(), e)
	if err != nil {
		return e, err
	}
	entry := wire.Entry{Actor: e.Actor, Address: r.address, Action: string(e.Kind), Subject: e.Subject, Detail: strings.TrimSpace(e.Value + " " + e.Reason)}
	if e.Lifted {
		entry.Action = "lift-" + entry.Action
	}
	a.Activity.Add(entry)
	_ = a.Activity.Flush(r.Context()) // the event itself names its actor, and a failed flush is tried again
	return e, nil
}

var tokenName = regexp.MustCompile(`^[\w.@-]{1,64}$`)

func (a *API) issueToken(r *request) error {
	grant, err := decode[wire.Grant](r)
	for i := range grant.Sources {
		grant.Sources[i] = strings.ToLower(grant.Sources[i])
	}
	switch {
	case err != nil:
		return err
	case !tokenName.MatchString(grant.Name) || !grant.Scope.Allows(wire.Read):
		return fault.Invalid("a token needs a name of letters, digits and . _ - @, and the scope read, publish or admin")
	case grant.Scope == wire.Admin && len(grant.Sources) > 0:
		return fault.Invalid("an admin token cannot be limited by source, since it can issue others")
	}
	if err := cmp.Or(glob.Check(grant.Sources), serverconfig.CheckSourcePatterns(grant.Sources)); err != nil {
		return err
	}
	token, e := auth.Issue(grant)
	e.Actor, e.Reason = r.caller.Name, grant.Name
	_, err = a.commit(r, e)
	return answer(r, wire.NewToken{ID: e.Subject, Token: token}, err)
}
