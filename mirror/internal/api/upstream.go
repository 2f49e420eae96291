package api

import (
	"bytes"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// The routes here are those of upstream's download host, so that swapping the host works in any of its links.

// releaseFile serves a file of a release. A module is found by its path in any layout.
func (a *API) releaseFile(r *request) error {
	tag, file, _ := strings.Cut(r.param("*"), "/")
	if !contract.IsCleanPath(file) {
		return fault.Absent("there is no such file: a link looks like %sTAG/modules/pulumi/KIND/linux_amd64.gz", contract.ReleasePath)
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
	d, err := a.Policy.CheckSource(r.caller, contract.CurrentSource)
	if err != nil {
		return err
	}
	data, err := a.Ingest.Definition(r.Context(), a.Policy.SourcesAt(d).Get(contract.CurrentSource), file)
	if errors.Is(err, artifact.ErrUnavailable) && file == contract.StableFile {
		// An air-gapped site's stable release is the newest that it has.
		var tag string
		tag, err = a.Ingest.Latest(r.Context(), contract.CurrentSource, contract.Pulumi)
		data = []byte(tag + "\n")
	}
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
