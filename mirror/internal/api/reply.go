package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

var (
	typeJSON = []string{"application/json"}
	noStore  = []string{"no-store"}
)

// answer replies with a result or returns its error.
func answer[T any](r *request, v T, err error) error {
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, v)
}

func reply[T any](r *request, status int, v T) error {
	header := r.w.Header()
	header["Content-Type"] = typeJSON
	header["Cache-Control"] = noStore
	if r.ignored != nil && status < http.StatusBadRequest { // no cache keeps this answer, to show it to another caller
		header.Set(wire.HeaderIgnored, url.PathEscape(fmt.Sprintf("%.400s", r.ignored)))
	}
	r.w.WriteHeader(status)
	return json.NewEncoder(r.w).Encode(v)
}

func (r *request) text(s string) error {
	r.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := io.WriteString(r.w, s)
	return err
}

// statusClientGone is nginx's code for a client that left before the answer.
const statusClientGone = 499

func (a *API) fail(r *request, err error) {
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
	if wantsPage(r.Request) && status != statusClientGone && a.showFailure(r, status, body) {
		return
	}
	_ = reply(r, status, body) // the client has gone
}

// unrouted answers a request that reached no handler. Handlers answer their own errors.
func (a *API) unrouted(err error, c echo.Context) {
	if a.serveBelowRoot(c) {
		return
	}
	status, body := wire.NewError(fault.Absent("there is no such route; the API is described at /v1/openapi.yaml"))
	if errors.Is(err, echo.ErrMethodNotAllowed) {
		status = http.StatusMethodNotAllowed
		body = wire.Error{Code: "invalid", Message: "the route does not take this method"}
	}
	if wantsPage(c.Request()) && a.showFailure(a.newRequest(c), status, body) {
		return
	}
	_ = c.JSON(status, body) // the client has gone
}
