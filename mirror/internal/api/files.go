package api

import (
	"bytes"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// tree serves the list of an archive's files.
func (a *API) tree(r *request) error {
	record, err := a.byDigest(r)
	if err != nil {
		return err
	}
	files, err := a.treeOf(r, record)
	if err != nil {
		return err
	}
	a.Activity.Use(record.Content.Digest)
	text := files.Encode()
	header := r.w.Header()
	header.Set("Content-Type", "application/jsonl")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", a.visibility(record)+immutable)
	header.Set("ETag", `"`+verify.Bytes(text).Digest.String()+`"`)
	http.ServeContent(r.w, r.Request, "", time.Time{}, bytes.NewReader(text))
	return r.w.err
}

// treeOf returns an archive's tree, for which the archive may have to be fetched again.
func (a *API) treeOf(r *request, record artifact.Record) (tree.Tree, error) {
	began := time.Now()
	files, err := a.Ingest.Tree(r.Context(), record)
	a.markIfFetched(r, record.Name, began)
	return files, err
}

// itemAt finds what a digest route names: a content, or a file in it.
func (a *API) itemAt(r *request) (wire.Item, error) {
	record, err := a.byDigest(r)
	if err != nil || r.param("file") == "" {
		return wire.Item{Record: record}, err
	}
	digest, err := artifact.ParseDigest(r.param("file"))
	if err != nil {
		return wire.Item{}, invalid(err)
	}
	files, err := a.treeOf(r, record)
	if err != nil {
		return wire.Item{}, err
	}
	return a.fileIn(r, record, files, digest)
}

// fileIn returns a file of an archive that the caller may read, unless the file itself is blocked.
func (a *API) fileIn(r *request, record artifact.Record, files tree.Tree, digest artifact.Digest) (wire.Item, error) {
	file, ok := files.File(digest)
	if !ok {
		return wire.Item{}, fault.Absent("%s holds no file with %s", record.Name, digest)
	}
	asContent := record
	asContent.Content = file.Blob()
	return wire.Item{Record: record, File: file}, a.Policy.Check(r.caller, asContent)
}

// file serves one of an archive's files: packed, as zstd or plain, whichever is the first that the client accepts.
func (a *API) file(r *request) error {
	item, err := a.itemAt(r)
	if err != nil {
		return err
	}
	if r.flag("packed") && a.redirect(r, item, wire.EncodingPacked, ofKind(blobs.Packed)) {
		return nil
	}
	return a.serveEncoded(r, item, func() (*filecache.File, string, error) {
		if f, ok := a.openPacked(r, item); ok {
			return f, wire.EncodingPacked, nil
		}
		open, encoding := a.Trees.Open, ""
		if r.accepts("zstd") {
			open, encoding = a.Trees.OpenQuick, "zstd"
		}
		f, err := a.Ingest.OpenFile(r.Context(), item, open)
		return f, encoding, err
	})
}

// openPacked returns an item's packed form, if the client asks for it and it is ready. If not, it has it made.
func (a *API) openPacked(r *request, item wire.Item) (*filecache.File, bool) {
	if !r.flag("packed") {
		return nil, false
	}
	f, err := a.Trees.OpenPacked(r.Context(), item, r.patience(storePatience))
	if err == nil && r.isUse() {
		a.Derive.TakenWhole(item)
	}
	if !blobs.Lost(err) {
		return f, err == nil
	}
	if !r.isUse() && !r.patient() {
		return nil, false
	}
	done := a.Derive.Pack(item, r.patient())
	if !r.patient() {
		return nil, false
	}
	select {
	case <-done:
	case <-r.Context().Done():
	}
	f, err = a.Trees.OpenPacked(r.Context(), item, blobs.FullPatience)
	return f, err == nil
}
