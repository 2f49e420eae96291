package downloads

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

// pull is a request of the OCI distribution API.
type pull struct {
	// what is "manifests", "blobs" or "tags", or empty for the question whether this is a registry.
	what string
	// address has the tag or the digest that is asked for.
	address download.Address
}

var pullPath = regexp.MustCompile(`^/v2(/.+)/(?:(manifests|blobs)/([^/]+)|(tags)/list)$`)

func parsePull(u *url.URL) (pull, bool) {
	if u.Path == "/v2/" {
		return pull{}, true
	}
	match := pullPath.FindStringSubmatch(u.Path)
	if match == nil {
		return pull{}, false
	}
	repository, what, reference := match[1], match[2]+match[4], match[3]
	if strings.Contains(reference, ":") {
		reference = "@" + reference
	} else if reference != "" {
		reference = ":" + reference
	}
	address, err := download.Parse("oci://" + u.Host + repository + reference)
	return pull{what: what, address: address}, err == nil
}

func (r *Run) servePull(x *proxy.Exchange, asked pull) error {
	switch asked.what {
	case "tags":
		return r.serveTags(x, asked.address)
	case "manifests":
		return r.serveManifest(x, asked.address)
	case "blobs":
		return r.serveBlob(x, asked.address)
	}
	// Some clients learn from this answer how to sign in, for a repository that is not ours.
	if !r.isStrict && x.Forward() == nil {
		return nil
	}
	return x.Send("application/json", []byte("{}"))
}

func (r *Run) serveTags(x *proxy.Exchange, repository download.Address) error {
	pinned := r.pinnedIn(repository, func(e lockfile.Entry) download.Address { return e.URL.Tags() })
	if len(pinned) == 0 {
		file, err := r.get(x, repository)
		if err != nil {
			return err
		}
		x.Writer.Header().Set("Content-Type", "application/json")
		return x.SendFile(file.Path)
	}
	list := download.TagList{Name: strings.TrimPrefix(repository.Path(), "/")}
	for _, e := range pinned {
		list.Tags = append(list.Tags, helmrepo.TagOf(e.Version))
	}
	data, _ := json.Marshal(list) // it holds only strings
	return x.Send("application/json", data)
}

// serveManifest also takes the digest that a tag has just given, since Helm may ask again by that.
func (r *Run) serveManifest(x *proxy.Exchange, address download.Address) error {
	for _, chart := range r.pulledFrom(address) {
		if chart.Digest() == address.Digest() {
			return sendManifestOf(x, chart)
		}
	}
	file, err := r.getManifest(x, address)
	if err != nil {
		return err
	}
	return r.sendManifest(x, address, file)
}

// sendManifest keeps the chart, for its blobs.
func (r *Run) sendManifest(x *proxy.Exchange, address download.Address, file cache.File) error {
	chart, err := ocichart.Open(file.Path)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.pulled[address.Tags()] = append(r.pulled[address.Tags()], chart)
	r.mu.Unlock()
	return sendManifestOf(x, chart)
}

func sendManifestOf(x *proxy.Exchange, chart *ocichart.Chart) error {
	x.Writer.Header().Set("Docker-Content-Digest", chart.Digest().String())
	return x.Send(chart.MediaType(), chart.Manifest())
}

func (r *Run) getManifest(x *proxy.Exchange, address download.Address) (cache.File, error) {
	if name, isDigest := address.FixedName(); isDigest {
		for _, e := range r.project.Pins.Lock.Downloads {
			if e.Pin().Name == name {
				return r.project.Fetcher.PinnedDownload(x.Request.Context(), e.Pin())
			}
		}
	}
	return r.get(x, address)
}

func (r *Run) serveBlob(x *proxy.Exchange, address download.Address) error {
	blob, ok := r.blob(address, address.Digest())
	if !ok {
		return errNotOurs
	}
	x.Writer.Header().Set("Docker-Content-Digest", address.Reference())
	return x.Send("application/octet-stream", blob)
}

func (r *Run) blob(repository download.Address, digest artifact.Digest) ([]byte, bool) {
	for _, chart := range r.pulledFrom(repository) {
		if blob, ok := chart.Blob(digest); ok {
			return blob, true
		}
	}
	return nil, false
}

func (r *Run) pulledFrom(address download.Address) []*ocichart.Chart {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.pulled[address.Tags()])
}
