package api

import (
	"context"
	_ "embed"
	"net/http"
	"path"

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

// pagePaths are the routes that only show what the mirror knows.
var pagePaths = []string{"/", "/browse", "/component", "/asset", "/connect", "/login"}

func (a *API) pageRoutes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, "/", wire.Read, a.page(typeHTML, a.Site.Overview)},
		{get, "/browse", wire.Read, a.page(typeHTML, a.Site.Browse)},
		{get, "/component", wire.Read, a.page(typeHTML, a.Site.Component)},
		{get, "/asset", wire.Read, a.page(typeHTML, a.Site.Asset)},
		{get, "/connect", wire.Read, a.page(typeHTML, a.Site.Connect)},
		{get, "/login", wire.Read, a.login},
		{post, "/login", open, a.signIn},
		{post, "/logout", open, a.signOut},
		{get, "/static/:file", open, a.static},
	}
}

func (r *request) sendPage(status int, contentType string, body []byte) error {
	header := r.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", web.SecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "private, no-cache")
	if contentType == typeHTML {
		header.Set("Cache-Control", "private, no-store") // or Back would show it after signing out
		header.Set("Accept-CH", web.PlatformHint)
	}
	r.w.WriteHeader(status)
	_, err := r.w.Write(body)
	return err
}

func (a *API) page(contentType string, render func(context.Context, web.Visit) ([]byte, error)) func(*request) error {
	return func(r *request) error {
		if _, err := a.Catalog.Decisions(); err != nil {
			return err
		}
		body, err := render(r.Context(), a.visit(r))
		if err != nil {
			return err
		}
		return r.sendPage(http.StatusOK, contentType, body)
	}
}

func (a *API) static(r *request) error {
	file := r.param("file")
	body, err := web.Static(file)
	if err != nil {
		return fault.Absent("there is no such file")
	}
	return r.sendPage(http.StatusOK, staticTypes[path.Ext(file)], body)
}

func (a *API) openAPI(r *request) error { return r.sendPage(http.StatusOK, typeYAML, openAPI) }

// backstage fails on an index that is being rebuilt: the portal would delete what the feed leaves out.
func (a *API) backstage(r *request) error {
	if err := a.Policy.AwaitWholeIndex(r.Context()); err != nil {
		return err
	}
	return a.page(typeYAML, a.Site.Backstage)(r)
}
