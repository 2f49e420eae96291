package fakecharts

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

const (
	anonymousToken = "anyone"
	tagsPerPage    = 2
	manifestText   = `{"schemaVersion":2,"config":{"mediaType":%q,"digest":%q,"size":%d},` +
		`"layers":[{"mediaType":%q,"digest":%q,"size":%d}]}`
)

// Manifest returns the chart's manifest in a registry.
func (c Chart) Manifest() []byte {
	config, layer := verify.Bytes(c.metadata()), verify.Bytes(c.Archive())
	return fmt.Appendf(nil, manifestText,
		ocichart.ConfigType, config.Digest, config.Size, ocichart.ArchiveType, layer.Digest, layer.Size)
}

// Push puts a chart below a place such as oci://registry.test/charts, as 'helm push' does, and returns its tag.
// As public registries do, that one wants a token that anyone can get, and lists tags in pages.
func (n *Internet) Push(place string, c Chart) download.Address {
	address := tk.Must(download.Parse(place + "/" + c.Name + ":" + helmrepo.TagOf(c.Version)))
	root := "https://" + address.Host()
	base := root + "/v2" + address.Path()
	handle := func(url string, handler http.HandlerFunc) { n.Handle(url, withToken(root+"/token", handler)) }
	n.Put(root+"/token", fmt.Appendf(nil, `{"token":%q}`, anonymousToken))
	handle(root+"/v2/", file([]byte("{}"), "application/json"))
	for _, blob := range [][]byte{c.metadata(), c.Archive()} {
		handle(base+"/blobs/"+verify.Bytes(blob).Digest.String(), file(blob, "application/octet-stream"))
	}
	manifest := c.Manifest()
	handle(base+"/manifests/"+address.Reference(), file(manifest, ocichart.ManifestType))
	handle(base+"/manifests/"+verify.Bytes(manifest).Digest.String(), file(manifest, ocichart.ManifestType))
	tags := n.addTag(base, address.Reference())
	handle(base+"/tags/list", listTags(strings.TrimPrefix(address.Path(), "/"), tags))
	return address
}

func (n *Internet) addTag(repository, tag string) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	tags := slices.Concat(n.tags[repository], []string{tag})
	slices.Sort(tags)
	n.tags[repository] = slices.Compact(tags)
	return n.tags[repository]
}

func withToken(realm string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+anonymousToken {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="fakecharts"`, realm))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func listTags(name string, tags []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		page := tags[slices.Index(tags, r.URL.Query().Get("last"))+1:]
		if len(page) > tagsPerPage {
			page = page[:tagsPerPage]
			w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, r.URL.Path, page[len(page)-1]))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"name":%q,"tags":%s}`, name, tk.Must(json.Marshal(page)))
	}
}
