package api

import (
	"cmp"
	"context"
	_ "embed"
	"net/http"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

//go:embed openapi.yaml
var openAPI []byte

const (
	typeHTML = "text/html; charset=utf-8"
	typeYAML = "text/yaml; charset=utf-8"
)

var staticTypes = map[string]string{
	".css": "text/css; charset=utf-8",
	".js":  "text/javascript; charset=utf-8",
	".svg": "image/svg+xml",
}

func (a *API) pageRoutes() []route {
	const get = http.MethodGet
	return []route{
		{get, "/", wire.Read, a.page(typeHTML, a.Site.Overview)},
		{get, "/browse", wire.Read, a.page(typeHTML, a.Site.Browse)},
		{get, "/component", wire.Read, a.page(typeHTML, a.Site.Component)},
		{get, "/connect", wire.Read, a.page(typeHTML, a.Site.Connect)},
		{get, "/login", wire.Read, a.login},
		{get, "/static/:file", open, a.static},
	}
}

func (r *request) sendPage(contentType string, body []byte) error {
	header := r.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", web.SecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "private, no-cache")
	_, err := r.w.Write(body)
	return err
}

func (a *API) page(contentType string, render func(context.Context, web.Visit) ([]byte, error)) func(*request) error {
	return func(r *request) error {
		if _, err := a.Catalog.Decisions(); err != nil {
			return err
		}
		body, err := render(r.Context(), web.Visit{Caller: r.caller, Query: r.URL.Query(), Base: a.baseURL(r)})
		if err != nil {
			return err
		}
		return r.sendPage(contentType, body)
	}
}

// baseURL is how the caller reaches the mirror.
func (a *API) baseURL(r *request) string {
	return strings.TrimSuffix(cmp.Or(string(a.Config.Now().PublicURL), r.echo.Scheme()+"://"+r.Host), "/")
}

func (a *API) static(r *request) error {
	file := r.param("file")
	body, err := web.Asset(file)
	if err != nil {
		return fault.Absent("there is no such file")
	}
	return r.sendPage(staticTypes[path.Ext(file)], body)
}

// login makes a browser ask for a token, which it then sends with every page.
func (a *API) login(r *request) error {
	if r.caller.Name == wire.Anonymous {
		return fault.New(fault.ErrUnauthenticated, "give a token as the password, with any user name")
	}
	http.Redirect(r.w, r.Request, "/", http.StatusSeeOther)
	return nil
}

func (a *API) openAPI(r *request) error { return r.sendPage(typeYAML, openAPI) }

// backstage fails on an index that is being rebuilt: the portal would delete what the feed leaves out.
func (a *API) backstage(r *request) error {
	if err := a.Policy.AwaitWholeIndex(r.Context()); err != nil {
		return err
	}
	return a.page(typeYAML, a.Site.Backstage)(r)
}
