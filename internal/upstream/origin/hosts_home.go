package origin

import (
	"errors"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// homeFor is how long a release is believed to be where it was found.
const homeFor = 24 * time.Hour

// host is one of upstream's download hosts, or what stands in for it.
type host struct {
	url string
	// retired is set for all but the newest. Such a host may have been given up.
	retired bool
}

// home is where a release was found. Nothing but probing tells its host or layout.
type home struct {
	host host
	// layouts are those that it may have: just one, once a module has been found.
	layouts []contract.Layout
}

// all returns the hosts, newest first.
func (h downloadHosts) all() []host {
	urls := h.origins.opts.DownloadsURLs
	if len(urls) == 0 {
		urls = h.src.Generation().Hosts
	}
	var hosts []host
	for i, address := range urls {
		hosts = append(hosts, host{url: strings.TrimRight(address, "/"), retired: i > 0})
	}
	return hosts
}

func (h downloadHosts) request(to host, path string) httpget.Request {
	r := h.origins.request(h.src, to.url+path)
	r.MayBeGone = to.retired
	return r
}

func releasePath(tag, path string) string {
	return contract.ReleasePath + source.Escape(tag) + "/" + strings.ReplaceAll(path, "+", "%2B")
}

func (h downloadHosts) rememberHome(tag string, at home) {
	h.origins.homes.Put(releaseKey{h.src.Name, tag}, at, homeFor)
}

// atHome calls try for each of the hosts that may have a release, until one does.
// Once the release's home is known, no other host's outage can make a missing file unavailable.
func atHome[T any](h downloadHosts, tag string, hosts []host, try func(home) (T, error)) (T, error) {
	known, isKnown := h.origins.homes.Get(releaseKey{h.src.Name, tag})
	if isKnown {
		found, err := try(known)
		if !mayBeElsewhere(err) {
			return found, err
		}
	}
	var none T
	var outage error
	for _, candidate := range hosts {
		if isKnown && candidate == known.host {
			continue
		}
		found, err := try(home{candidate, h.src.Generation().Layouts})
		if err == nil || errors.Is(err, errFinal) {
			return found, err
		}
		if isKnown || errors.Is(err, artifact.ErrAbsent) {
			continue
		}
		if !contract.PrecedesCatalog(tag) {
			return none, err // the host that is away may have digests, which an older host's copy would escape
		}
		if outage == nil {
			outage = err
		}
	}
	return none, outageOr(outage, artifact.ErrAbsent)
}
