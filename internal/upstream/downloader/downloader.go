// Package downloader fetches what an address of package download gives, from where it is published.
// It sends no credential, and uses nothing but HTTPS.
package downloader

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Options configure a Downloader.
type Options struct {
	// Transport is copied for its settings. None of its connections is shared.
	Transport *http.Transport
	// Stall and Observe are as in [httpget.Client].
	Stall   time.Duration
	Observe func(*http.Response)
	// Bounds are where a mirror may go. Nil is anywhere, for a user's own requests.
	Bounds *Bounds
}

// Downloader is safe for concurrent use. An outage, or an answer that makes no sense, is never absent.
type Downloader struct {
	guard  *guard
	client *httpget.Client
}

// New makes no request.
func New(opts Options) *Downloader {
	g := newGuard(opts.Transport, opts.Bounds)
	return &Downloader{guard: g, client: &httpget.Client{Transport: g, Stall: opts.Stall, Observe: opts.Observe}}
}

// SetBounds applies to the requests that start from now on.
func (d *Downloader) SetBounds(bounds Bounds) { d.guard.bounds.Store(&bounds) }

// Close drops the idle connections.
func (d *Downloader) Close() { d.guard.close() }

// ErrUnchanged is the answer to a question whose validators still hold.
var ErrUnchanged = errors.New("it has not changed")

// Question asks for what an address gives now.
type Question struct {
	Address download.Address
	// Known came with the answer that the caller holds.
	Known download.Validators
	// Once turns retries off, for a caller that has an earlier answer to fall back on.
	Once bool
}

// Answer is a download on its way.
type Answer struct {
	Body io.ReadCloser
	// Size is -1 if it is not known.
	Size       int64
	Validators download.Validators
	// From is where these bytes can be had again: for a tag, that is its manifest's digest.
	From download.Address
}

// Name returns the answer's name, given the digest of its body.
func (a *Answer) Name(content artifact.Digest) artifact.Name {
	if name, ok := a.From.FixedName(); ok {
		return name
	}
	return a.From.NameOf(content)
}

// Open starts a download, or returns [ErrUnchanged].
func (d *Downloader) Open(ctx context.Context, q Question) (*Answer, error) {
	open := d.openFile
	if q.Address.IsOCI() {
		open = d.openInRegistry
	}
	answer, err := open(startingAt(ctx, q.Address.Host()), q)
	status, hasStatus := errors.AsType[*httpget.StatusError](err)
	if hasStatus && status.Status == http.StatusNotModified && q.Known != (download.Validators{}) {
		return nil, ErrUnchanged
	}
	if hasStatus && isDenial(status) {
		return nil, fmt.Errorf("%w: check the address, since only what is public is carried", err)
	}
	return answer, err
}

func isDenial(e *httpget.StatusError) bool {
	return !e.Throttled && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden)
}

// request follows any redirect, because the guard sees each hop.
func (q Question) request(url string) httpget.Request {
	return httpget.Request{URL: url, Header: http.Header{}, Once: q.Once, RedirectHosts: []string{httpget.AnyHost}}
}

func answerOf(from download.Address, data []byte) *Answer {
	return &Answer{Body: io.NopCloser(bytes.NewReader(data)), Size: int64(len(data)), From: from}
}
