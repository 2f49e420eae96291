package unpack

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Reader reads one of an archive's files to its end, and describes it.
type Reader func(name string, size int64, body io.Reader) (verify.Sums, error)

// Hash is the Reader that keeps nothing.
func Hash(_ string, _ int64, body io.Reader) (verify.Sums, error) {
	return verify.Copy(io.Discard, body)
}

// Describe returns the tree of an archive, whose digest the caller has verified.
func Describe(archive *os.File, digest artifact.Digest, read Reader) (tree.Tree, error) {
	found := members{}
	err := walk(archive, func(e entry) error {
		if !e.hasBytes() {
			return found.add(e, verify.Sums{})
		}
		sums, err := read(e.name, e.size, e.body)
		if err != nil {
			return err
		}
		return found.add(e, sums)
	})
	return found.tree(digest), err
}

// DescribeFile is Describe for the archive at a path.
func DescribeFile(archive string, digest artifact.Digest) (t tree.Tree, err error) {
	err = withFile(archive, func(f *os.File) (err error) {
		t, err = Describe(f, digest, Hash)
		return err
	})
	return t, err
}

// members are an archive's entries so far, by path. A later one takes the place of an earlier.
type members map[string]tree.Member

func (found members) add(e entry, sums verify.Sums) error {
	m := tree.Member{Path: e.name}
	switch {
	case e.name == ".":
		return nil
	case e.mode.IsDir():
		m.Type = tree.Folder
	case e.isSymlink():
		m.Type = tree.Link
		m.Target = e.link
	case e.link != "":
		linked, ok := found[path.Clean(e.link)]
		if !ok {
			return fault.Corrupt("its entry %q is a link to %q, which does not come before it", e.name, e.link)
		}
		m = linked
		m.Path = e.name
	default:
		m.Type = typeOfFile(e.mode)
		m.Size = sums.Blob.Size
		m.Digest = sums.Blob.Digest
		m.Blake3 = sums.Blake3
	}
	found[e.name] = m
	return nil
}

func typeOfFile(mode fs.FileMode) tree.Type {
	if mode&0o100 != 0 {
		return tree.Program
	}
	return tree.File
}

func (found members) tree(archive artifact.Digest) tree.Tree {
	byPath := func(a, b tree.Member) int { return strings.Compare(a.Path, b.Path) }
	return tree.Tree{Archive: archive, Members: slices.SortedFunc(maps.Values(found), byPath)}
}
