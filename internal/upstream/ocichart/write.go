package ocichart

import (
	"archive/tar"
	"fmt"
	"io"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Locks pin the digest of the whole file, so nothing here may ever change.
const (
	layoutFile = "oci-layout"
	layoutText = `{"imageLayoutVersion":"1.0.0"}`
	indexFile  = "index.json"
	indexText  = `{"schemaVersion":2,"manifests":[{"mediaType":%q,"digest":%q,"size":%d}]}`
	blobFolder = "blobs/sha256/"
)

// Write writes the file for a manifest. open gives each blob that it names, and is not called unless it is a chart.
func Write(w io.Writer, manifest []byte, open func(artifact.Blob) (io.ReadCloser, error)) error {
	named, err := readManifest(manifest)
	if err != nil {
		return err
	}
	self := describe(manifest)
	archive := tar.NewWriter(w)
	if err := add(archive, layoutFile, []byte(layoutText)); err != nil {
		return err
	}
	if err := add(archive, indexFile, fmt.Appendf(nil, indexText, ManifestType, self.Digest, self.Size)); err != nil {
		return err
	}
	if err := add(archive, blobFolder+self.Digest.Hex(), manifest); err != nil {
		return err
	}
	for _, blob := range named.blobs {
		data, err := readBlob(blob, open)
		if err != nil {
			return err
		}
		if err := add(archive, blobFolder+blob.Digest.Hex(), data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func readBlob(want artifact.Blob, open func(artifact.Blob) (io.ReadCloser, error)) ([]byte, error) {
	body, err := open(want)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, want.Size+1))
	if err != nil {
		return nil, err
	}
	if describe(data) != want {
		return nil, fault.Corrupt("the blob %s is not the one that the manifest names", want.Digest)
	}
	return data, nil
}

func add(archive *tar.Writer, name string, data []byte) error {
	header := &tar.Header{
		Typeflag: tar.TypeReg, Name: name, Size: int64(len(data)),
		Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatUSTAR,
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}
