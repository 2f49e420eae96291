package lockfile

import (
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Download returns the entry of what a URL gives.
func (l *Lock) Download(address download.Address) (Entry, bool) {
	i := slices.IndexFunc(l.Downloads, func(e Entry) bool { return e.URL == address })
	if i < 0 {
		return Entry{}, false
	}
	return l.Downloads[i], true
}

// IsFor reports whether a download was pinned for a resource.
func (e Entry) IsFor(resource string) bool { return slices.Contains(e.For, resource) }

// Pin returns the file of an entry that is the same on every platform.
func (e Entry) Pin() Pin {
	pin, _ := e.On(AnyPlatform) // checked when the lock was read
	return pin
}

func fitsDownload(e Entry, f File) bool {
	pin, _ := e.On(AnyPlatform)
	isNamedByContent := e.URL.Kind() == download.Moving
	if isNamedByContent && download.DigestOf(pin.Name) != f.Digest {
		return false
	}
	return f.Platform == AnyPlatform && e.URL.Gives(pin.Name)
}

// checkDownloads lets two indexes list one URL, but not with other bytes.
func (l *Lock) checkDownloads() error {
	for _, s := range l.sections() {
		for _, e := range *s.entries {
			if e.URL.IsZero() == (s.kind == KindDownload) {
				return fmt.Errorf("%s: a download must have a url, and nothing else may", e.Name)
			}
		}
	}
	for _, e := range l.Downloads {
		if !e.Index.IsZero() && (!e.Index.IsIndex() || e.Version == "") {
			return fmt.Errorf("%s needs a version, and an index that ends in %s", e.URL, download.IndexFile)
		}
		first, _ := l.Download(e.URL)
		if first.Pin().Name != e.Pin().Name || first.Pin().Digest != e.Pin().Digest {
			return fmt.Errorf("%s is listed with two digests", e.URL)
		}
	}
	return nil
}
