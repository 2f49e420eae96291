package api

import (
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
)

// request is one exchange.
type request struct {
	*http.Request
	w    *response
	echo echo.Context
	id   string
	// identity is what the credentials prove, and caller who the request is made as.
	identity auth.Identity
	caller   wire.Caller
	// ignored says why a credential that was offered counts for nothing.
	ignored error
	// signedIn is set if the identity is that of a browser's session.
	signedIn bool
	// address is the peer's, without its port.
	address string
	// uploading is set once the body has been asked for.
	uploading bool
}

// wrap gives a handler its caller, and turns its error into an answer, a metric and a log line.
func (a *API) wrap(rt route) echo.HandlerFunc {
	succeeded := a.Metrics.Requests.WithLabelValues(rt.path, "200")
	quiet := rt.isQuiet()
	return func(c echo.Context) error {
		began := time.Now()
		r := a.newRequest(c)
		err := a.handle(rt, r)
		broken := err != nil && r.w.started()
		if err != nil && !broken {
			a.fail(r, err)
		}

		if r.w.status == http.StatusOK && !broken {
			succeeded.Inc()
		} else {
			a.Metrics.Requests.WithLabelValues(rt.path, strconv.Itoa(r.w.status)).Inc()
		}
		a.logRequest(r, quiet, began, err)
		if broken {
			panic(http.ErrAbortHandler) // net/http's way to cut a response, so that it cannot pass for a whole one
		}
		return nil
	}
}

// isQuiet picks probes and look-ups, which are too many to log. The audit log has who fetched what.
func (rt route) isQuiet() bool {
	if rt.scope == open {
		return true
	}
	isAPIRead := rt.method == http.MethodGet && strings.HasPrefix(rt.path, "/v1/")
	return isAPIRead && !strings.HasPrefix(rt.path, "/v1/content")
}

func (a *API) newRequest(c echo.Context) *request {
	// echo's own wrapper has no ReadFrom, and would turn sendfile into a copy.
	r := &request{Request: c.Request(), w: &response{ResponseWriter: c.Response().Writer}, echo: c}
	r.id = a.requestID(r.Header.Get("X-Request-Id"))
	r.w.Header()["X-Request-Id"] = []string{r.id}
	r.address, _, _ = net.SplitHostPort(r.RemoteAddr)
	return r
}

var plainID = regexp.MustCompile(`^[\w.-]{1,64}$`)

// requestID returns the id that the caller gave if that is safe to repeat, or else a new one.
func (a *API) requestID(given string) string {
	if given != "" && plainID.MatchString(given) {
		return given
	}
	return a.instance + "-" + strconv.FormatUint(a.requests.Add(1), 36)
}

func (a *API) logRequest(r *request, quiet bool, began time.Time, err error) {
	level := slog.LevelInfo
	if err == nil && quiet {
		level = slog.LevelDebug
	} else if r.w.status >= http.StatusInternalServerError {
		level = slog.LevelWarn
	}
	if !a.Log.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("id", r.id),
		slog.String("method", r.Method),
		slog.String("path", r.URL.Path),
		slog.Int("status", r.w.status),
		slog.Int64("bytes", r.w.sent),
		slog.Duration("took", time.Since(began)),
		slog.String("caller", r.caller.Name),
		slog.String("address", r.address),
	}
	if err != nil {
		attrs = append(attrs, slog.String("error", err.Error()))
	}
	if r.ignored != nil {
		attrs = append(attrs, slog.String("ignored", r.ignored.Error()))
	}
	a.Log.LogAttrs(r.Context(), level, "request", attrs...)
}
