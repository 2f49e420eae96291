package fakehub

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Gzip compresses data as a component is published.
func Gzip(data []byte) []byte {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	// Writes to memory do not fail.
	_, _ = z.Write(data)
	_ = z.Close()
	return out.Bytes()
}

// TarGz packs executable files as a plugin or the CLI is published.
func TarGz(files map[string][]byte) []byte { return tarGzAt(gzip.BestSpeed, files) }

func storedTarGz(files map[string][]byte) []byte { return tarGzAt(gzip.NoCompression, files) }

func tarGzAt(level int, files map[string][]byte) []byte {
	var out bytes.Buffer
	z, _ := gzip.NewWriterLevel(&out, level)
	w := tar.NewWriter(z)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// Writes to memory do not fail.
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))})
		_, _ = w.Write(files[name])
	}
	_ = w.Close()
	_ = z.Close()
	return out.Bytes()
}

// ExamplePlugin is the provider that the example component uses.
var ExamplePlugin = pulumidist.Plugin{Kind: "resource", Name: "files", Version: "1.0.0"}

// PutComponent publishes an executable as a component of the default source, for this machine.
func (h *Hub) PutComponent(tag, component string, gzipped []byte) artifact.Name {
	names, err := componentname.Candidates(source.Default, tag, component, platform.Host())
	if err != nil {
		panic(err)
	}
	h.Put(names[0], gzipped)
	return names[0]
}

// PutPlugin publishes an archive where Pulumi expects the plugin, for this machine.
func (h *Hub) PutPlugin(plugin pulumidist.Plugin, archive []byte) artifact.Name {
	name, err := pulumidist.PluginName(source.NewSet(), plugin, platform.Host())
	if err != nil {
		panic(err)
	}
	h.Put(name, archive)
	return name
}

// PluginArchive packs an executable as a plugin.
func PluginArchive(plugin pulumidist.Plugin, executable []byte) []byte {
	name := "pulumi-" + plugin.Kind + "-" + plugin.Name + platform.Host().Exe()
	return TarGz(map[string][]byte{name: executable})
}

// CatalogBundle packs a serialised FileDescriptorSet as a release's catalog-bundle.zip.
func CatalogBundle(tag string, descriptors []byte) []byte {
	const format = "checksums:\n  descriptors.binpb: %s\nformatVersion: \"2\"\nreleaseTag: %s\n"
	manifest := fmt.Appendf(nil, format, verify.Bytes(descriptors).Digest.Hex(), tag)
	return Zip(map[string][]byte{"manifest.yaml": manifest, "descriptors.binpb": descriptors})
}

// Zip packs files.
func Zip(files map[string][]byte) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// Writes to memory do not fail.
		entry, _ := w.Create(name)
		_, _ = entry.Write(files[name])
	}
	_ = w.Close()
	return out.Bytes()
}
