package api

import (
	"net/http"
	"slices"
	"strconv"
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
	record, fill, err := a.find(r, name, true)
	if err != nil {
		return err
	}
	if fill != nil {
		// Ranges and conditions are about the bytes that get committed, so they wait.
		plain := r.Method == http.MethodGet && r.Header.Get("Range") == "" && r.Header.Get("If-None-Match") == "" && r.Header.Get("If-Match") == ""
		if plain {
			if stream := fill.Stream(r.Context()); stream != nil {
				defer stream.Close()
				return a.stream(r, name, stream)
			}
		}
		if record, err = fill.Wait(r.Context()); err != nil {
			return err
		}
	}
	if err := a.Policy.Check(r.caller, record); err != nil {
		return err
	}
	if a.redirect(r, record, "", func(o blobs.Object) bool { return o.Blob == record.Original }) {
		return nil
	}
	header := r.w.Header()
	header.Set("Cache-Control", a.visibility(record)+"no-cache")
	return a.serve(r, record, func() (*filecache.File, error) {
		f, recompressed, err := a.Ingest.OpenOriginal(r.Context(), record)
		if recompressed {
			header.Set(wire.HeaderRecompressed, "true")
		}
		return f, err
	})
}

// redirect sends the client to the store for an object that matches, if that is
// configured and there is one. A client that got wrong bytes is served from here.
func (a *API) redirect(r *request, record artifact.Record, encoding string, match func(blobs.Object) bool) bool {
	if a.Blobs.Presign == nil || r.Method != http.MethodGet || r.Header.Get("Cache-Control") != "" || r.query("patient") == "true" {
		return false
	}
	objects, known := a.presignable.Get(record.Content.Digest)
	if !known {
		objects, _ = a.Blobs.ObjectsWithin(r.Context(), record.Content.Digest, storePatience) // with the store away, the cache serves
		a.presignable.Put(record.Content.Digest, objects, 10*time.Second)
	}
	i := slices.IndexFunc(objects, match)
	if i < 0 || !a.Blobs.Sound(objects[i]) {
		return false
	}
	location, err := a.Blobs.Presign(r.Context(), objects[i].Key(), encoding)
	if err == nil {
		a.fetched(r, record)
		r.w.Header()["Location"], r.w.Header()["Cache-Control"] = []string{location}, noStore
		r.w.WriteHeader(http.StatusFound)
	}
	return err == nil
}

func (a *API) find(r *request, name artifact.Name, original bool) (artifact.Record, *ingest.Fill, error) {
	if err := a.Policy.CheckName(r.caller, name); err != nil {
		return artifact.Record{}, nil, err
	}
	return a.Ingest.Find(r.Context(), name, original)
}

func (a *API) stream(r *request, name artifact.Name, stream *ingest.Stream) error {
	if err := a.Policy.Check(r.caller, artifact.Record{Name: name, Private: stream.Private}); err != nil {
		return err
	}
	header := r.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.FormatInt(stream.Size, 10))
	header.Set("Cache-Control", "no-store") // there is no digest yet to revalidate by
	defer func() { a.Metrics.Served.Add(r.w.sent) }()
	return stream.Send(r.Context(), r.w, http.NewResponseController(r.w).Flush, func(record artifact.Record) error {
		err := a.Policy.Check(r.caller, record)
		if err == nil {
			a.fetched(r, record)
		}
		return err
	})
}

// visibility keeps shared caches from holding what not everyone may have.
func (a *API) visibility(record artifact.Record) string {
	if record.Private || a.Config.RequireToken {
		return "private, "
	}
	return "public, "
}

func (a *API) fetched(r *request, record artifact.Record) {
	a.Activity.Use(record.Content.Digest)
	a.Activity.Add(wire.Entry{Actor: r.caller.Name, Address: r.address, Action: "fetch", Subject: record.Name.String(), Digest: record.Content.Digest})
}

// serve sends a file of a record's, with ranges and conditions.
func (a *API) serve(r *request, record artifact.Record, open func() (*filecache.File, error)) error {
	f, err := open()
	// A client that got wrong bytes asks again with no-cache. Hashing the file
	// anew finds damage that left its time alone, and heals it.
	if err == nil && r.Header.Get("Cache-Control") == "no-cache" && a.Blobs.Checker.Doubt(f) {
		f.Close()
		f, err = open()
	}
	if err != nil {
		return err
	}
	defer f.Close()
	f.Sending()
	header := r.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("ETag", `"`+f.Blob.Digest.String()+`"`)
	header.Set(wire.HeaderContentDigest, record.Content.Digest.String())
	if header.Get("Content-Encoding") != "" && r.Header.Get("Range") == "" {
		header.Set("Content-Length", strconv.FormatInt(f.Blob.Size, 10)) // ServeContent leaves it out for encodings
	}
	http.ServeContent(r.w, r.Request, "", time.Time{}, f.File)
	if r.w.sent > 0 && r.w.status < http.StatusMultipleChoices {
		a.fetched(r, record)
		a.Metrics.Served.Add(r.w.sent)
		if r.w.sent == f.Blob.Size {
			a.Metrics.Saved.Add(max(0, record.Original.Size-r.w.sent))
		}
	}
	return r.w.err
}
