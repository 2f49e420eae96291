package ocichart

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// maxFile leaves room for the headers and the two small files.
const maxFile = maxBlobs + 2*maxManifest

// Chart is a verified file, in memory. Callers must not change the bytes that it returns.
type Chart struct {
	digest, archive artifact.Digest
	manifest        []byte
	blobs           map[artifact.Digest][]byte
}

// Open reads a file that [Write] wrote, and verifies every digest in it.
func Open(path string) (*Chart, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	chart, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return chart, nil
}

// Read is [Open] for a stream.
func Read(r io.Reader) (*Chart, error) {
	files, err := readFiles(io.LimitReader(r, maxFile))
	if err != nil {
		return nil, fault.Corrupt("it is not the tar of an OCI chart: %w", err)
	}
	var index struct {
		Manifests []descriptor `json:"manifests"`
	}
	if err := json.Unmarshal(files[indexFile], &index); err != nil || len(index.Manifests) != 1 {
		return nil, fault.Corrupt("its %s does not name one manifest", indexFile)
	}
	self := artifact.Blob{Digest: index.Manifests[0].Digest, Size: index.Manifests[0].Size}
	manifest, err := verified(files, self)
	if err != nil {
		return nil, err
	}
	named, err := readManifest(manifest)
	if err != nil {
		return nil, err
	}
	blobs := map[artifact.Digest][]byte{}
	for _, blob := range named.blobs {
		blobs[blob.Digest], err = verified(files, blob)
		if err != nil {
			return nil, err
		}
	}
	return &Chart{digest: self.Digest, archive: named.archive, manifest: manifest, blobs: blobs}, nil
}

func readFiles(r io.Reader) (map[string][]byte, error) {
	files := map[string][]byte{}
	archive := tar.NewReader(r)
	left := int64(maxFile) // by the headers, since a sparse file is longer than its bytes in the tar
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if header.Size > left {
			return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxFile)
		}
		left -= header.Size
		files[header.Name], err = io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
	}
}

func verified(files map[string][]byte, want artifact.Blob) ([]byte, error) {
	data, ok := files[blobFolder+want.Digest.Hex()]
	if !ok || describe(data) != want {
		return nil, fault.Corrupt("its blob %s is missing or damaged", want.Digest)
	}
	return data, nil
}

// Manifest returns the manifest, byte for byte as the registry sent it.
func (c *Chart) Manifest() []byte { return c.manifest }

// MediaType returns the manifest's Content-Type.
func (c *Chart) MediaType() string { return ManifestType }

// Digest returns the manifest's digest.
func (c *Chart) Digest() artifact.Digest { return c.digest }

// Blob returns the configuration or a layer.
func (c *Chart) Blob(digest artifact.Digest) ([]byte, bool) {
	data, ok := c.blobs[digest]
	return data, ok
}

// Archive returns the chart's .tgz.
func (c *Chart) Archive() []byte { return c.blobs[c.archive] }
