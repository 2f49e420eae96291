package ocichart_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

const (
	config  = `{"name":"app","version":"1.0.0"}`
	archive = "the chart's archive"
)

func digestOf(text string) artifact.Digest { return artifact.NewDigest(sha256.Sum256([]byte(text))) }

var manifest = fmt.Sprintf(`{"schemaVersion":2, "config":{"mediaType":%q,"digest":%q,"size":%d},
 "layers":[{"mediaType":%q,"digest":%q,"size":%d}]}`,
	ocichart.ConfigType, digestOf(config), len(config), ocichart.ArchiveType, digestOf(archive), len(archive))

func write(manifest, layer string) (string, error) {
	blobs := map[artifact.Digest]string{digestOf(config): config, digestOf(archive): layer}
	var file bytes.Buffer
	err := ocichart.Write(&file, []byte(manifest), func(blob artifact.Blob) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(blobs[blob.Digest])), nil
	})
	return file.String(), err
}

// Locks hold this digest.
func TestTheFileOfAManifestNeverChanges(t *testing.T) {
	const want = "b70b3e413f3666de76ee1fcf5b0584fa1949e3bf4465104e2a29f8ba89745ffd"
	tk.Equal(t, "digest", digestOf(tk.Must(write(manifest, archive))).Hex(), want)
}

func TestAChartIsReadAsItWasWritten(t *testing.T) {
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "chart.tar"), tk.Must(write(manifest, archive)))
	chart := tk.Must(ocichart.Open(path))
	tk.Equal(t, "manifest", string(chart.Manifest()), manifest)
	tk.Equal(t, "digest", chart.Digest(), digestOf(manifest))
	tk.Equal(t, "archive", string(chart.Archive()), archive)
	blob, _ := chart.Blob(digestOf(config))
	tk.Equal(t, "configuration", string(blob), config)
	_, found := chart.Blob(digestOf("other"))
	tk.Equal(t, "has another blob", found, false)
}

func TestOnlyAChartOfABoundedSizeIsWritten(t *testing.T) {
	for want, text := range map[string]string{
		"image.config": strings.Replace(manifest, ocichart.ConfigType, "application/vnd.oci.image.config.v1+json", 1),
		"an index":     `{"schemaVersion":2,"manifests":[]}`,
		"no layer":     strings.Replace(manifest, ocichart.ArchiveType, "text/plain", 1),
		"limit":        strings.Replace(manifest, `"size":`, `"size":9999999`, 1),
	} {
		file, err := write(text, archive)
		tk.Is(t, err, artifact.ErrRefused, want)
		tk.Equal(t, "bytes written", len(file), 0)
	}
}

func TestAWrongBlobIsNotWritten(t *testing.T) {
	for _, layer := range []string{"", strings.ToUpper(archive), archive + "more"} {
		_, err := write(manifest, layer)
		tk.Is(t, err, artifact.ErrCorrupt, digestOf(archive).String())
	}
}

func TestADamagedFileIsNotRead(t *testing.T) {
	file := tk.Must(write(manifest, archive))
	for _, damaged := range []string{
		"", "<html>", file[:len(file)/2],
		strings.Replace(file, archive, strings.ToUpper(archive), 1),
		strings.Replace(file, `"layers"`, `"Layers"`, 1),
	} {
		_, err := ocichart.Read(strings.NewReader(damaged))
		tk.Is(t, err, artifact.ErrCorrupt)
	}
}
