// Package tree describes the files in an archive, in a form that everyone who
// reads the archive derives alike. So a lock can pin it by its digest.
package tree

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Type says what a member is.
type Type string

// The types.
const (
	File    Type = "file"
	Program Type = "program" // a file that may be run
	Folder  Type = "folder"
	Link    Type = "link" // a symbolic one; a hard link is a file
)

// Member is one path in an archive. The order of the fields is part of the format.
type Member struct {
	Path   string          `json:"path"`
	Type   Type            `json:"type"`
	Size   int64           `json:"size,omitzero"`
	Digest artifact.Digest `json:"digest,omitzero"`
	Blake3 artifact.Blake3 `json:"blake3,omitzero"`
	Target string          `json:"target,omitzero"`
}

// IsFile reports whether the member has bytes.
func (m Member) IsFile() bool { return m.Type == File || m.Type == Program }

// Blob describes a file's bytes.
func (m Member) Blob() artifact.Blob { return artifact.Blob{Digest: m.Digest, Size: m.Size} }

// Sums describes a file's bytes by both digests.
func (m Member) Sums() verify.Sums { return verify.Sums{Blob: m.Blob(), Blake3: m.Blake3} }

// Tree is what one archive unpacks to. Any archive has one, but only one that is [Tree.Valid] is sent or pinned.
type Tree struct {
	// Archive is the digest of the archive as published.
	Archive artifact.Digest
	// Members are sorted by path. The folders above a member need not be listed.
	Members []Member
}

// At returns the member with a path.
func (t Tree) At(path string) (Member, bool) {
	i, found := slices.BinarySearchFunc(t.Members, path, func(m Member, path string) int {
		return strings.Compare(m.Path, path)
	})
	if !found {
		return Member{}, false
	}
	return t.Members[i], true
}

// File returns a file that has a digest.
func (t Tree) File(digest artifact.Digest) (Member, bool) {
	for _, m := range t.Members {
		if m.IsFile() && m.Digest == digest {
			return m, true
		}
	}
	return Member{}, false
}

// Files returns one member for each content that has any bytes, the largest first.
func (t Tree) Files() []Member {
	var files []Member
	seen := map[artifact.Digest]bool{}
	for _, m := range t.Members {
		if m.Size > 0 && !seen[m.Digest] {
			seen[m.Digest] = true
			files = append(files, m)
		}
	}
	slices.SortStableFunc(files, func(a, b Member) int { return cmp.Compare(b.Size, a.Size) })
	return files
}

// Size returns the bytes of all the files.
func (t Tree) Size() (size int64) {
	for _, m := range t.Members {
		size += m.Size
	}
	return size
}

// Filter picks members by their paths. Nil picks all.
type Filter func(path string) bool

// Picks reports whether the filter picks a path.
func (f Filter) Picks(path string) bool { return f == nil || f(path) }

// Only returns the part of the tree that a filter picks.
func (t Tree) Only(filter Filter) Tree {
	unpicked := func(m Member) bool { return !filter.Picks(m.Path) }
	return Tree{Archive: t.Archive, Members: slices.DeleteFunc(slices.Clone(t.Members), unpicked)}
}
