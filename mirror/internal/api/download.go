package api

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
)

// download serves the route that GitHub has.
func (a *API) download(r *request) error {
	name, err := artifact.ParseName(r.param("owner") + "/" + r.param("repo") + "/" + r.param("*"))
	if err != nil {
		return invalid(err)
	}
	return a.serveName(r, name)
}

// serveName sends an asset as published. On a miss it holds the request open.
func (a *API) serveName(r *request, name artifact.Name) error {
	began := time.Now()
	record, fill, err := a.find(r, name, ingest.Original)
	if err != nil {
		return err
	}
	if fill == nil {
		return a.serveOriginal(r, record)
	}
	if r.canStream() {
		if stream := fill.Stream(r.Context()); stream != nil {
			defer stream.Close()
			return a.stream(r, name, stream)
		}
	}
	record, err = fill.Wait(r.Context())
	if err != nil {
		return err
	}
	a.markIfFetched(r, name, began)
	return a.serveOriginal(r, record)
}

func (a *API) find(r *request, name artifact.Name, form ingest.Form) (artifact.Record, *ingest.Fill, error) {
	if err := a.Policy.CheckName(r.caller, name); err != nil {
		return artifact.Record{}, nil, err
	}
	return a.Ingest.Find(r.Context(), name, form)
}

// canStream is false for ranges and conditions, which are about the bytes that get committed, and so must wait.
func (r *request) canStream() bool {
	for _, name := range []string{"Range", "If-None-Match", "If-Match"} {
		if r.Header.Get(name) != "" {
			return false
		}
	}
	return r.Method == http.MethodGet
}

func (a *API) serveOriginal(r *request, record artifact.Record) error {
	if err := a.checkRecord(r, record); err != nil {
		return err
	}
	item := wire.Item{Record: record}
	if a.redirect(r, item, "", func(o blobs.Object) bool { return o.Blob == record.Original }) {
		return nil
	}
	header := r.w.Header()
	header.Set("Cache-Control", a.visibility(record)+"no-cache")
	return a.serve(r, item, func() (*filecache.File, error) {
		f, recompressed, err := a.Ingest.OpenOriginal(r.Context(), record)
		if recompressed {
			header.Set(wire.HeaderRecompressed, "true")
		}
		return f, err
	})
}

func (a *API) stream(r *request, name artifact.Name, stream *ingest.Stream) error {
	if err := a.Policy.Check(r.caller, artifact.Record{Name: name, Private: stream.Private}); err != nil {
		return err
	}
	header := r.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.FormatInt(stream.Size, 10))
	header.Set("Cache-Control", "no-store") // there is no digest yet to revalidate by
	r.markWait()
	count := sync.OnceFunc(func() { a.count(r, wire.Item{Record: artifact.Record{Name: name}}) })
	err := stream.Send(r.Context(), r.w, http.NewResponseController(r.w).Flush, func(record artifact.Record) error {
		if err := a.checkRecord(r, record); err != nil {
			return err
		}
		a.noteFetch(r, record)
		count()
		return nil
	})
	if r.w.sent > 0 && r.Context().Err() != nil {
		count() // the client has left, and the request that resumes will not count
	}
	a.Metrics.Served.Add(r.w.sent)
	return err
}
