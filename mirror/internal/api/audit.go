package api

import (
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/decide"
)

const (
	usualAuditAge     = 7 * 24 * time.Hour
	usualAuditEntries = 1000
	maxAuditEntries   = 100_000
)

func (a *API) audit(r *request) error {
	since, err := r.duration("since", usualAuditAge)
	if err != nil {
		return err
	}
	digest, err := r.digest("digest")
	if err != nil {
		return err
	}
	limit, err := r.count("limit", usualAuditEntries, maxAuditEntries)
	if err != nil {
		return err
	}
	filter := auditFilter{
		digest:  digest,
		subject: r.query("subject"),
		actor:   r.query("actor"),
		action:  decide.AuditAction(r.query("action")),
	}
	filter.speltSubject, err = decide.ParseSubject(filter.subject)
	if err != nil {
		filter.speltSubject = filter.subject // a bundle's or a token's id
	}
	entries, err := a.Activity.Search(r.Context(), a.Clock.Now().Add(-since), limit, filter.matches)
	if entries == nil {
		entries = []wire.Entry{}
	}
	return answer(r, entries, err)
}

// auditFilter picks entries. A field that is zero picks all.
type auditFilter struct {
	digest        artifact.Digest
	actor, action string
	// subject is as it was typed, and speltSubject as a decision would have it.
	subject, speltSubject string
}

func (f auditFilter) matches(e wire.Entry) bool {
	if !f.digest.IsZero() && e.Digest != f.digest && e.Subject != f.digest.String() {
		return false
	}
	if f.subject != "" && e.Subject != f.subject && e.Subject != f.speltSubject {
		return false
	}
	if f.actor != "" && e.Actor != f.actor {
		return false
	}
	return f.action == "" || e.Action == f.action
}
