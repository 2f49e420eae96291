// Package assetkind decides what kind of thing an asset is, and so how it is
// checked, kept and sent. It is the one place that decides that by a suffix.
package assetkind

import (
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Kind is what an asset is. Stored records and caches depend on it, so a name's kind never changes.
type Kind int

const (
	// File is anything that is only kept and served.
	File Kind = iota
	// Executable is one gzipped program.
	Executable
	// Tarball is a gzipped tar archive.
	Tarball
	// Zip is a zip archive.
	Zip
)

// traits says how each kind is treated. Callers ask for the trait that they mean, not for the kind.
var traits = [...]struct{ gzipped, runs, reencoded, compactable, hasFiles bool }{
	File:       {},
	Executable: {gzipped: true, runs: true, reencoded: true, compactable: true},
	Tarball:    {hasFiles: true},
	Zip:        {hasFiles: true},
}

// Of returns the kind of a name.
func Of(name artifact.Name) Kind { return OfFile(name.Asset()) }

// OfFile returns the kind of a file that is named as an asset is.
func OfFile(file string) Kind {
	switch {
	case strings.HasSuffix(file, ".tar.gz"), strings.HasSuffix(file, ".tgz"):
		return Tarball
	case strings.HasSuffix(file, ".gz"):
		return Executable
	case strings.HasSuffix(file, ".zip"):
		return Zip
	}
	return File
}

// Gzipped reports whether the content is what the original decompresses to. Otherwise the two are the same bytes.
func (k Kind) Gzipped() bool { return traits[k].gzipped }

// Runs reports whether the content is a program, which has a mode to match and may list its Go modules.
func (k Kind) Runs() bool { return traits[k].runs }

// Reencoded reports whether the content is also made and sent as zstd, and as deltas.
func (k Kind) Reencoded() bool { return traits[k].reencoded }

// Compactable reports whether a store may keep the content as a delta alone.
func (k Kind) Compactable() bool { return traits[k].compactable }

// HasFiles reports whether the content is an archive, whose files can be sent one by one.
func (k Kind) HasFiles() bool { return traits[k].hasFiles }

// ContentFile returns the file name for an asset's content.
func ContentFile(name artifact.Name) string {
	if Of(name).Gzipped() {
		return strings.TrimSuffix(name.Asset(), ".gz")
	}
	return name.Asset()
}
