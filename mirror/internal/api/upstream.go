package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// The routes here are those of upstream's download host, so that swapping the host works in any of its links.

// releaseFile serves a file of a release. A module is found by its path in any layout.
func (a *API) releaseFile(r *request) error {
	tag, file, _ := strings.Cut(r.param("*"), "/")
	if !contract.IsCleanPath(file) {
		const format = "there is no such file: a link looks like %sTAG/modules/pulumi/KIND/linux_amd64.gz"
		return fault.Absent(format, contract.ReleasePath)
	}
	name, err := artifact.NewName(contract.CurrentSource, tag, contract.AssetAt(file))
	if err != nil {
		return invalid(err)
	}
	return a.serveName(r, name)
}

// definition serves a file that upstream overwrites at each release.
func (a *API) definition(r *request) error {
	file := r.param("*")
	if !contract.IsCleanPath(file) {
		return fault.Absent("there is no such file: try %s%s", contract.DefinitionsPath, contract.StableFile)
	}
	src, err := a.usableSource(r, contract.CurrentSource)
	if err != nil {
		return err
	}
	data, err := a.readDefinition(r.Context(), src, file)
	if err != nil {
		return err
	}
	// The type is never the origin's: nothing from there may become a page of this host.
	contentType := "text/plain; charset=utf-8"
	if path.Ext(file) == ".json" {
		contentType = "application/json"
	}
	header := r.w.Header()
	header.Set("Content-Type", contentType)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", a.visibility(artifact.Record{})+"no-cache")
	header.Set("ETag", `"`+verify.Bytes(data).Digest.String()+`"`)
	http.ServeContent(r.w, r.Request, "", time.Time{}, bytes.NewReader(data))
	return r.w.err
}

func (a *API) readDefinition(ctx context.Context, src source.Source, file string) ([]byte, error) {
	data, err := a.Ingest.Definition(ctx, src, file)
	if file != contract.StableFile {
		return data, err
	}
	if !errors.Is(err, artifact.ErrUnavailable) && !a.isBlocked(src, strings.TrimSpace(string(data))) {
		return data, err
	}
	// An air-gapped site's stable release is the newest that it has, and a blocked one gives way to the one before.
	tag, err := a.Ingest.Latest(ctx, src, contract.Pulumi)
	if err != nil {
		return nil, err
	}
	return []byte(tag + "\n"), nil
}

func (a *API) isBlocked(src source.Source, tag string) bool {
	current, err := a.Catalog.Decisions()
	return err != nil || slices.Contains(current.BlockedTags(src.Name), tag)
}
