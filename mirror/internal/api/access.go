package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// handle finds out who is calling, and runs the route if they may use it.
// A credential only ever adds to what its holder could do without it.
func (a *API) handle(rt route, r *request) error {
	if rt.scope == open {
		return rt.handle(r)
	}
	// A browser that has signed in sends its token by itself, also when another site tells it to.
	if err := new(http.CrossOriginProtection).Check(r.Request); err != nil {
		return fault.Refused("%w", err)
	}
	identity := a.Auth.Identify(r.Request)
	r.caller, r.ignored = identity.Caller, identity.Ignored
	if identity.Certified && rt.scope == wire.Read {
		r.caller.Sources = nil // the certificate reads every source
	}
	if err := a.authorize(rt, r); err != nil {
		return r.explain(err)
	}
	key := r.caller.Name
	if key == wire.Anonymous {
		key = r.address
	}
	done, err := a.limiter.Admit(key)
	if err != nil {
		return err
	}
	defer done()

	err = rt.handle(r)
	if errors.Is(err, policy.ErrOutOfReach) && rt.scope == wire.Read && !a.Config.RequireToken && r.w.status == 0 {
		r.caller, r.ignored = auth.Anonymous, err
		err = rt.handle(r)
	}
	if errors.Is(err, fault.ErrUnauthenticated) {
		return r.explain(err)
	}
	return err
}

func (a *API) authorize(rt route, r *request) error {
	if r.caller.Name == wire.Anonymous && (a.Config.RequireToken || rt.scope != wire.Read) {
		return fault.New(fault.ErrUnauthenticated, "this needs a valid token with the %s scope: set PLANTON_TOKEN", rt.scope)
	}
	if !r.caller.Scope.Allows(rt.scope) {
		return fault.Refused("%s has the %s scope, and this needs %s", r.caller.Name, r.caller.Scope, rt.scope)
	}
	if rt.scope == wire.Read || len(r.caller.Sources) == 0 {
		return nil
	}
	// A limited caller may read more than its own sources, but changes no others.
	src, err := r.source()
	if err != nil {
		return err
	}
	_, err = a.Policy.CheckSource(r.caller, src)
	return err
}

// explain puts the reason why a credential was ignored before the refusal that followed from it.
// The kind is the reason's, so that an issuer's outage does not pass for a refusal.
func (r *request) explain(refusal error) error {
	if r.ignored == nil {
		return refusal
	}
	return fmt.Errorf("%w; without it, %s", r.ignored, refusal.Error())
}
