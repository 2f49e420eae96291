package api

import (
	"context"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
)

// resolve answers with a name's record, fetching the asset first if need be.
func (a *API) resolve(r *request) error {
	name, err := r.name()
	if err != nil {
		return err
	}
	form := ingest.Content
	if r.flag("files") {
		form = ingest.Files
	}
	began := time.Now()
	record, fill, err := a.find(r, name, form)
	if err != nil {
		return err
	}
	if fill != nil && r.isUse() {
		a.Derive.Asked(name)
	}
	if fill != nil {
		return a.resolveFill(r, name, fill, began)
	}
	if err := a.replyRecord(r, record); err != nil {
		return err
	}
	a.noteUse(r, record)
	// A client that has just taken a component while it was being fetched would rather have had it packed.
	if r.flag("packed") && r.isUse() && assetkind.Of(name).Reencoded() {
		a.Derive.Pack(wire.Item{Record: record}, false)
	}
	return nil
}

// resolveFill waits for a fill. With wait or stream, it may answer 202 before that has ended.
func (a *API) resolveFill(r *request, name artifact.Name, fill *ingest.Fill, began time.Time) error {
	wait, err := r.duration("wait", time.Hour)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	if r.flag("stream") {
		if stream := fill.Stream(ctx); stream != nil {
			stream.Close()
			r.markWait()
			a.rememberWait(r, name)
			return reply(r, http.StatusAccepted, wire.Pending{Streaming: true})
		}
	}
	select {
	case <-fill.Done():
	case <-ctx.Done():
		// The fill may end before the next poll. However many those are, they lead to one download.
		a.Metrics.TakeWait(r.download(name))
		r.markWait()
		a.rememberWait(r, name)
		return reply(r, http.StatusAccepted, wire.Pending{})
	}
	record, err := fill.Wait(r.Context())
	if err != nil {
		return err
	}
	a.markIfFetched(r, name, began)
	a.rememberWait(r, name)
	a.noteUse(r, record) // the commit may have come before Asked
	return a.replyRecord(r, record)
}

// record is resolve that never fetches. A client asks it whether its cached
// copy may still be run, and names that copy's digest.
func (a *API) record(r *request) error {
	name, err := r.name()
	if err != nil {
		return err
	}
	holding, err := r.digest("holding")
	if err != nil {
		return err
	}
	if err := a.Policy.CheckName(r.caller, name); err != nil {
		return err
	}
	record, lookupErr := a.Catalog.Lookup(r.Context(), name)
	if record.Content.Digest != holding {
		// That the client's copy is blocked matters more than whether the mirror holds the name.
		clientsCopy := artifact.Record{Name: name, Content: artifact.Blob{Digest: holding}}
		if err := a.Policy.Check(r.caller, clientsCopy); err != nil {
			return err
		}
	}
	if lookupErr != nil {
		return lookupErr
	}
	return a.replyRecord(r, record)
}

func (a *API) replyRecord(r *request, record artifact.Record) error {
	if err := a.checkRecord(r, record); err != nil {
		return err
	}
	a.Activity.Use(record.Content.Digest)
	return reply(r, http.StatusOK, record)
}
