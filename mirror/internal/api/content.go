package api

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// byDigest finds the record behind a digest route. The name that the client
// resolved, if it passes it, works even while the index is rebuilt.
func (a *API) byDigest(r *request) (artifact.Record, error) {
	digest, err := artifact.ParseDigest(r.param("digest"))
	if err != nil {
		return artifact.Record{}, invalid(err)
	}
	if name, err := artifact.ParseName(r.query("name")); err == nil && a.Policy.CheckName(r.caller, name) == nil {
		if record, err := a.Catalog.Lookup(r.Context(), name); err == nil && record.Content.Digest == digest {
			return record, a.Policy.Check(r.caller, record)
		}
	}
	record, err := a.Policy.ByDigest(r.caller, digest)
	if errors.Is(err, artifact.ErrAbsent) {
		// Another replica may have committed it a moment ago.
		if err := a.Catalog.CatchUp(r.Context(), 100*time.Millisecond); err != nil {
			return record, err
		}
		record, err = a.Policy.ByDigest(r.caller, digest)
	}
	return record, err
}

// accepts reports whether Accept-Encoding names an encoding, with a weight above zero.
func (r *request) accepts(encoding string) bool {
	for item := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		name, params, _ := strings.Cut(item, ";")
		if strings.EqualFold(strings.TrimSpace(name), encoding) {
			weight, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(params), "q="), 64)
			return err != nil || weight > 0
		}
	}
	return false
}

// content serves content by digest: as zstd, as the original gzip or plain,
// whichever is the first that the client accepts and that is ready.
func (a *API) content(r *request) error {
	record, err := a.byDigest(r)
	if err != nil {
		return err
	}
	header := r.w.Header()
	header.Set("Cache-Control", a.visibility(record)+"max-age=31536000, immutable")
	header.Set("Vary", "Accept-Encoding")
	return a.serve(r, record, func() (*filecache.File, error) {
		f, encoding, err := a.openEncoded(r, record)
		if header.Del("Content-Encoding"); encoding != "" {
			header.Set("Content-Encoding", encoding)
		}
		return f, err
	})
}

// zstdPatience is how long a request waits for zstd when the other choice is
// plain content, at four times the size.
const zstdPatience = 3 * time.Second

func (a *API) openEncoded(r *request, record artifact.Record) (f *filecache.File, encoding string, err error) {
	ctx := r.Context()
	zstd := record.Name.Compressed() && r.accepts("zstd")
	if zstd {
		if f, err = a.Blobs.OpenZstd(ctx, record.Content.Digest); err == nil {
			return f, "zstd", nil
		} else if blobs.Lost(err) {
			a.Derive.Zstd(record.Content, false)
		}
	}
	if record.Name.Compressed() && r.accepts("gzip") {
		if f, err = a.Blobs.OpenOriginal(ctx, record); err == nil {
			return f, "gzip", nil
		}
	}
	plain, err := a.Ingest.OpenContent(ctx, record)
	if err == nil && zstd {
		select {
		case <-a.Derive.Zstd(record.Content, true):
		case <-time.After(zstdPatience):
		}
		if f, err := a.Blobs.OpenZstd(ctx, record.Content.Digest); err == nil {
			plain.Close()
			return f, "zstd", nil
		}
	}
	return plain, "", err
}
