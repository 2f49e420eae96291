package api

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// answer replies with a result or returns its error.
func answer[T any](r *request, v T, err error) error {
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, v)
}

func (a *API) publish(r *request) error {
	name, err := r.name()
	if err == nil {
		err = cmp.Or(a.Policy.CheckName(r.caller, name), a.Ingest.Limits.CheckSize(r.ContentLength))
	}
	if err != nil {
		return err
	}
	var body io.Reader = upload{r}
	if text := r.query("digest"); text != "" {
		digest, err := artifact.ParseDigest(text)
		size, sizeErr := strconv.ParseInt(r.query("size"), 10, 64)
		if err = cmp.Or(err, sizeErr); err != nil {
			return invalid(err)
		}
		body = verify.Reader(body, artifact.Blob{Digest: digest, Size: size})
	}
	record, err := a.Ingest.Publish(r.Context(), name, body, r.caller.Name)
	return answer(r, record, err)
}

func (a *API) job(name string) func(*request) error {
	return func(r *request) error {
		job, err := decode[wire.Job](r)
		if err != nil {
			return err
		}
		report, err := a.Upkeep.Run(r.Context(), name, job, r.caller.Name)
		return answer(r, report, err)
	}
}

func (a *API) importBundle(r *request) error {
	report, err := a.Upkeep.Import(r.Context(), upload{r}, a.Keys, r.caller.Name)
	return answer(r, report, err)
}

func (a *API) inventory(r *request) error {
	inv, err := a.Upkeep.Inventory(r.Context())
	return answer(r, inv, err)
}

func (a *API) wants(r *request) error {
	wants, err := a.Upkeep.Wants(r.Context())
	return answer(r, wants, err)
}

// liftActions are the audit log's words for the commands that lift a decision.
var liftActions = map[string]string{"unblock": "lift-block", "unpin": "lift-pin", "revoke": "lift-token"}

func (a *API) audit(r *request) error {
	since, err := r.duration("since", 7*24*time.Hour)
	if err != nil {
		return err
	}
	var digest artifact.Digest
	if err := digest.UnmarshalText([]byte(r.query("digest"))); err != nil {
		return invalid(err)
	}
	limit, err := strconv.Atoi(cmp.Or(r.query("limit"), "1000"))
	if err != nil || limit < 1 || limit > 100_000 {
		return fault.Invalid("limit must be from 1 to 100000")
	}
	subject, actor, action := r.query("subject"), r.query("actor"), r.query("action")
	action = cmp.Or(liftActions[action], action)
	spelt, err := subjectOf(subject, true)
	if err != nil {
		spelt = subject // a bundle's or a token's id
	}
	entries, err := a.Activity.Search(r.Context(), time.Now().Add(-since), limit, func(e wire.Entry) bool {
		return (digest.IsZero() || e.Digest == digest || e.Subject == digest.String()) &&
			(subject == "" || e.Subject == subject || e.Subject == spelt) &&
			cmp.Or(actor, e.Actor) == e.Actor && cmp.Or(action, e.Action) == e.Action
	})
	return answer(r, append([]wire.Entry{}, entries...), err)
}
