package locking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// compareDownloads goes by URL. A download's source and tag are made of hashes, which tell people nothing.
func (d *difference) compareDownloads(before, after []lockfile.Entry) {
	added := slices.DeleteFunc(slices.Clone(after), func(e lockfile.Entry) bool {
		return slices.ContainsFunc(before, isSameDownload(e))
	})
	for _, old := range before {
		if i := slices.IndexFunc(after, isSameDownload(old)); i >= 0 {
			d.compareBytes(old, after[i])
			continue
		}
		i := slices.IndexFunc(added, func(e lockfile.Entry) bool { return e.Source == old.Source })
		if i < 0 || versionOf(old) == "" {
			d.notef("Dropped %s", describeDownload(old))
			continue
		}
		d.notef("Moved the download %s from %s to %s", old.Name, versionOf(old), versionOf(added[i]))
		added = slices.Delete(added, i, i+1)
	}
	for _, e := range added {
		d.notef("Added %s", describeDownload(e))
	}
}

func (d *difference) compareBytes(old, next lockfile.Entry) {
	was, now := old.Pin().Digest, next.Pin().Digest
	switch {
	case was == now:
	case old.URL.Kind() == download.Moving:
		const format = "Moved the download %s to what it gives now, for %s:\n  was %s\n  now %s"
		d.notef(format, old.URL, strings.Join(next.For, ", "), was, now)
	default:
		const format = "WARNING: %s has OTHER BYTES under the same version:\n  was %s\n  now %s"
		d.warnings = append(d.warnings, fmt.Sprintf(format, old.URL, was, now))
	}
}

func versionOf(e lockfile.Entry) string {
	if e.Version != "" {
		return e.Version
	}
	return e.URL.Version()
}

func describeDownload(e lockfile.Entry) string {
	if e.Version == "" {
		return "the download " + e.URL.String()
	}
	return fmt.Sprintf("the chart %s %s, at %s", e.Name, e.Version, e.URL)
}
