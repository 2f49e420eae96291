package downloads

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// forward leaves a request to its host. Under --locked that is only for an API that shares the host, such as a backend.
func (r *Run) forward(x *proxy.Exchange) error {
	request := x.Request
	if r.isStrict && (request.Header.Get("Authorization") == "" || isForHelm(request)) {
		return fault.Refused("it is not in %s, and --locked is set: %s to add it", r.project.Pins.Path, relock)
	}
	if !isRead(request) || x.MayHaveCredential() {
		return x.Forward()
	}
	forward := x.Forward
	if isYAML(request) {
		forward = x.ForwardForFile
	}
	err := forward()
	address, isDownload := addressOf(x)
	_, hasAnswered := errors.AsType[*httpget.StatusError](err)
	switch {
	case !isDownload || hasAnswered:
		return err
	case err != nil:
		return r.tryWithoutHost(x, address, err)
	case isYAML(request) || isForHelm(request):
		r.noteUnpinned(address)
	}
	return nil
}

// tryWithoutHost is for a download whose host is out of reach. The cache may have it from a bundle.
// A mirror names the setting that would allow it, or inside an air gap notes it as wanted.
func (r *Run) tryWithoutHost(x *proxy.Exchange, address download.Address, unreached error) error {
	if r.project.Uplink.Mirror == nil && !r.project.Cache.Imported(address.Source()) {
		return unreached
	}
	file, err := r.getUnpinned(x.Request.Context(), address)
	if err != nil {
		return fmt.Errorf("%w; and %w", unreached, err)
	}
	if address.Kind() == download.OCIChart {
		return r.sendManifest(x, address, file)
	}
	return x.SendFile(file.Path)
}

func isYAML(r *http.Request) bool {
	return slices.Contains([]string{".yaml", ".yml"}, path.Ext(r.URL.Path))
}

func isForHelm(r *http.Request) bool {
	_, isPull := parsePull(r.URL)
	return isPull || strings.HasSuffix(r.URL.Path, ".tgz") || strings.HasSuffix(r.URL.Path, "/"+download.IndexFile)
}

// addressOf returns what a request would download. A blob is only a part of something.
func addressOf(x *proxy.Exchange) (download.Address, bool) {
	if pull, ok := parsePull(x.Request.URL); ok {
		return pull.address, pull.what == "manifests" || pull.what == "tags"
	}
	address, err := x.Address()
	return address, err == nil
}
