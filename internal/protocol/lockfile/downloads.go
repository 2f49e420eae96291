package lockfile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

// Download returns the entry of what a URL gives.
func (l *Lock) Download(address download.Address) (Entry, bool) {
	i := slices.IndexFunc(l.Downloads, func(e Entry) bool { return e.URL == address })
	if i < 0 {
		return Entry{}, false
	}
	return l.Downloads[i], true
}

// MayLackDownloads reports whether the lock has a provider that downloads, and has never been asked to pin that.
func (l *Lock) MayLackDownloads() bool {
	downloads := func(e Entry) bool {
		name := path.Base(e.Name)
		return name == "helm" || name == "http" || strings.HasPrefix(name, "resource-kubernetes-v")
	}
	return !l.PinsDownloads && slices.ContainsFunc(slices.Concat(l.Plugins, l.Providers), downloads)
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
		if namesOtherVersion(e) {
			return fmt.Errorf("%s is not the version %s of %s", e.URL, e.Version, e.Name)
		}
		first, _ := l.Download(e.URL)
		if first.Pin().Name != e.Pin().Name || first.Pin().Digest != e.Pin().Digest {
			return fmt.Errorf("%s is listed with two digests", e.URL)
		}
	}
	return nil
}

// namesOtherVersion reports whether a chart's URL is spelt as Helm spells them, and with another version.
func namesOtherVersion(e Entry) bool {
	inURL := ""
	if e.URL.IsOCI() && e.Index.IsZero() {
		inURL = helmrepo.VersionOf(e.URL.Reference())
	} else if path.Base(e.URL.Path()) == e.Name+"-"+e.URL.Version()+".tgz" {
		inURL = e.URL.Version()
	}
	return e.Version != "" && inURL != "" && strings.TrimPrefix(inURL, "v") != strings.TrimPrefix(e.Version, "v")
}
