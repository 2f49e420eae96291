package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
)

// handle runs a route, and audits its refusal.
func (a *API) handle(rt route, r *request) error {
	err := a.admit(rt, r)
	if errors.Is(err, artifact.ErrRefused) || errors.Is(err, fault.ErrThrottled) {
		a.noteRefusal(r, err)
	}
	return err
}

// admit finds out who is calling, and runs the route if they may use it.
// A credential only ever adds to what its holder could do without it.
func (a *API) admit(rt route, r *request) error {
	if rt.scope == open {
		return rt.handle(r)
	}
	// A browser that has signed in sends its token by itself, also when another site tells it to.
	if err := new(http.CrossOriginProtection).Check(r.Request); err != nil {
		return fault.Refused("%w", err)
	}
	r.identity = a.identify(rt, r)
	r.caller = r.identity.CallerFor(rt.scope)
	r.ignored = r.identity.Ignored
	if err := a.authorize(rt, r); err != nil {
		return r.explain(err)
	}
	cfg := a.Config.Now()
	a.limiter.SetLimits(cfg.RateLimit, cfg.MaxInFlight)
	done, err := a.limiter.Admit(r.limitKey())
	if err != nil {
		return err
	}
	defer done()

	err = rt.handle(r)
	if a.anyoneMightRead(rt, r, err) {
		r.caller = auth.Anonymous
		r.ignored = err
		err = rt.handle(r)
	}
	if errors.Is(err, fault.ErrUnauthenticated) {
		return r.explain(err)
	}
	return err
}

// limitKey tells anonymous callers apart by their address.
func (r *request) limitKey() string {
	if r.caller.Name == wire.Anonymous {
		return r.address
	}
	return r.caller.Name
}

// anyoneMightRead reports whether a request that its token's limits stopped is worth trying without the token.
func (a *API) anyoneMightRead(rt route, r *request, err error) bool {
	if !errors.Is(err, policy.ErrOutOfReach) || r.w.started() {
		return false
	}
	return a.Policy.CheckScope(auth.Anonymous, rt.scope) == nil
}

func (a *API) authorize(rt route, r *request) error {
	if err := a.Policy.CheckScope(r.caller, rt.scope); err != nil {
		return err
	}
	if rt.scope == wire.Read || len(r.caller.Sources) == 0 {
		return nil
	}
	// A limited caller may read more than its own sources, but changes no others.
	src, err := r.source()
	if err != nil {
		return err
	}
	_, err = a.Policy.CheckSource(r.caller, src.String())
	return err
}

// checkRecord refuses a record that the caller may not read, and a plugin or CLI that holds a blocked file.
func (a *API) checkRecord(r *request, record artifact.Record) error {
	if err := a.Policy.Check(r.caller, record); err != nil || !deltabase.IsVersioned(record.Name) {
		return err
	}
	d, err := a.Catalog.Decisions()
	if err != nil || !d.BlocksAnyDigest() {
		return err
	}
	files, err := a.Ingest.Tree(r.Context(), record)
	if errors.Is(err, trees.ErrNoTree) {
		return nil
	}
	if err != nil {
		return err
	}
	return d.BlockedFile(record.Name, files)
}

// usableSource returns a source's definition, if the caller may use it.
func (a *API) usableSource(r *request, name string) (source.Source, error) {
	d, err := a.Policy.CheckSource(r.caller, name)
	if err != nil {
		return source.Source{}, err
	}
	return a.Policy.SourcesAt(d).Get(name), nil
}

// explain puts the reason why a credential was ignored before the refusal that followed from it.
// The kind is the reason's, so that an issuer's outage does not pass for a refusal.
func (r *request) explain(refusal error) error {
	if r.ignored == nil {
		return refusal
	}
	return fmt.Errorf("%w; without it, %s", r.ignored, refusal.Error())
}

func (a *API) whoami(r *request) error { return reply(r, http.StatusOK, r.caller) }

func (a *API) sources(r *request) error {
	sources, err := a.Policy.SourcesFor(r.caller)
	if err != nil {
		return err
	}
	hosts, err := a.Policy.AllowedHosts()
	return answer(r, wire.Sources{Sources: sources, AllowedHosts: hosts}, err)
}
