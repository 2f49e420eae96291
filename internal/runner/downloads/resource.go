// Package downloads stands between a program and the charts and files that it fetches as it deploys.
// It finds the versions to pin, and answers the program from the lock and the mirror.
package downloads

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
)

// Resource is a manifest as a lock names it: FILE#KIND/NAME, with the file's path from the lock.
type Resource struct {
	// File is a folder for an overlay, and empty for a manifest that has neither.
	File    string
	name    string
	lockDir string
}

// ResourceOf names a manifest for the lock at a path.
func ResourceOf(m *manifest.Manifest, lockPath string) Resource {
	dir := filepath.Dir(lockPath)
	return Resource{File: pathFrom(dir, cmp.Or(m.Path, m.Dir)), name: m.Kind + "/" + m.Identity().Name, lockDir: dir}
}

func pathFrom(dir, file string) string {
	if file == "" {
		return ""
	}
	// The current folder has been read.
	base, _ := filepath.Abs(dir)
	file, _ = filepath.Abs(file)
	relative, err := filepath.Rel(base, file)
	if err != nil {
		return "" // it is on another drive
	}
	return filepath.ToSlash(relative)
}

// ParseResource reverses [Resource.String], for the lock at a path.
func ParseResource(text, lockPath string) Resource {
	at := strings.LastIndexByte(text, '#')
	return Resource{File: text[:max(at, 0)], name: text[at+1:], lockDir: filepath.Dir(lockPath)}
}

func (r Resource) String() string { return r.File + "#" + r.name }

// IsGone reports whether the resource's file is not there.
func (r Resource) IsGone() bool { return r.File == "" || !machine.Exists(r.Path()) }

// Path returns where its File is on this machine.
func (r Resource) Path() string { return filepath.Join(r.lockDir, filepath.FromSlash(r.File)) }

// PinsIn returns the downloads that a lock has for the resource.
// One whose file has moved, or that comes from no file, is known by its kind and name.
func (r Resource) PinsIn(lock *lockfile.Lock) []lockfile.Entry {
	own := filter(lock.Downloads, func(e lockfile.Entry) bool { return e.IsFor(r.String()) })
	if len(own) > 0 {
		return own
	}
	isNamesake := func(text string) bool {
		other := ParseResource(text, filepath.Join(r.lockDir, lockfile.FileName))
		return other.name == r.name && (r.File == "" || other.IsGone())
	}
	return filter(lock.Downloads, func(e lockfile.Entry) bool { return slices.ContainsFunc(e.For, isNamesake) })
}

// pinsOfFile returns the downloads of any resource in the same file.
func (r Resource) pinsOfFile(lock *lockfile.Lock) []lockfile.Entry {
	isBeside := func(text string) bool { return r.File != "" && ParseResource(text, "").File == r.File }
	return filter(lock.Downloads, func(e lockfile.Entry) bool { return slices.ContainsFunc(e.For, isBeside) })
}

func filter(entries []lockfile.Entry, keep func(lockfile.Entry) bool) (kept []lockfile.Entry) {
	for _, e := range entries {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}
