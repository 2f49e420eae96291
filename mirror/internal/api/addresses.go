package api

import (
	"context"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// resolveAddress answers with the record of what a URL gives, fetching it first if need be.
func (a *API) resolveAddress(r *request) error {
	asked, err := r.downloadRequest()
	if err != nil {
		return err
	}
	wait, err := r.duration("wait", time.Hour)
	if err != nil {
		return err
	}
	if err := a.Policy.CheckDownload(r.caller, asked); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	began := time.Now()
	found, err := a.Ingest.Download(ctx, asked)
	if err != nil && ctx.Err() != nil {
		r.markWait()
		return reply(r, http.StatusAccepted, wire.Pending{})
	}
	if err != nil {
		return err
	}
	if err := a.checkRecord(r, found.Record); err != nil {
		return err
	}
	a.markIfFetched(r, found.Record.Name, began)
	a.rememberWait(r, found.Record.Name)
	a.Activity.Use(found.Record.Content.Digest)
	return reply(r, http.StatusOK, found)
}

func (r *request) downloadRequest() (asked download.Request, err error) {
	asked.Address, err = download.Parse(r.query("url"))
	if err != nil {
		return asked, err
	}
	err = asked.Index.UnmarshalText([]byte(r.query("index")))
	return asked, err
}
