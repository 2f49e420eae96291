package api

import (
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/decide"
)

func (r *request) actor() decide.Actor { return decide.Actor{Name: r.caller.Name, Address: r.address} }

func (a *API) decisions(r *request) error {
	events, err := a.Decider.List(r.Context(), wire.EventKind(r.query("kind")))
	return answer(r, events, err)
}

func (a *API) decide(r *request) error {
	asked, err := decode[wire.Decision](r)
	if err != nil {
		return err
	}
	if len(asked.Files) > 0 {
		decided, err := a.Decider.PinLock(r.Context(), r.actor(), asked)
		return answer(r, decided, err)
	}
	decided, err := a.Decider.Decide(r.Context(), r.actor(), asked.Event)
	return answer(r, decided, err)
}

func (a *API) issueToken(r *request) error {
	grant, err := decode[wire.Grant](r)
	if err != nil {
		return err
	}
	token, err := a.Decider.IssueToken(r.Context(), r.actor(), grant)
	return answer(r, token, err)
}

func (a *API) approved(r *request) error {
	records, err := a.Decider.Approved(r.Context(), r.caller)
	return answer(r, wire.Records{Records: records}, err)
}
