package fakecharts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

// Chart is a small one that Helm can install.
type Chart struct {
	Name, Version string
	// Files are by their paths in the chart. With none, it has a ConfigMap that is named as the release,
	// and whose data has the chart's version.
	Files map[string]string
}

const configMap = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  version: {{ .Chart.Version | quote }}
`

// metadata is both its Chart.yaml and its configuration in a registry.
func (c Chart) metadata() []byte {
	return fmt.Appendf(nil, `{"apiVersion":"v2","name":%q,"version":%q}`, c.Name, c.Version)
}

// Archive returns its .tgz, which is the same each time.
func (c Chart) Archive() []byte {
	files := map[string]string{"Chart.yaml": string(c.metadata())}
	if len(c.Files) == 0 {
		files["templates/configmap.yaml"] = configMap
	}
	maps.Copy(files, c.Files)
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		// Writing to memory cannot fail.
		_ = archive.WriteHeader(&tar.Header{Name: c.Name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))})
		_, _ = archive.Write([]byte(files[path]))
	}
	archive.Close()
	compressed.Close()
	return packed.Bytes()
}

// PutChart publishes a chart in a repository such as https://charts.test/stable, and lists it in the index there,
// in place of any of that version.
func (n *Internet) PutChart(repository string, c Chart) download.Request {
	archive := c.Archive()
	address := tk.Must(download.Parse(repository + "/" + c.Name + "-" + c.Version + ".tgz"))
	n.Put(address.String(), archive)
	entry := helmrepo.Entry{Name: c.Name, Version: c.Version, URL: address, Digest: verify.Bytes(archive).Digest}
	return download.Request{Address: address, Index: n.List(repository, entry)}
}

// List puts an entry in a repository's index, whatever its URL, and returns the index's address.
func (n *Internet) List(repository string, entry helmrepo.Entry) download.Address {
	index := tk.Must(download.IndexOf(repository))
	n.mu.Lock()
	defer n.mu.Unlock()
	others := slices.DeleteFunc(n.indexes[repository], func(e helmrepo.Entry) bool { return e.URL == entry.URL })
	n.indexes[repository] = slices.Concat(others, []helmrepo.Entry{entry})
	n.handlers[index.String()] = file(helmrepo.Write(n.indexes[repository]), "text/yaml")
	return index
}
