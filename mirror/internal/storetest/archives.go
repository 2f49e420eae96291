package storetest

import (
	"io"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/trees"
)

// Whole returns an archive as an asset.
func Whole(a fakehub.Archive) Asset { return NewAsset(a.Name.String(), a.Data) }

// FileOf returns one of an archive's files as an item.
func FileOf(a fakehub.Archive, path string) wire.Item {
	return wire.Item{Record: a.Record(), File: a.File(path)}
}

// Writing returns a function that writes data.
func Writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// CommitFiles stores and records an archive as a parent or a bundle may bring it: as its files, and not itself.
func (r *Replica) CommitFiles(a fakehub.Archive) {
	r.t.Helper()
	known := trees.New(r.Blobs)
	for _, file := range a.Tree().Files() {
		_, err := known.StoreFile(r.t.Context(), file, Writing(a.Files[file.Path]))
		tk.OK(r.t, err)
	}
	_, err := known.StoreAlone(r.t.Context(), a.Tree())
	tk.OK(r.t, err)
	r.Append(Whole(a))
}

// Member returns the first stored object of a file, or with an archive's digest its tree.
func (r *Replica) Member(digest artifact.Digest) blobs.Object {
	r.t.Helper()
	objects := tk.Must(r.Blobs.Members(r.t.Context(), digest))
	if len(objects) == 0 {
		r.t.Fatalf("the store has no member %s", digest)
	}
	return objects[0]
}

// StoredFiles returns the paths of those of an archive's files that the store has, in order: "LICENSE tool".
func (r *Replica) StoredFiles(a fakehub.Archive) string {
	var paths []string
	for _, file := range a.Tree().Files() {
		if len(tk.Must(r.Blobs.Members(r.t.Context(), file.Digest))) > 0 {
			paths = append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	return strings.Join(paths, " ")
}

// YieldsFiles fails the test unless a replica with a cold cache can give the archive's tree, and each of its files.
func (r *Replica) YieldsFiles(a fakehub.Archive) {
	r.t.Helper()
	cold := trees.New(r.Another().Blobs)
	listed, err := cold.Of(r.t.Context(), a.Record())
	tk.OK(r.t, err)
	tk.Equal(r.t, "the tree", string(listed.Encode()), string(a.Tree().Encode()))
	for _, file := range listed.Files() {
		f, err := cold.Open(r.t.Context(), FileOf(a, file.Path))
		tk.OK(r.t, err)
		tk.Equal(r.t, file.Path, tk.Must(verify.Stream(f)), file.Blob())
		f.Close()
	}
}
