package api

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// presignableFor is how long the store's list of a content's objects is used for redirects.
const presignableFor = 10 * time.Second

// redirect sends the client to the store for an object that matches, if that is configured and there is one.
func (a *API) redirect(r *request, item wire.Item, encoding string, match func(blobs.Object) bool) bool {
	if a.Blobs.Presign == nil || r.Method != http.MethodGet {
		return false
	}
	// A client that got wrong bytes is served from here, and so is one that would rather wait.
	if r.Header.Get("Cache-Control") != "" || r.flag("patient") {
		return false
	}
	objects := a.storedObjects(r.Context(), item.Place())
	i := slices.IndexFunc(objects, match)
	if i < 0 || !a.Blobs.Sound(objects[i]) {
		return false
	}
	location, err := a.Blobs.Presign(r.Context(), objects[i].Key(), encoding)
	if err != nil {
		return false
	}
	a.noteFetch(r, item.Record)
	if r.asksForStart() {
		a.count(r, item)
	}
	header := r.w.Header()
	header["Location"] = []string{location}
	header["Cache-Control"] = noStore
	r.w.WriteHeader(http.StatusFound)
	return true
}

func (a *API) storedObjects(ctx context.Context, place wire.Place) []blobs.Object {
	if objects, ok := a.presignable.Get(place); ok {
		return objects
	}
	list, digest := a.Blobs.Objects, place.Content
	if !place.File.IsZero() {
		list, digest = a.Blobs.Members, place.File
	}
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	objects, _ := list(ctx, digest) // with the store away, the cache serves
	a.presignable.Put(place, objects, presignableFor)
	return objects
}

// visibility keeps shared caches from holding what not everyone may have.
func (a *API) visibility(record artifact.Record) string {
	if record.Private || a.Config.Now().RequireToken {
		return "private, "
	}
	return "public, "
}

func (a *API) noteFetch(r *request, record artifact.Record) {
	a.Activity.Use(record.Content.Digest)
	a.Activity.Add(wire.Entry{
		Actor:   r.caller.Name,
		Address: r.address,
		Action:  "fetch",
		Subject: record.Name.String(),
		Digest:  record.Content.Digest,
	})
}

// serve opens some form of an item, and sends it.
func (a *API) serve(r *request, item wire.Item, open func() (*filecache.File, error)) error {
	began := time.Now()
	f, err := open()
	if err != nil {
		return err
	}
	// A client that got wrong bytes asks again with no-cache. Hashing the file
	// anew finds damage that left its time alone, and heals it.
	if r.Header.Get("Cache-Control") == "no-cache" && a.Blobs.Checker.Doubt(f) {
		f.Close()
		f, err = open()
		if err != nil {
			return err
		}
	}
	defer f.Close()
	a.markIfFetched(r, item.Record.Name, began) // the store may have lost it
	return a.sendFile(r, item, f)
}

// sendFile sends some form of an item, with ranges and conditions.
func (a *API) sendFile(r *request, item wire.Item, f *filecache.File) error {
	f.Sending()
	header := r.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("ETag", `"`+f.Blob.Digest.String()+`"`)
	header.Set(wire.HeaderContentDigest, item.Blob().Digest.String())
	if header.Get("Content-Encoding") != "" && r.Header.Get("Range") == "" {
		header.Set("Content-Length", strconv.FormatInt(f.Blob.Size, 10)) // ServeContent leaves it out for encodings
	}
	http.ServeContent(r.w, r.Request, "", time.Time{}, f.File)
	if r.w.sent == 0 || r.w.status >= http.StatusMultipleChoices {
		return r.w.err
	}
	a.noteFetch(r, item.Record)
	if r.w.status == http.StatusOK || r.asksForStart() {
		a.count(r, item)
	}
	a.Metrics.Served.Add(r.w.sent)
	if r.w.sent == f.Blob.Size {
		a.Metrics.Saved.Add(max(0, item.WholeSize()-r.w.sent))
	}
	return r.w.err
}
