package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// SignIn is the state of the form.
type SignIn struct {
	// Next is the path and query to go on to.
	Next string
	// Needed is set if the visitor did not ask for the form, and was going somewhere else.
	Needed bool
	// Problem is why the last token, or the session, does not count. It may be nil.
	Problem error
}

// SignIn renders the form.
func (s *Site) SignIn(v Visit, form SignIn) ([]byte, error) {
	if form.Problem != nil && !errors.Is(form.Problem, artifact.ErrRefused) {
		form.Problem = fault.Unavailable("the mirror cannot check tokens just now") // the cause may name its store
	}
	return render(s, v, "signin", "Sign in", form)
}

type failurePage struct {
	Status             int
	Heading            string
	Message, RequestID string
	// Search is what the visitor may have been looking for.
	Search              string
	MayRetry, MaySignIn bool
	// Health is shown when the mirror itself is in trouble.
	Health []area
}

// failureHeadings are by an error's code.
var failureHeadings = map[string]string{
	"invalid":     "That request cannot be read",
	"denied":      "Denied by a rule",
	"blocked":     "Blocked",
	"refused":     "Not allowed",
	"offline":     "Not held, and the mirror is offline",
	"throttled":   "Too many requests",
	"origin":      "The origin is not answering",
	"corrupt":     "The bytes are not the right ones",
	"unavailable": "The mirror cannot answer just now",
	"absent":      "Not found",
}

// Failure renders an error, with the ways on that suit it.
func (s *Site) Failure(ctx context.Context, v Visit, status int, failure wire.Error) ([]byte, error) {
	page := failurePage{
		Status:    status,
		Heading:   cmp.Or(failureHeadings[failure.Code], http.StatusText(status)),
		Message:   failure.Message,
		RequestID: failure.RequestID,
		MayRetry:  status == http.StatusTooManyRequests || status >= http.StatusInternalServerError,
		MaySignIn: status >= http.StatusForbidden && !v.isAdmin(),
	}
	if status == http.StatusNotFound || failure.Code == "blocked" {
		page.Search = v.Query.Get("name")
		if strings.Count(v.Path, "/") > 1 {
			page.Search = path.Base(v.Path)
		}
	}
	if status < http.StatusInternalServerError || failure.Code == "offline" {
		return render(s, v, "failure", page.Heading, page)
	}
	if !v.isAdmin() {
		page.Message = "An admin sees the cause here. It is also in the mirror's log, under the request's id."
	}
	if s.opts.Policy.CheckScope(v.Caller, wire.Read) == nil {
		page.Health = s.areas(ctx, v)
	}
	return render(s, v, "failure", page.Heading, page)
}
