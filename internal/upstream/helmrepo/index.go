// Package helmrepo reads and writes the index of a Helm chart repository, and chooses a version as Helm does.
package helmrepo

import (
	"encoding/json"
	"io"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// maxIndex is several times the largest index in public use.
const maxIndex = 128 << 20

// Index is the charts of one repository.
type Index struct {
	address download.Address
	charts  map[string][]listing
}

// Entry is one version of a chart.
type Entry struct {
	Name, Version string
	URL           download.Address
	// Digest is that of the archive. It is zero if the index gives none, or the chart is in a registry.
	Digest artifact.Digest
}

// document has only what says where a chart is.
type document struct {
	APIVersion string               `yaml:"apiVersion" json:"apiVersion"`
	Entries    map[string][]listing `yaml:"entries" json:"entries"`
}

type listing struct {
	Name    string   `yaml:"name" json:"name"`
	Version string   `yaml:"version" json:"version"`
	URLs    []string `yaml:"urls" json:"urls"`
	Digest  string   `yaml:"digest" json:"digest,omitempty"`
}

// Read parses the index that is published at an address, as YAML or as JSON.
func Read(r io.Reader, address download.Address) (*Index, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxIndex+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxIndex {
		return nil, fault.Refused("%s is larger than the limit of %d MiB", address, maxIndex>>20)
	}
	var d document
	if json.Valid(data) {
		err = json.Unmarshal(data, &d)
	} else {
		err = yaml.Unmarshal(data, &d)
	}
	if err != nil {
		return nil, fault.Corrupt("%s is not the index of a chart repository: %.200s", address, err)
	}
	if d.APIVersion == "" {
		return nil, fault.Corrupt("%s is not the index of a chart repository: it has no apiVersion", address)
	}
	return &Index{address: address, charts: d.Entries}, nil
}

// At returns the entry whose archive is at an address.
func (x *Index) At(address download.Address) (Entry, bool) {
	for _, name := range slices.Sorted(maps.Keys(x.charts)) {
		for _, l := range x.charts[name] {
			if entry, err := x.entry(name, l); err == nil && entry.URL == address {
				return entry, true
			}
		}
	}
	return Entry{}, false
}

// All yields every entry whose URL can be mirrored, in no order.
func (x *Index) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for name, listings := range x.charts {
			for _, l := range listings {
				entry, err := x.entry(name, l)
				if err == nil && !yield(entry) {
					return
				}
			}
		}
	}
}

// Choose returns the version of a chart that Helm would install.
func (x *Index) Choose(name string, wish Wish) (Entry, error) {
	listings := x.charts[name]
	if len(listings) == 0 {
		hint := spelling.Suggest(name, slices.Sorted(maps.Keys(x.charts)))
		return Entry{}, fault.Absent("%s has no chart %q%s", x.address, name, hint)
	}
	var versions []string
	for _, l := range listings {
		versions = append(versions, l.Version)
	}
	version, err := wish.Among(versions)
	if err != nil {
		return Entry{}, fault.Absent("the chart %s in %s: %w", name, x.address, err)
	}
	return x.entry(name, listings[slices.Index(versions, version)])
}

// entry takes the first URL, as Helm does.
func (x *Index) entry(name string, l listing) (Entry, error) {
	if len(l.URLs) == 0 {
		return Entry{}, fault.Absent("%s gives no URL for %s %s", x.address, name, l.Version)
	}
	base, _ := url.Parse(x.address.String()) // an address is a URL
	resolved, err := base.Parse(l.URLs[0])
	if err != nil {
		return Entry{}, fault.Corrupt("%s gives %s for %s", x.address, httpget.Redact(l.URLs[0]), name)
	}
	if !strings.Contains(l.URLs[0], "://") {
		resolved.RawQuery = "" // Helm drops it too
	}
	address, err := download.Parse(resolved.String())
	if address.IsOCI() && address.Reference() == "" {
		address, err = download.Parse(address.String() + ":" + TagOf(l.Version))
	}
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Name: name, Version: l.Version, URL: address}
	if !address.IsOCI() {
		entry.Digest, _ = artifact.ParseDigest(l.Digest) // some repositories give none, or another sort
	}
	return entry, nil
}

// Check fails if an archive is not the one that the index lists.
func (e Entry) Check(archive artifact.Digest) error {
	if e.Digest.IsZero() || e.Digest == archive {
		return nil
	}
	return fault.Corrupt("%s is %s, but its repository's index lists %s", e.URL, archive, e.Digest)
}

// Write returns an index of just these entries. It is JSON, which Helm reads as it does YAML.
func Write(entries []Entry) []byte {
	d := document{APIVersion: "v1", Entries: map[string][]listing{}}
	for _, e := range entries {
		l := listing{Name: e.Name, Version: e.Version, URLs: []string{e.URL.String()}}
		// Helm adds the version as a tag, and some versions of it do so even if there is one.
		if e.URL.IsOCI() && e.URL.Reference() == TagOf(e.Version) {
			l.URLs[0] = e.URL.Tags().String()
		}
		if !e.Digest.IsZero() {
			l.Digest = e.Digest.Hex()
		}
		d.Entries[e.Name] = append(d.Entries[e.Name], l)
	}
	data, _ := json.Marshal(d) // it holds only strings
	return data
}
