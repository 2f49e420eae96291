package api

import (
	"net/http"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

// wantsPage reports whether a person is waiting to read the answer. A browser that navigates asks for HTML first.
func wantsPage(r *http.Request) bool {
	accept := r.Header.Get("Accept")
	if !strings.HasPrefix(accept, "text/html") {
		return false
	}
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	// Over plain HTTP a browser names no mode. Java's own client asks for HTML first too, but not for this.
	return strings.Contains(accept, "application/xhtml+xml")
}

func (a *API) visit(r *request) web.Visit {
	return web.Visit{
		Caller:   r.caller,
		SignedIn: r.signedIn,
		Path:     r.URL.EscapedPath(),
		Query:    r.URL.Query(),
		Base:     a.baseURL(r),
		Root:     a.root(),
		Header:   r.Header,
	}
}

// showFailure answers with a page that says what went wrong, and where to go from there. It reports whether it did.
func (a *API) showFailure(r *request, status int, failure wire.Error) bool {
	if err := a.failInBrowser(r, status, failure); err != nil && !r.w.started() {
		a.Log.Error("cannot render the page of an error", "error", err)
	}
	return r.w.started()
}

func (a *API) failInBrowser(r *request, status int, failure wire.Error) error {
	if r.identity.Caller.Name == "" { // the route is open, or there is none
		r.identity = a.resume(r, a.Auth.Identify(r.Request))
	}
	r.caller = r.identity.CallerFor(wire.Read) // after a second try it was anonymous
	if status == http.StatusUnauthorized {
		// For Basic, the browser would cover the page with a dialog of its own.
		r.w.Header().Set("WWW-Authenticate", `Bearer realm="planton-mirror"`)
		return a.askToSignIn(r, status, web.SignIn{Next: r.wayBack(), Needed: true, Problem: r.ignored})
	}
	body, err := a.Site.Failure(r.Context(), a.visit(r), status, failure)
	if err != nil {
		return err
	}
	return r.sendPage(status, typeHTML, body)
}

// wayBack is where a visitor was going.
func (r *request) wayBack() string {
	if r.URL.Path != "/login" {
		return r.URL.RequestURI()
	}
	return r.FormValue("next")
}
