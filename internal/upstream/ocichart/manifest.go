// Package ocichart keeps a Helm chart from an OCI registry as one file: an uncompressed tar in OCI image layout.
// The file depends on the manifest alone, so everyone who pulls a chart derives the same bytes.
package ocichart

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// The media types of a chart's manifest and its parts.
const (
	ManifestType = "application/vnd.oci.image.manifest.v1+json"
	ConfigType   = "application/vnd.cncf.helm.config.v1+json"
	ArchiveType  = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	// oldArchiveType is what Helm pushed before 3.7.
	oldArchiveType = "application/tar+gzip"
)

const (
	maxManifest = 1 << 20
	maxLayers   = 16
	// maxBlobs bounds all of a chart's blobs together, since they are held in memory.
	maxBlobs = 64 << 20
)

type descriptor struct {
	MediaType string          `json:"mediaType"`
	Digest    artifact.Digest `json:"digest"`
	Size      int64           `json:"size"`
}

// contents is what a manifest names.
type contents struct {
	// blobs are sorted by digest, and each is there once.
	blobs   []artifact.Blob
	archive artifact.Digest
}

// readManifest refuses all but a Helm chart of a size that fits in memory.
func readManifest(text []byte) (contents, error) {
	if len(text) > maxManifest {
		return contents{}, fault.Refused("the manifest is larger than the limit of %d bytes", maxManifest)
	}
	var manifest struct {
		MediaType string       `json:"mediaType"`
		Config    descriptor   `json:"config"`
		Layers    []descriptor `json:"layers"`
	}
	if err := json.Unmarshal(text, &manifest); err != nil {
		return contents{}, fault.Corrupt("the manifest cannot be read: %w", err)
	}
	if cmp.Or(manifest.MediaType, ManifestType) != ManifestType || manifest.Config.MediaType != ConfigType {
		const format = "it is not a Helm chart but %.100q: copy images to the site's own registry"
		return contents{}, fault.Refused(format, cmp.Or(manifest.Config.MediaType, manifest.MediaType, "an index"))
	}
	if len(manifest.Layers) > maxLayers {
		return contents{}, fault.Refused("the chart has more than the limit of %d layers", maxLayers)
	}
	archive := slices.IndexFunc(manifest.Layers, isArchive)
	if archive < 0 {
		return contents{}, fault.Refused("it is not a Helm chart: no layer is of type %s", ArchiveType)
	}
	blobs, err := listBlobs(slices.Concat(manifest.Layers, []descriptor{manifest.Config}))
	if err != nil {
		return contents{}, err
	}
	return contents{blobs: blobs, archive: manifest.Layers[archive].Digest}, nil
}

func isArchive(layer descriptor) bool {
	return layer.MediaType == ArchiveType || layer.MediaType == oldArchiveType
}

func listBlobs(parts []descriptor) ([]artifact.Blob, error) {
	var blobs []artifact.Blob
	left := int64(maxBlobs)
	for _, part := range parts {
		if part.Digest.IsZero() || part.Size < 0 {
			return nil, fault.Corrupt("the manifest names a blob with no digest or size")
		}
		if part.Size > left {
			return nil, fault.Refused("the chart is larger than the limit of %d bytes", maxBlobs)
		}
		left -= part.Size
		blobs = append(blobs, artifact.Blob{Digest: part.Digest, Size: part.Size})
	}
	slices.SortFunc(blobs, func(a, b artifact.Blob) int { return cmp.Compare(a.Digest.Hex(), b.Digest.Hex()) })
	return slices.Compact(blobs), nil
}

func describe(data []byte) artifact.Blob {
	return artifact.Blob{Digest: artifact.NewDigest(sha256.Sum256(data)), Size: int64(len(data))}
}
