package api

import (
	"errors"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
	"github.com/planton-mirror/planton-mirror/mirror/internal/work"
)

// byDigest is recordByDigest for a route that sends content, which the fleet is then known to use.
func (a *API) byDigest(r *request) (artifact.Record, error) {
	record, err := a.recordByDigest(r)
	if err == nil {
		a.noteUse(r, record)
	}
	return record, err
}

// recordByDigest finds the record behind a digest route.
func (a *API) recordByDigest(r *request) (artifact.Record, error) {
	digest, err := artifact.ParseDigest(r.param("digest"))
	if err != nil {
		return artifact.Record{}, invalid(err)
	}
	if record, ok := a.namedInQuery(r); ok && record.Content.Digest == digest {
		return record, a.checkRecord(r, record)
	}
	record, err := a.holder(r, digest)
	if err != nil {
		return record, err
	}
	return record, a.checkRecord(r, record)
}

// holder returns a record of some content that the caller may have.
func (a *API) holder(r *request, digest artifact.Digest) (artifact.Record, error) {
	record, err := a.Policy.ByDigest(r.caller, digest)
	if !errors.Is(err, artifact.ErrAbsent) {
		return record, err
	}
	// Another replica may have committed it a moment ago.
	if err := a.Catalog.CatchUp(r.Context(), policy.JournalLag); err != nil {
		return artifact.Record{}, err
	}
	return a.Policy.ByDigest(r.caller, digest)
}

// namedInQuery looks up the name that the client resolved, which works even while the index is rebuilt.
func (a *API) namedInQuery(r *request) (artifact.Record, bool) {
	name, err := artifact.ParseName(r.query("name"))
	if err != nil || a.Policy.CheckName(r.caller, name) != nil {
		return artifact.Record{}, false
	}
	record, err := a.Catalog.Lookup(r.Context(), name)
	return record, err == nil
}

// content serves content by digest: packed, as zstd, as the original gzip or plain,
// whichever is the first that the client accepts and that is ready.
func (a *API) content(r *request) error {
	record, err := a.byDigest(r)
	if err != nil {
		return err
	}
	item := wire.Item{Record: record}
	if r.accepts("zstd") && a.redirect(r, item, "zstd", ofKind(blobs.Zstd)) {
		return nil
	}
	if a.redirect(r, item, "", func(o blobs.Object) bool { return o.Blob == record.Content }) {
		return nil
	}
	return a.serveEncoded(r, item, func() (*filecache.File, string, error) { return a.openEncoded(r, record) })
}

func ofKind(kind blobs.Kind) func(blobs.Object) bool {
	return func(o blobs.Object) bool { return o.Kind == kind }
}

// immutable is the Cache-Control of what a digest names.
const immutable = "max-age=31536000, immutable"

// serveEncoded sends an item in the encoding that open chooses.
func (a *API) serveEncoded(r *request, item wire.Item, open func() (*filecache.File, string, error)) error {
	header := r.w.Header()
	header.Set("Vary", "Accept-Encoding")
	return a.serve(r, item, func() (*filecache.File, error) {
		f, encoding, err := open()
		header.Del("Content-Encoding") // an earlier opening may have set it
		if encoding != "" {
			header.Set("Content-Encoding", encoding)
		}
		lifetime := immutable
		if r.flag("packed") && encoding != wire.EncodingPacked {
			lifetime = "no-cache" // a smaller answer may be on its way
		}
		header.Set("Cache-Control", a.visibility(item.Record)+lifetime)
		return f, err
	})
}

const (
	// zstdPatience is how long a request waits for zstd when the other choice is
	// plain content, at four times the size.
	zstdPatience = 3 * time.Second
	// storePatience is how long it waits for the store to name a better way to send what the cache may hold.
	storePatience = 2 * time.Second
)

func (a *API) openEncoded(r *request, record artifact.Record) (f *filecache.File, encoding string, err error) {
	kind := assetkind.Of(record.Name)
	if kind.Reencoded() {
		if f, ok := a.openPacked(r, wire.Item{Record: record}); ok {
			return f, wire.EncodingPacked, nil
		}
	}
	wantsZstd := kind.Reencoded() && r.accepts("zstd")
	if wantsZstd {
		f, err := a.openZstd(r, record)
		if err == nil {
			return f, "zstd", nil
		}
		if blobs.Lost(err) && r.isUse() {
			a.Derive.Zstd(record.Content, work.Ahead)
		}
	}
	if kind.Gzipped() && r.accepts("gzip") {
		if f, err := a.Blobs.OpenOriginal(r.Context(), record); err == nil {
			return f, "gzip", nil
		}
	}
	plain, err := a.Ingest.OpenContent(r.Context(), record)
	if err != nil {
		return nil, "", err
	}
	if wantsZstd {
		if f, err := a.awaitZstd(r, record); err == nil {
			plain.Close()
			return f, "zstd", nil
		}
	}
	return plain, "", nil
}

func (a *API) openZstd(r *request, record artifact.Record) (*filecache.File, error) {
	return a.Blobs.OpenZstd(r.Context(), record.Content.Digest, r.patience(storePatience))
}

// awaitZstd is openZstd after a short wait for it to be made.
func (a *API) awaitZstd(r *request, record artifact.Record) (*filecache.File, error) {
	select {
	case <-a.Derive.Zstd(record.Content, work.Awaited):
	case <-time.After(r.patience(zstdPatience)):
	case <-r.Context().Done():
	}
	return a.openZstd(r, record)
}

// patient reports whether an administrator, such as an export, would rather wait than get a larger answer.
func (r *request) patient() bool { return r.flag("patient") && r.caller.Scope.Allows(wire.Admin) }

func (r *request) patience(usual time.Duration) time.Duration {
	if r.patient() {
		return 10 * time.Minute
	}
	return usual
}
