package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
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
	if r.accepts("zstd") && a.redirect(r, record, "zstd", func(o blobs.Object) bool { return o.Kind == blobs.Zstd }) ||
		a.redirect(r, record, "", func(o blobs.Object) bool { return o.Blob == record.Content }) {
		return nil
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

const (
	// zstdPatience is how long a request waits for zstd when the other choice is
	// plain content, at four times the size.
	zstdPatience = 3 * time.Second
	// storePatience is how long it waits for the store to name a better way to send what the cache may hold.
	storePatience = 2 * time.Second
)

func (a *API) openEncoded(r *request, record artifact.Record) (f *filecache.File, encoding string, err error) {
	ctx := r.Context()
	zstd := assetkind.Of(record.Name).Reencoded() && r.accepts("zstd")
	if zstd {
		if f, err = a.Blobs.OpenZstd(ctx, record.Content.Digest, r.patience(storePatience)); err == nil {
			return f, "zstd", nil
		} else if blobs.Lost(err) {
			a.Derive.Zstd(record.Content, false)
		}
	}
	if assetkind.Of(record.Name).Gzipped() && r.accepts("gzip") {
		if f, err = a.Blobs.OpenOriginal(ctx, record); err == nil {
			return f, "gzip", nil
		}
	}
	plain, err := a.Ingest.OpenContent(ctx, record)
	if err == nil && zstd {
		select {
		case <-a.Derive.Zstd(record.Content, true):
		case <-time.After(r.patience(zstdPatience)):
		case <-ctx.Done():
		}
		if f, err := a.Blobs.OpenZstd(ctx, record.Content.Digest, r.patience(storePatience)); err == nil {
			plain.Close()
			return f, "zstd", nil
		}
	}
	return plain, "", err
}

// patient reports whether an administrator, such as an export, would rather wait than get a larger answer.
func (r *request) patient() bool {
	return r.query("patient") == "true" && r.caller.Scope.Allows(wire.Admin)
}

func (r *request) patience(usual time.Duration) time.Duration {
	if r.patient() {
		return 10 * time.Minute
	}
	return usual
}

// delta serves the smallest delta from the contents that the client holds, or 204 if there is none in time.
func (a *API) delta(r *request) error {
	record, err := a.byDigest(r)
	if err != nil {
		return err
	}
	named := r.echo.QueryParams()["base"]
	if len(named) > deltabase.Max {
		return fault.Invalid("name at most %d bases", deltabase.Max)
	}
	var bases []artifact.Record
	for _, text := range named {
		digest, err := artifact.ParseDigest(text)
		if err != nil {
			return invalid(err)
		}
		// A delta tells much about its base, so that must be the caller's to read too.
		if base, err := a.Policy.ByDigest(r.caller, digest); err == nil {
			bases = append(bases, base)
		}
	}
	whole := 500*time.Millisecond + time.Duration(float64(record.Original.Size)/float64(a.Config.LinkSpeed)*float64(time.Second))
	r.w.Header()["Cache-Control"] = noStore
	f := a.Derive.Delta(r.Context(), record, bases, r.patience(min(whole, 20*time.Second)), r.patient())
	if f == nil {
		r.w.WriteHeader(http.StatusNoContent)
		return nil
	}
	r.Header.Del("Cache-Control") // serve must not close f to open it again
	return a.serve(r, record, func() (*filecache.File, error) { return f, nil })
}

func (a *API) linked(r *request) (sbom.Item, error) {
	record, err := a.byDigest(r)
	if err != nil {
		return sbom.Item{}, err
	}
	info, err := a.Derive.Modules(r.Context(), record)
	return sbom.Item{Record: record, Info: info}, err
}

func (a *API) modules(r *request) error {
	item, err := a.linked(r)
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, item.Info)
}

func (a *API) sbom(r *request) error {
	item, err := a.linked(r)
	if err != nil {
		return err
	}
	document, err := sbom.Encode([]sbom.Item{item})
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, json.RawMessage(document))
}
