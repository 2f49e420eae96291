package api

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// request is one exchange.
type request struct {
	*http.Request
	w      *response
	echo   echo.Context
	id     string
	caller wire.Caller
	// ignored says why a credential that was offered counts for nothing.
	ignored error
	// address is the peer's, without its port.
	address string
	// uploading is set once the body has been asked for.
	uploading bool
}

var requestID = regexp.MustCompile(`^[\w.-]{1,64}$`)

// wrap gives a handler its caller, and turns its error into an answer, a metric and a log line.
func (a *API) wrap(rt route) echo.HandlerFunc {
	succeeded := a.Metrics.Requests.WithLabelValues(rt.path, "200")
	// Probes and look-ups are too many to log, and the audit log has who fetched what.
	quiet := rt.scope == open || rt.method == http.MethodGet && strings.HasPrefix(rt.path, "/v1/") && !strings.HasPrefix(rt.path, "/v1/content")
	return func(c echo.Context) error {
		began := time.Now()
		// echo's own wrapper has no ReadFrom, and would turn sendfile into a copy.
		r := &request{Request: c.Request(), w: &response{ResponseWriter: c.Response().Writer}, echo: c}
		if r.id = r.Header.Get("X-Request-Id"); r.id == "" || !requestID.MatchString(r.id) {
			r.id = a.instance + "-" + strconv.FormatUint(a.requests.Add(1), 36)
		}
		r.w.Header()["X-Request-Id"] = []string{r.id}
		r.address, _, _ = net.SplitHostPort(r.RemoteAddr)

		err := a.handle(rt, r)
		broken, level := err != nil && r.w.status != 0, slog.LevelInfo
		if err != nil && !broken {
			r.fail(err)
		}
		if r.w.status == http.StatusOK && !broken {
			succeeded.Inc()
		} else {
			a.Metrics.Requests.WithLabelValues(rt.path, strconv.Itoa(r.w.status)).Inc()
		}
		if err == nil && quiet {
			level = slog.LevelDebug
		} else if r.w.status >= http.StatusInternalServerError {
			level = slog.LevelWarn
		}
		if a.Log.Enabled(r.Context(), level) {
			attrs := []slog.Attr{slog.String("id", r.id), slog.String("method", r.Method), slog.String("path", r.URL.Path), slog.Int("status", r.w.status),
				slog.Int64("bytes", r.w.sent), slog.Duration("took", time.Since(began)), slog.String("caller", r.caller.Name), slog.String("address", r.address)}
			if err != nil {
				attrs = append(attrs, slog.String("error", err.Error()))
			}
			if r.ignored != nil {
				attrs = append(attrs, slog.String("ignored", r.ignored.Error()))
			}
			a.Log.LogAttrs(r.Context(), level, "request", attrs...)
		}
		if broken {
			panic(http.ErrAbortHandler) // net/http's way to cut a response, so that it cannot pass for a whole one
		}
		return nil
	}
}

// statusClientGone is nginx's code for a client that left before the answer.
const statusClientGone = 499

func (r *request) fail(err error) {
	status, body := wire.NewError(err)
	body.RequestID = r.id
	header := r.w.Header()
	for _, name := range []string{"Etag", "Content-Length", "Content-Encoding"} {
		header.Del(name)
	}
	switch {
	case r.Context().Err() != nil:
		status = statusClientGone
	case status == http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Basic realm="planton-mirror"`)
	case status == http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	}
	if r.uploading && r.ProtoMajor == 1 { // HTTP/2 can end a stream's upload by itself
		header.Set("Connection", "close")
		defer r.linger()
	}
	_ = reply(r, status, body) // the client has gone
}

var (
	typeJSON = []string{"application/json"}
	noStore  = []string{"no-store"}
)

func reply[T any](r *request, status int, v T) error {
	r.w.Header()["Content-Type"], r.w.Header()["Cache-Control"] = typeJSON, noStore
	if r.ignored != nil && status < http.StatusBadRequest { // no cache keeps this answer, to show it to another caller
		r.w.Header().Set(wire.HeaderIgnored, url.PathEscape(fmt.Sprintf("%.400s", r.ignored)))
	}
	r.w.WriteHeader(status)
	return json.NewEncoder(r.w).Encode(v)
}

func (r *request) text(s string) error {
	r.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := io.WriteString(r.w, s)
	return err
}

// param returns a path parameter, unescaped. The router works on the raw path
// only when that differs from the decoded one.
func (r *request) param(key string) string {
	value := r.echo.Param(key)
	if r.URL.RawPath != "" {
		if plain, err := url.PathUnescape(value); err == nil {
			return plain
		}
	}
	return value
}

func (r *request) query(key string) string {
	if r.URL.RawQuery == "" {
		return ""
	}
	return r.echo.QueryParam(key)
}

func (r *request) source() (string, error) {
	name, err := artifact.NewName(r.param("owner")+"/"+r.param("repo"), "v0", "x")
	return name.Source(), invalid(err)
}

func (r *request) name() (artifact.Name, error) {
	name, err := artifact.NewName(r.param("owner")+"/"+r.param("repo"), r.param("tag"), r.param("asset"))
	return name, invalid(err)
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return fault.Invalid("%w", err)
}
