package downloads

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

// errNotOurs means that neither the lock nor the mirror has an answer, and that the host itself may be asked.
var errNotOurs = errors.New("not a download of the lock or the mirror")

func (r *Run) answer(x *proxy.Exchange) error {
	err := r.serve(x)
	if errors.Is(err, errNotOurs) {
		err = r.forward(x)
	}
	if err != nil && x.Request.Context().Err() == nil {
		r.note(&r.notices, "The connection for %s was cut: %v", httpget.Redact(x.Request.URL.String()), err)
	}
	return err
}

func (r *Run) serve(x *proxy.Exchange) error {
	request := x.Request
	if !isRead(request) {
		return errNotOurs
	}
	if pull, ok := parsePull(request.URL); ok {
		return r.servePull(x, pull)
	}
	address, err := download.Parse(request.URL.String())
	if err != nil {
		return errNotOurs
	}
	listed := r.pinnedIn(address, func(e lockfile.Entry) download.Address { return e.Index })
	if len(listed) > 0 {
		return x.Send("application/json", indexOf(listed))
	}
	file, err := r.get(request, address)
	if err != nil {
		return err
	}
	return x.SendFile(file.Path)
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func hasCredential(r *http.Request) bool {
	return r.Header.Get("Authorization") != "" || r.Header.Get("Private-Token") != ""
}

// pinnedIn returns the charts that Helm is to see in an index or a list of tags. With none, the list is not the lock's.
// Another resource's pins count only where nothing else may be had, since they could move a chart that has no version.
func (r *Run) pinnedIn(list download.Address, listOf func(lockfile.Entry) download.Address) []lockfile.Entry {
	isListed := func(e lockfile.Entry) bool { return listOf(e) == list && e.Version != "" }
	listed := filter(r.own, isListed)
	if len(listed) == 0 && r.isStrict {
		listed = filter(r.project.Pins.Lock.Downloads, isListed)
	}
	var shown []string
	for _, e := range listed {
		shown = append(shown, e.Name+" "+e.Version)
	}
	if len(listed) > 0 {
		r.noteNarrowed(list, shown)
	}
	return listed
}

func indexOf(charts []lockfile.Entry) []byte {
	var entries []helmrepo.Entry
	for _, e := range charts {
		entry := helmrepo.Entry{Name: e.Name, Version: e.Version, URL: e.URL}
		if !e.URL.IsOCI() {
			entry.Digest = e.Pin().Digest
		}
		entries = append(entries, entry)
	}
	return helmrepo.Write(entries)
}

// get returns the lock's file, or else the mirror's.
func (r *Run) get(request *http.Request, address download.Address) (cache.File, error) {
	if e, isPinned := r.project.Pins.Lock.Download(address); isPinned {
		return r.project.Fetcher.PinnedDownload(request.Context(), e.Pin())
	}
	if r.isStrict || hasCredential(request) || !r.allowed.Allows(address) {
		return cache.File{}, errNotOurs
	}
	return r.getUnpinned(request.Context(), address)
}

func (r *Run) getUnpinned(ctx context.Context, address download.Address) (cache.File, error) {
	file, err := r.project.Fetcher.Download(ctx, download.Request{Address: address, Index: r.indexFor(address)})
	if err != nil {
		return file, err
	}
	r.noteUnpinned(address)
	r.mu.Lock()
	defer r.mu.Unlock()
	if address.IsIndex() {
		r.indexes = append(r.indexes, address)
	}
	return file, nil
}

// indexFor returns the index that has probably led Helm to a chart: the last on its host, or else the last.
func (r *Run) indexFor(chart download.Address) download.Address {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.indexes) == 0 || !strings.HasSuffix(chart.Path(), ".tgz") {
		return download.Address{}
	}
	for _, index := range slices.Backward(r.indexes) {
		if index.Host() == chart.Host() {
			return index
		}
	}
	return r.indexes[len(r.indexes)-1]
}

// forward leaves a request to its host. Under --locked that is only for an API that shares the host, such as a backend.
func (r *Run) forward(x *proxy.Exchange) error {
	request := x.Request
	if r.isStrict && (!hasCredential(request) || isForHelm(request)) {
		return fault.Refused("it is not in %s, and --locked is set: %s to add it", r.project.Pins.Path, relock)
	}
	err := x.Forward()
	if err == nil || r.project.Uplink.Mirror == nil || !isRead(request) || hasCredential(request) {
		return err
	}
	address, ok := addressOf(request)
	if !ok {
		return err
	}
	return fmt.Errorf("%w; and %w", err, r.allowed.Check(address))
}

func isForHelm(r *http.Request) bool {
	_, isPull := parsePull(r.URL)
	return isPull || strings.HasSuffix(r.URL.Path, ".tgz") || strings.HasSuffix(r.URL.Path, "/"+download.IndexFile)
}

// addressOf returns what a request would download.
func addressOf(r *http.Request) (download.Address, bool) {
	if pull, ok := parsePull(r.URL); ok {
		return pull.address, true
	}
	address, err := download.Parse(r.URL.String())
	return address, err == nil
}
