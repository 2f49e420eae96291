package api

import "github.com/planton-mirror/planton-mirror/mirror/internal/work"

// readyz says whether a download would be served now.
func (a *API) readyz(r *request) error {
	if a.Draining.Load() {
		return work.ErrClosed
	}
	if _, err := a.Catalog.Decisions(); err != nil {
		return err
	}
	// Nothing can be filled, and nothing decoded, without local disk.
	if err := a.Blobs.Ready(); err != nil {
		return err
	}
	return r.text("ready\n")
}

func (a *API) healthz(r *request) error { return r.text("ok\n") }

func (a *API) metrics(r *request) error {
	a.Metrics.Handler().ServeHTTP(r.w, r.Request)
	return nil
}
