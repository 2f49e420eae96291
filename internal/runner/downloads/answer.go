package downloads

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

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
	if !isRead(x.Request) {
		return errNotOurs
	}
	if pull, ok := parsePull(x.Request.URL); ok {
		return r.servePull(x, pull)
	}
	address, err := x.Address()
	if err != nil {
		return errNotOurs
	}
	listed := r.pinnedIn(address, func(e lockfile.Entry) download.Address { return e.Index })
	if len(listed) > 0 {
		return x.Send("application/json", indexOf(listed))
	}
	file, err := r.get(x, address)
	if err != nil {
		return err
	}
	return x.SendFile(file.Path)
}

func isRead(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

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
		const format = "Helm saw only %s in %s, as %s pins. If the manifest now needs another, " + relock
		r.noteListing(list, format, strings.Join(shown, ", "), list, r.project.Pins.Path)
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
func (r *Run) get(x *proxy.Exchange, address download.Address) (cache.File, error) {
	ctx := x.Request.Context()
	if e, isPinned := r.project.Pins.Lock.Download(address); isPinned {
		r.noteChosen(e.Index, address.Tags())
		return r.project.Fetcher.PinnedDownload(ctx, e.Pin())
	}
	if r.isStrict || x.MayHaveCredential() || !r.allowed.Allows(address) {
		return cache.File{}, errNotOurs
	}
	return r.getUnpinned(ctx, address)
}

func (r *Run) getUnpinned(ctx context.Context, address download.Address) (cache.File, error) {
	index := r.indexFor(ctx, address)
	r.noteChosen(index, address.Tags())
	file, err := r.project.Fetcher.Download(ctx, download.Request{Address: address, Index: index})
	if err != nil {
		return file, err
	}
	r.noteUnpinned(address)
	if address.IsList() && file.Irreplaceable {
		const format = "Helm saw %s as a bundle brought it. For a later version, " + relock + " outside"
		r.noteListing(address, format, address)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if address.IsIndex() && !slices.Contains(r.indexes, address) {
		r.indexes = append(r.indexes, address)
	}
	return file, nil
}

// indexFor returns the index that has led Helm to a chart. They are slow to read, so a lone one is not.
func (r *Run) indexFor(ctx context.Context, chart download.Address) download.Address {
	r.mu.Lock()
	indexes := slices.Clone(r.indexes)
	r.mu.Unlock()
	if len(indexes) == 0 || !strings.HasSuffix(chart.Path(), ".tgz") {
		return download.Address{}
	}
	last := len(indexes) - 1
	name, _ := chart.FixedName()
	if _, isCached := r.project.Cache.Lookup(name); isCached {
		return indexes[last] // it has been checked
	}
	for _, address := range indexes[:last] {
		index, err := readIndex(ctx, r.project.Fetcher, address)
		if err != nil {
			continue // Helm has refused it too
		}
		if _, isListed := index.At(chart); isListed {
			return address
		}
	}
	return indexes[last]
}
