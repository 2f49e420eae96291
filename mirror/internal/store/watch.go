package store

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// watchedTransport gives up an answer that goes silent, before its headers or
// after. minio-go has no time limits of its own, and a listing that never ended
// would leave the policy stale for good.
type watchedTransport struct {
	inner *http.Transport
	stall time.Duration
}

func watch(transport *http.Transport, stall time.Duration) watchedTransport {
	transport = transport.Clone()
	transport.ResponseHeaderTimeout = stall
	return watchedTransport{inner: transport, stall: stall}
}

func (t watchedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	resp, err := t.inner.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	resp.Body = &watchedBody{inner: resp.Body, stall: t.stall, cancel: cancel}
	return resp, nil
}

// CloseIdleConnections is what an [http.Client] looks for.
func (t watchedTransport) CloseIdleConnections() { t.inner.CloseIdleConnections() }

type watchedBody struct {
	inner  io.ReadCloser
	stall  time.Duration
	cancel context.CancelCauseFunc
}

var errStalled = errors.New("it sent nothing within stall-timeout")

func (b *watchedBody) Read(p []byte) (int, error) {
	watchdog := time.AfterFunc(b.stall, func() { b.cancel(errStalled) })
	defer watchdog.Stop()
	n, err := b.inner.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fault.Unavailable("the S3 store broke off: %w", err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.inner.Close()
}
