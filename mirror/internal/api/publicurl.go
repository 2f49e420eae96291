package api

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/labstack/echo/v4"
)

// baseURL is how the caller reaches the mirror.
func (a *API) baseURL(r *request) string {
	return strings.TrimRight(cmp.Or(string(a.Config.Now().PublicURL), r.echo.Scheme()+"://"+r.Host), "/")
}

// publicURL is empty if none is set.
func (a *API) publicURL() url.URL {
	public, err := url.Parse(string(a.Config.Now().PublicURL))
	if err != nil {
		return url.URL{} // the configuration has been checked
	}
	return *public
}

// root is the path that a proxy puts the mirror below, with no slash at its end.
func (a *API) root() string {
	public := a.publicURL()
	return strings.TrimRight(public.EscapedPath(), "/")
}

// serveBelowRoot routes a request whose path still has the root, and reports whether it did. It came round
// the proxy, or through one that passes paths on as they are.
func (a *API) serveBelowRoot(c echo.Context) bool {
	root := a.root()
	rest, found := strings.CutPrefix(c.Request().URL.EscapedPath()+"/", root+"/")
	if root == "" || !found || strings.HasPrefix("/"+rest, root+"/") {
		return false
	}
	plainRoot := strings.TrimRight(a.publicURL().Path, "/")
	inner := c.Request().Clone(c.Request().Context())
	inner.URL.Path = cmp.Or(strings.TrimPrefix(inner.URL.Path, plainRoot), "/")
	inner.URL.RawPath = strings.TrimPrefix(inner.URL.RawPath, root)
	c.Echo().ServeHTTP(c.Response().Writer, inner)
	return true
}

// ownPath returns a path and query that stay below the mirror's root, or else the front page's.
func ownPath(given string) string {
	target, err := url.Parse(given)
	if err != nil || target.Scheme != "" || target.Host != "" || !strings.HasPrefix(given, "/") {
		return "/"
	}
	// A browser reads a backslash as a slash, and resolves dots even if they are escaped.
	if path.Clean(target.Path) != target.Path || strings.Contains(target.Path, `\`) || target.Path == "/login" {
		return "/"
	}
	return target.RequestURI()
}
