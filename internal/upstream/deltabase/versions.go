package deltabase

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
)

// A plugin's or a CLI's archive has its version in its file name, and sometimes in the paths inside it.

func versionOf(tag string) string { return strings.TrimPrefix(tag, "v") }

// IsVersioned reports whether a name is an archive that says its version, as those of plugins, providers and CLIs do.
func IsVersioned(name artifact.Name) bool {
	return assetkind.Of(name).HasFiles() && strings.Contains(name.Asset(), versionOf(name.Tag()))
}

// AssetAt returns what a name's asset is called in another release.
func AssetAt(name artifact.Name, tag string) string {
	if !IsVersioned(name) {
		return name.Asset()
	}
	return strings.ReplaceAll(name.Asset(), versionOf(name.Tag()), versionOf(tag))
}

// Archive is one that is held, with its files.
type Archive struct {
	Record artifact.Record
	Tree   tree.Tree
}

// OtherVersions returns those of the held records that are a name's archive in other releases, the nearest first.
func OtherVersions(name artifact.Name, held []artifact.Record) []artifact.Record {
	versions := slices.DeleteFunc(slices.Clone(held), func(r artifact.Record) bool {
		return r.Name == name || r.Name.Source() != name.Source() || r.Name.Asset() != AssetAt(name, r.Name.Tag())
	})
	slices.SortStableFunc(versions, func(a, b artifact.Record) int { return nearerRelease(name, a.Name, b.Name) })
	return versions[:min(len(versions), Max/2)]
}

// Counterpart returns the file of another version that a file of name's archive is best made from:
// one with the same bytes, or else the one in the same place.
func Counterpart(name artifact.Name, file tree.Member, other Archive) (tree.Member, bool) {
	if twin, ok := other.Tree.File(file.Digest); ok {
		return twin, true
	}
	renamed := strings.ReplaceAll(file.Path, versionOf(name.Tag()), versionOf(other.Record.Name.Tag()))
	for _, path := range []string{file.Path, renamed} {
		if m, ok := other.Tree.At(path); ok && m.Size > 0 {
			return m, true
		}
	}
	return tree.Member{}, false
}
