package fakehub

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Archive is a published archive, and the files that were packed into it.
type Archive struct {
	Name  artifact.Name
	Data  []byte
	Files map[string][]byte
}

// NewArchive packs files as the name's suffix says.
func NewArchive(name string, files map[string][]byte) Archive {
	parsed, err := artifact.ParseName(name)
	if err != nil {
		panic(err)
	}
	if assetkind.Of(parsed) == assetkind.Zip {
		return Archive{Name: parsed, Data: Zip(files), Files: files}
	}
	return Archive{Name: parsed, Data: TarGz(files), Files: files}
}

// ToolArchive returns acme/tools/vN.0.0/tool-vN.0.0.tar.gz. From one version to the next, "tool" changes
// a little and is large enough for a delta, "NOTES" is new, and "LICENSE" and "empty" stay as they are.
func ToolArchive(n int) Archive {
	tool := noise(1, 40<<10)
	for edit := range n {
		tool[1000*edit] ^= 1
	}
	return NewArchive(fmt.Sprintf("acme/tools/v%d.0.0/tool-v%[1]d.0.0.tar.gz", n), map[string][]byte{
		"tool":    tool,
		"LICENSE": noise(2, 3000),
		"NOTES":   fmt.Appendf(nil, "what is new in version %d", n),
		"empty":   nil,
	})
}

// noise returns seeded bytes that compress to about half.
func noise(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 3))
	data := make([]byte, size)
	for i := range data {
		data[i] = 'a' + byte(random.IntN(16))
	}
	return data
}

// AsZip returns the same files as a zip.
func (a Archive) AsZip() Archive { return NewArchive(a.Name.String()+".zip", a.Files) }

// Blob describes the published bytes.
func (a Archive) Blob() artifact.Blob { return verify.Bytes(a.Data) }

// Record returns what a mirror would record of the archive.
func (a Archive) Record() artifact.Record {
	return artifact.Record{Name: a.Name, Content: a.Blob(), Original: a.Blob(), Blake3: sumsOf(a.Data).Blake3}
}

// File describes one of the files.
func (a Archive) File(path string) tree.Member {
	sums := sumsOf(a.Files[path])
	kind := tree.Program
	if assetkind.Of(a.Name) == assetkind.Zip {
		kind = tree.File
	}
	return tree.Member{Path: path, Type: kind, Size: sums.Blob.Size, Digest: sums.Blob.Digest, Blake3: sums.Blake3}
}

// Tree returns the archive's tree, made without unpacking it.
func (a Archive) Tree() tree.Tree {
	t := tree.Tree{Archive: a.Blob().Digest}
	for _, path := range slices.Sorted(maps.Keys(a.Files)) {
		t.Members = append(t.Members, a.File(path))
	}
	return t
}

func sumsOf(data []byte) verify.Sums {
	sums, _ := verify.Copy(io.Discard, bytes.NewReader(data)) // neither side can fail
	return sums
}
