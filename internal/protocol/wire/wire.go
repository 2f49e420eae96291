// Package wire holds what crosses between a mirror and its clients, or between
// mirrors in a bundle: requests, answers and errors.
package wire

import (
	"errors"
	"net/http"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Headers of the mirror's own.
const (
	// HeaderRecompressed marks a fresh gzip that stands in for a dropped original.
	HeaderRecompressed = "Planton-Recompressed"
	// HeaderContentDigest names the content, whatever the encoding of the response.
	HeaderContentDigest = "Planton-Content-Digest"
)

// Error is the body of every failed answer.
type Error struct {
	Code      string `json:"code"`
	Message   string `json:"message"`
	RequestID string `json:"requestId,omitempty"`
}

// errorKinds maps between kinds, codes and statuses, the narrowest first.
var errorKinds = []struct {
	kind   error
	code   string
	status int
}{
	{fault.ErrInvalid, "invalid", http.StatusBadRequest},
	{fault.ErrUnauthenticated, "unauthenticated", http.StatusUnauthorized},
	{fault.ErrDenied, "denied", http.StatusForbidden},
	{fault.ErrBlocked, "blocked", http.StatusForbidden},
	{fault.ErrConflict, "conflict", http.StatusConflict},
	{artifact.ErrRefused, "refused", http.StatusForbidden},
	{fault.ErrOffline, "offline", http.StatusServiceUnavailable},
	{fault.ErrThrottled, "throttled", http.StatusTooManyRequests},
	{fault.ErrOrigin, "origin", http.StatusBadGateway},
	{artifact.ErrCorrupt, "corrupt", http.StatusBadGateway},
	{artifact.ErrUnavailable, "unavailable", http.StatusServiceUnavailable},
	{artifact.ErrAbsent, "absent", http.StatusNotFound},
}

// NewError describes err for a client. An error of no kind is an outage.
func NewError(err error) (status int, body Error) {
	for _, k := range errorKinds {
		if errors.Is(err, k.kind) {
			return k.status, Error{Code: k.code, Message: err.Error()}
		}
	}
	return http.StatusServiceUnavailable, Error{Code: "unavailable", Message: err.Error()}
}

// Err reverses [NewError].
func (e Error) Err() error {
	for _, k := range errorKinds {
		if e.Code == k.code {
			return fault.New(k.kind, "%s", e.Message)
		}
	}
	return fault.Unavailable("%s", e.Message)
}

// Pending answers a resolve whose asset is still on its way from the origin.
type Pending struct {
	// Streaming says that the download route would start sending at once.
	Streaming bool `json:"streaming"`
}

// Sources lists the sources that a mirror defines.
type Sources struct {
	Sources source.Set `json:"sources"`
	// AllowedHosts are where the mirror answers for downloads.
	AllowedHosts download.Allowlist `json:"allowedHosts,omitempty"`
}

// Download is what an address gives.
type Download struct {
	Record artifact.Record `json:"record"`
	// Stale says why the origin could not confirm an earlier answer. It is empty if that is not in doubt.
	Stale string `json:"stale,omitempty"`
}

// Latest names a source's newest full release.
type Latest struct {
	Tag string `json:"tag"`
	// Confirmed says that it is the origin's word of the last minutes, and not only the last that is known.
	// A mirror sets it only if it is asked to.
	Confirmed bool `json:"confirmed,omitempty"`
}

// Releases lists a source's newest full releases, newest first.
type Releases struct {
	Tags []string `json:"tags"`
}

// Caller is who the mirror takes a client to be.
type Caller struct {
	Name    string   `json:"name"`
	Scope   Scope    `json:"scope"`
	Sources []string `json:"sources,omitempty"`
}

// Anonymous is the name of a caller with no credentials.
const Anonymous = "anonymous"

// Scope is what a caller may do. Each includes those before it.
type Scope string

// The scopes.
const (
	Read    Scope = "read"
	Publish Scope = "publish"
	Admin   Scope = "admin"
)

// Allows reports whether s includes need.
func (s Scope) Allows(need Scope) bool {
	order := []Scope{Read, Publish, Admin}
	return slices.Index(order, s) >= slices.Index(order, need)
}

// Records is one page of names.
type Records struct {
	Records []artifact.Record `json:"records"`
	// Next is passed as "after" for the next page. The last page has none.
	Next string `json:"next,omitempty"`
}

// Assets lists the asset names of a release.
type Assets struct {
	Assets []string `json:"assets"`
	// Digests are those of the originals that the mirror holds, by which a child sees that a name has other bytes now.
	// Mirrors that answer an outage with what they hold leave it out.
	Digests map[string]artifact.Digest `json:"digests,omitzero"`
	// Unlisted are the engines whose modules the origin does not list: it is still
	// publishing them, or the release is older than manifests.
	Unlisted []contract.Engine `json:"unlisted,omitempty"`
	// HeldOnly says that there was no origin's list to add to what the mirror holds.
	HeldOnly bool `json:"heldOnly,omitempty"`
}
