package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

const (
	sessionCookie = "planton_mirror_session"
	maxForm       = 32 << 10
)

// withSession adds a browser's session to an identity. A session only ever reads.
func (a *API) withSession(r *request, identity auth.Identity, route string) auth.Identity {
	if r.Header.Get("Cookie") == "" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return identity
	}
	// Another site may link to a page. Any other route could make the mirror fetch something.
	if r.isFromElsewhere() && !slices.Contains(pagePaths, route) {
		return identity
	}
	return a.resume(r, identity)
}

func (a *API) resume(r *request, identity auth.Identity) auth.Identity {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return identity
	}
	identity, r.signedIn = a.Auth.Resume(r.Context(), cookie.Value, identity)
	return identity
}

func (r *request) isFromElsewhere() bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "cross-site" || site == "same-site"
}

// login shows a browser the form. A program is asked for a token as its password.
func (a *API) login(r *request) error {
	if wantsPage(r.Request) {
		return a.askToSignIn(r, http.StatusOK, web.SignIn{Next: r.query("next"), Problem: r.ignored})
	}
	if r.caller.Name == wire.Anonymous {
		return fault.New(fault.ErrUnauthenticated, "give a token as the password, with any user name")
	}
	a.sendOn(r, "/")
	return nil
}

func (a *API) askToSignIn(r *request, status int, form web.SignIn) error {
	form.Next = ownPath(form.Next)
	body, err := a.Site.SignIn(a.visit(r), form)
	if err != nil {
		return err
	}
	return r.sendPage(status, typeHTML, body)
}

func (a *API) signIn(r *request) error {
	if err := a.readOwnForm(r); err != nil {
		return err
	}
	done, err := a.limiter.Admit(r.address)
	if err != nil {
		return err
	}
	defer done()

	session, caller, err := a.Auth.BeginSession(r.Context(), strings.TrimSpace(r.PostForm.Get("token")))
	if err != nil {
		r.ignored = err
		return err
	}
	r.caller = caller
	a.setSession(r, session, int(auth.SessionLife.Seconds()))
	a.sendOn(r, ownPath(r.PostForm.Get("next")))
	return nil
}

func (a *API) signOut(r *request) error {
	if err := a.readOwnForm(r); err != nil {
		return err
	}
	a.setSession(r, "", -1)
	a.sendOn(r, "/")
	return nil
}

// readOwnForm refuses a form that another site has sent.
func (a *API) readOwnForm(r *request) error {
	public := a.publicURL()
	// Over plain HTTP a browser gives only its Origin, which is not the Host that a proxy passes on.
	isPublic := public.Host != "" && r.Header.Get("Origin") == public.Scheme+"://"+public.Host
	if err := new(http.CrossOriginProtection).Check(r.Request); err != nil && !isPublic {
		return fault.Refused("the form came from another site, or through a proxy that public-url does not name")
	}
	r.Body = http.MaxBytesReader(r.w, r.Body, maxForm)
	return invalid(r.ParseForm())
}

func (a *API) setSession(r *request, session string, seconds int) {
	path := a.root()
	if path == "" {
		path = "/"
	}
	http.SetCookie(r.w, &http.Cookie{
		Name:     sessionCookie,
		Value:    session,
		Path:     path,
		MaxAge:   seconds,
		HttpOnly: true,
		Secure:   strings.HasPrefix(a.baseURL(r), "https:"),
		SameSite: http.SameSiteLaxMode,
	})
}

// sendOn redirects to one of the mirror's own paths.
func (a *API) sendOn(r *request, path string) {
	r.w.Header()["Cache-Control"] = noStore
	r.w.Header().Set("Location", a.root()+path)
	r.w.WriteHeader(http.StatusSeeOther)
}
