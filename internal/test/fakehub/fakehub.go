// Package fakehub stands in for GitHub releases, as GitHub documents them, for
// tests, benchmarks and the demo. A download URL redirects to a signed one on
// another port, and the API is under /api/v3 as on GitHub Enterprise. It also
// stands in for upstream's download host, and for a provider registry.
package fakehub

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Hub is a running stand-in.
type Hub struct {
	URL string

	web, storage *httptest.Server
	mu           sync.Mutex
	assets       []*asset // an asset's id is its index
	tokens       map[string]string
	renamed      map[string]string    // a repository's new name, by its old
	published    map[string]time.Time // by OWNER/REPO/TAG, for those that are not of today
	downloads    map[artifact.Name]int
	apiCalls     int
	strayToken   bool
	intercept    Interceptor
}

type asset struct {
	name    artifact.Name
	data    []byte
	digest  artifact.Digest
	updated time.Time
	deleted bool
}

// Interceptor may answer for the storage host, to play a fault. It reports whether it did.
type Interceptor func(w http.ResponseWriter, r *http.Request, name artifact.Name, data []byte) bool

// New starts a Hub on loopback.
func New() *Hub {
	h := &Hub{
		tokens:    map[string]string{},
		renamed:   map[string]string{},
		published: map[string]time.Time{},
		downloads: map[artifact.Name]int{},
	}
	h.storage = httptest.NewServer(http.HandlerFunc(h.serveBytes))
	h.web = httptest.NewServer(h.webHandler())
	h.URL = h.web.URL
	return h
}

func (h *Hub) webHandler() http.Handler {
	site := http.NewServeMux()
	site.HandleFunc("GET /{owner}/{repo}/releases/download/{tag}/{asset}", h.download)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if moved, ok := h.moved(r.URL); ok {
			http.Redirect(w, r, moved, http.StatusMovedPermanently)
			return
		}
		if strings.HasPrefix(r.URL.Path, "/api/v3/") {
			h.serveAPI(w, r)
			return
		}
		site.ServeHTTP(w, r)
	})
}

// CloseConnections drops every client.
func (h *Hub) CloseConnections() {
	h.web.CloseClientConnections()
	h.storage.CloseClientConnections()
}

// Close stops the Hub.
func (h *Hub) Close() {
	h.CloseConnections()
	h.web.Close()
	h.storage.Close()
}

// Put uploads an asset, replacing any of the same name as "gh release upload --clobber" does.
func (h *Hub) Put(name artifact.Name, data []byte) {
	h.PutWithDigest(name, data, verify.Bytes(data).Digest)
}

// PutWithDigest is Put with the digest that the API will list, which may be wrong or zero.
func (h *Hub) PutWithDigest(name artifact.Name, data []byte, digest artifact.Digest) {
	h.Delete(name)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.assets = append(h.assets, &asset{name: name, data: data, digest: digest, updated: time.Now()})
}

// Delete removes an asset.
func (h *Hub) Delete(name artifact.Name) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.assets {
		if a.name == name {
			a.deleted = true
		}
	}
}

// MakePrivate hides a repository from all who lack the token.
func (h *Hub) MakePrivate(repository, token string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tokens[repository] = token
}

// Intercept sets, or with nil clears, the Interceptor.
func (h *Hub) Intercept(fn Interceptor) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = fn
}

// Downloads returns how often an asset's bytes were asked for.
func (h *Hub) Downloads(name artifact.Name) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.downloads[name]
}

// APICalls returns how much API quota was used.
func (h *Hub) APICalls() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.apiCalls
}

// SawStrayToken reports whether a credential reached anything but the API.
func (h *Hub) SawStrayToken() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.strayToken
}

// noteToken is for requests that should carry no credential. The caller holds the lock.
func (h *Hub) noteToken(r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		h.strayToken = true
	}
}

func (h *Hub) download(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.noteToken(r)
	repository := r.PathValue("owner") + "/" + r.PathValue("repo")
	name, _ := artifact.NewName(repository, r.PathValue("tag"), r.PathValue("asset")) // a bad one matches no asset
	id := slices.IndexFunc(h.assets, func(a *asset) bool { return a.name == name && !a.deleted })
	private := h.tokens[repository] != ""
	if id < 0 || private {
		http.NotFound(w, r)
		return
	}
	h.redirect(w, r, id)
}

func (h *Hub) redirect(w http.ResponseWriter, r *http.Request, id int) {
	http.Redirect(w, r, fmt.Sprintf("%s/%d?sig=signed", h.storage.URL, id), http.StatusFound)
}

func (h *Hub) serveBytes(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.URL.Path[1:])
	h.mu.Lock()
	a := h.assets[id]
	intercept := h.intercept
	h.downloads[a.name]++
	h.noteToken(r)
	h.mu.Unlock()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("ETag", fmt.Sprintf(`"0x8D%X"`, id))
	if intercept != nil && intercept(w, r, a.name, a.data) {
		return
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(a.data))
}

// Slowly returns an Interceptor that spreads each download over a length of time.
func Slowly(over time.Duration) Interceptor {
	return func(w http.ResponseWriter, r *http.Request, _ artifact.Name, data []byte) bool {
		const parts = 80
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		next := time.Now()
		for part := range slices.Chunk(data, len(data)/parts+1) {
			next = next.Add(over / parts)
			if _, err := w.Write(part); err != nil {
				break
			}
			if err := http.NewResponseController(w).Flush(); err != nil {
				break
			}
			if err := clock.Sleep(r.Context(), time.Until(next)); err != nil {
				break
			}
		}
		return true
	}
}
