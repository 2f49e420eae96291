package fakehub

import (
	"fmt"
	"hash/crc32"
	"net/url"
	"strings"
	"time"
)

// Rename makes a repository's old name redirect to its new one, under which its releases must be put.
func (h *Hub) Rename(old, renamed string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.renamed[old] = renamed
}

// Backdate sets when a release was published.
func (h *Hub) Backdate(repository, tag string, published time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.published[repository+"/"+tag] = published
}

// byID is the API's path for a repository under any of its names.
func byID(repository string) string {
	return fmt.Sprintf("/api/v3/repositories/%d", crc32.ChecksumIEEE([]byte(repository)))
}

// moved returns where a request for an old name leads. The site redirects by name, and the API by id.
func (h *Hub) moved(u *url.URL) (string, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for old, renamed := range h.renamed {
		if rest, ok := strings.CutPrefix(u.RequestURI(), "/"+old+"/"); ok {
			return "/" + renamed + "/" + rest, true
		}
		if rest, ok := strings.CutPrefix(u.RequestURI(), "/api/v3/repos/"+old+"/"); ok {
			return byID(renamed) + "/" + rest, true
		}
	}
	return "", false
}

// repositoryPath returns an API path from the repository's name on. The caller holds the lock.
func (h *Hub) repositoryPath(path string) string {
	for _, renamed := range h.renamed {
		if rest, ok := strings.CutPrefix(path, byID(renamed)); ok {
			return renamed + rest
		}
	}
	return strings.TrimPrefix(path, "/api/v3/repos/")
}
