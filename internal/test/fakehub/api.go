package fakehub

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

type assetJSON struct {
	ID      int       `json:"id"`
	Name    string    `json:"name"`
	Size    int       `json:"size"`
	State   string    `json:"state"`
	Digest  *string   `json:"digest"`
	Updated time.Time `json:"updated_at"`
}

type releaseJSON struct {
	ID        int         `json:"id"`
	Tag       string      `json:"tag_name"`
	Published time.Time   `json:"published_at"`
	Assets    []assetJSON `json:"assets"`
}

// releases returns a repository's releases, the last created first. The caller holds the lock.
func (h *Hub) releases(repository string) []releaseJSON {
	var releases []releaseJSON
	for id, a := range h.assets {
		if a.name.Source() != repository {
			continue
		}
		i := slices.IndexFunc(releases, func(r releaseJSON) bool { return r.Tag == a.name.Tag() })
		if i < 0 {
			releases = slices.Insert(releases, 0, h.newRelease(id, a))
			i = 0
		}
		if !a.deleted {
			releases[i].Assets = append(releases[i].Assets, a.describe(id))
		}
	}
	return releases
}

// newRelease returns the release that came to be with its first asset.
func (h *Hub) newRelease(id int, first *asset) releaseJSON {
	published := h.published[first.name.Source()+"/"+first.name.Tag()]
	if published.IsZero() {
		published = first.updated
	}
	return releaseJSON{ID: id, Tag: first.name.Tag(), Published: published}
}

func (a *asset) describe(id int) assetJSON {
	entry := assetJSON{ID: id, Name: a.name.Asset(), Size: len(a.data), State: "uploaded", Updated: a.updated}
	if !a.digest.IsZero() {
		entry.Digest = new(a.digest.String())
	}
	return entry
}

func (h *Hub) serveAPI(w http.ResponseWriter, r *http.Request) {
	const quota = 5000
	h.mu.Lock()
	defer h.mu.Unlock()
	h.apiCalls++
	w.Header().Set("X-Ratelimit-Remaining", strconv.Itoa(max(quota-h.apiCalls, 1)))

	repository, rest, ofReleases := strings.Cut(h.repositoryPath(r.URL.Path), "/releases")
	releases := h.releases(repository)
	token := h.tokens[repository]
	private := token != ""
	hidden := private && r.Header.Get("Authorization") != "Bearer "+token
	switch {
	case len(releases) == 0 || hidden:
		http.NotFound(w, r)
	case ofReleases:
		h.serveReleases(w, r, releases, rest)
	case private:
		fmt.Fprint(w, `{"visibility":"private"}`)
	default:
		fmt.Fprint(w, `{"visibility":"public"}`)
	}
}

// serveReleases answers for the path that follows /releases.
func (h *Hub) serveReleases(w http.ResponseWriter, r *http.Request, releases []releaseJSON, path string) {
	if path == "" {
		writePage(w, r, releases)
		return
	}
	if path == "/latest" {
		writeJSON(w, releases[0])
		return
	}
	wantsBytes := r.Header.Get("Accept") == "application/octet-stream"
	for _, release := range releases {
		if path == "/tags/"+release.Tag {
			writeJSON(w, release)
			return
		}
		if path == fmt.Sprintf("/%d/assets", release.ID) {
			writePage(w, r, release.Assets)
			return
		}
		for _, a := range release.Assets {
			if wantsBytes && path == fmt.Sprintf("/assets/%d", a.ID) {
				h.redirect(w, r, a.ID)
				return
			}
		}
	}
	http.NotFound(w, r)
}

func writePage[T any](w http.ResponseWriter, r *http.Request, items []T) {
	const defaultSize, maxSize = 30, 100
	size := min(positiveParameter(r, "per_page", defaultSize), maxSize)
	page := positiveParameter(r, "page", 1)
	start := min((page-1)*size, len(items))
	end := min(page*size, len(items))
	if end < len(items) {
		w.Header().Set("Link", fmt.Sprintf(`<%s?per_page=%d&page=%d>; rel="next"`, r.URL.Path, size, page+1))
	}
	writeJSON(w, items[start:end])
}

func positiveParameter(r *http.Request, name string, fallback int) int {
	value, err := strconv.Atoi(r.FormValue(name))
	if err != nil || value < 1 {
		return fallback
	}
	return value
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}
