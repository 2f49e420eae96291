package api

import (
	_ "embed"
	"net/http"
	"path"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

//go:embed openapi.yaml
var openAPI []byte

func (r *request) send(contentType string, body []byte) error {
	header := r.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", web.SecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "private, no-cache")
	_, err := r.w.Write(body)
	return err
}

func (a *API) page(contentType string, render func(web.Visit) ([]byte, error)) func(*request) error {
	return func(r *request) error {
		if _, err := a.Catalog.Decisions(); err != nil {
			return err
		}
		body, err := render(web.Visit{Context: r.Context(), Caller: r.caller, Query: r.URL.Query(), Base: a.baseURL(r)})
		if err != nil {
			return err
		}
		return r.send(contentType, body)
	}
}

func (a *API) static(r *request) error {
	body, err := web.Asset(r.param("file"))
	if err != nil {
		return fault.Absent("there is no such file")
	}
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	return r.send(types[path.Ext(r.param("file"))], body)
}

// login makes a browser ask for a token, which it then sends with every page.
func (a *API) login(r *request) error {
	if r.caller.Name == wire.Anonymous {
		return fault.New(fault.ErrUnauthenticated, "give a token as the password, with any user name")
	}
	http.Redirect(r.w, r.Request, "/", http.StatusSeeOther)
	return nil
}

const typeYAML = "text/yaml; charset=utf-8"

func (a *API) openAPI(r *request) error { return r.send(typeYAML, openAPI) }

// backstage fails on an index that is being rebuilt: the portal would delete what the feed leaves out.
func (a *API) backstage(site *web.Site) func(*request) error {
	return func(r *request) error {
		if err := a.current(r); err != nil {
			return err
		}
		return a.page(typeYAML, site.Backstage)(r)
	}
}
