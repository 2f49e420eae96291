package downloads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

// chartPlace is where Helm would look for a chart. One of its addresses is set.
type chartPlace struct {
	name string
	// index lists its versions, and so does the list of tags in a registry.
	index, tags download.Address
	// archive is a URL that needs no list.
	archive download.Address
}

// placeOf fails with [fault.ErrInvalid] for a chart that cannot be carried.
func placeOf(chart survey.Chart) (chartPlace, error) {
	name := strings.TrimSpace(chart.Name)
	isRegistry := strings.HasPrefix(chart.Repository, "oci://")
	switch {
	case strings.Contains(name, "://"):
		return placeAt(name)
	case isRegistry:
		return placeAt(strings.TrimSuffix(chart.Repository, "/") + "/" + name)
	case !strings.Contains(chart.Repository, "://"):
		return chartPlace{}, fault.Invalid("the chart %s has no URL, so it comes from Helm's own settings", name)
	}
	index, err := download.IndexOf(chart.Repository)
	return chartPlace{name: name, index: index}, err
}

func placeAt(url string) (chartPlace, error) {
	address, err := download.Parse(url)
	if address.IsOCI() && address.Reference() == "" {
		return chartPlace{name: path.Base(address.Path()), tags: address}, nil
	}
	return chartPlace{name: path.Base(address.Path()), archive: address}, err
}

func (p chartPlace) host() string { return p.index.Host() + p.tags.Host() + p.archive.Host() }

func (p chartPlace) holds(e lockfile.Entry) bool {
	if p.index.IsZero() {
		return e.Index.IsZero() && e.URL.Tags() == p.tags
	}
	return e.Index == p.index && e.Name == p.name
}

// Chart returns the entry of the version that a program would get.
func (r *Resolver) Chart(ctx context.Context, asker Asker, chart survey.Chart) (lockfile.Entry, error) {
	place, err := placeOf(chart)
	if err != nil {
		return lockfile.Entry{}, err
	}
	if err := checkSeen(place.host()); err != nil {
		return lockfile.Entry{}, err
	}
	if !place.archive.IsZero() {
		return r.File(ctx, asker, place.archive)
	}
	wish := helmrepo.Wish{Version: strings.TrimSpace(chart.Version), Devel: chart.Devel}
	chosen, err := r.choose(ctx, asker, place, wish)
	if err != nil {
		return lockfile.Entry{}, err
	}
	if err := checkSeen(chosen.URL.Host()); err != nil {
		return lockfile.Entry{}, err
	}
	pin, isNew, err := r.pin(ctx, asker, download.Request{Address: chosen.URL, Index: place.index})
	if err == nil && isNew {
		err = r.checkListed(chosen, pin)
	}
	if err != nil {
		return lockfile.Entry{}, err
	}
	e := lockfile.Entry{Name: chosen.Name, Version: chosen.Version, URL: chosen.URL, Index: place.index}
	return withPin(e, pin), nil
}

func (r *Resolver) choose(
	ctx context.Context, asker Asker, place chartPlace, wish helmrepo.Wish,
) (helmrepo.Entry, error) {
	candidates := asker.Resource.PinsIn(r.Before)
	if len(candidates) == 0 {
		candidates = asker.Resource.pinsOfFile(r.Before) // it may have been renamed
	}
	if wish.IsExact() {
		candidates = r.Before.Downloads
	} else if asker.Upgrade {
		candidates = nil
	}
	kept, isKept := chooseAmong(filter(candidates, place.holds), wish)
	switch {
	case isKept && !r.Update:
		return helmrepo.Entry{Name: kept.Name, Version: kept.Version, URL: kept.URL}, nil
	case isKept:
		wish.Version = kept.Version // its URL and its digest may have changed
	}
	chosen, err := r.chooseAtOrigin(ctx, place, wish)
	// Even a frozen one must look, since a chart that cannot be carried is in no lock.
	if r.Frozen && !errors.Is(err, fault.ErrInvalid) {
		asked := strings.TrimSpace(place.name + " " + wish.Version)
		return helmrepo.Entry{}, fmt.Errorf("the chart %s %w", asked, ErrNotPinned)
	}
	return chosen, err
}

func (r *Resolver) checkListed(listed helmrepo.Entry, pin lockfile.Pin) error {
	err := listed.Check(pin.Digest)
	if err == nil || r.Fetcher.Uplink.Mirror == nil {
		return err
	}
	const format = "%w. The mirror keeps the bytes that it saw first: " +
		"if the change is expected, have its operator run 'planton-mirror approve %s'"
	return fmt.Errorf(format, err, pin.Name)
}

func (r *Resolver) chooseAtOrigin(ctx context.Context, place chartPlace, wish helmrepo.Wish) (helmrepo.Entry, error) {
	if place.index.IsZero() {
		return r.chooseTag(ctx, place, wish)
	}
	index, err := r.indexes.Get(place.index, func() (*helmrepo.Index, error) {
		return readIndex(ctx, r.Fetcher, place.index)
	})
	if err != nil {
		return helmrepo.Entry{}, err
	}
	return index.Choose(place.name, wish)
}

func chooseAmong(entries []lockfile.Entry, wish helmrepo.Wish) (lockfile.Entry, bool) {
	var versions []string
	for _, e := range entries {
		versions = append(versions, e.Version)
	}
	version, err := wish.Among(versions)
	if err != nil {
		return lockfile.Entry{}, false
	}
	return entries[slices.Index(versions, version)], true
}

func readIndex(ctx context.Context, fetcher *fetch.Fetcher, address download.Address) (*helmrepo.Index, error) {
	file, err := fetcher.Download(ctx, download.Request{Address: address})
	if err != nil {
		return nil, err
	}
	content, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return helmrepo.Read(content, address)
}

func (r *Resolver) chooseTag(ctx context.Context, place chartPlace, wish helmrepo.Wish) (helmrepo.Entry, error) {
	version := wish.Version
	if !wish.IsExact() {
		versions, err := r.versionsAt(ctx, place.tags)
		if err != nil {
			return helmrepo.Entry{}, err
		}
		version, err = wish.Among(versions)
		if err != nil {
			return helmrepo.Entry{}, fault.Absent("the chart %s: %w", place.tags, err)
		}
	}
	address, err := download.Parse(place.tags.String() + ":" + helmrepo.TagOf(version))
	return helmrepo.Entry{Name: place.name, Version: version, URL: address}, err
}

// versionsAt leaves out the tags that Helm takes for no version.
func (r *Resolver) versionsAt(ctx context.Context, tags download.Address) (versions []string, _ error) {
	file, err := r.Fetcher.Download(ctx, download.Request{Address: tags})
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file.Path)
	if err != nil {
		return nil, err
	}
	var list download.TagList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fault.Corrupt("the tags of %s cannot be read: %w", tags, err)
	}
	for _, tag := range list.Tags {
		version := helmrepo.VersionOf(tag)
		if (helmrepo.Wish{Version: version}).IsExact() && !strings.HasPrefix(version, "v") {
			versions = append(versions, version)
		}
	}
	return versions, nil
}
