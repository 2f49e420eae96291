package fakehub

import (
	"cmp"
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

// releases returns a repository's releases, the last created first.
func (h *Hub) releases(repository string) (releases []releaseJSON) {
	for id, a := range h.assets {
		if a.name.Source() != repository {
			continue
		}
		i := slices.IndexFunc(releases, func(r releaseJSON) bool { return r.Tag == a.name.Tag() })
		if i < 0 {
			published := cmp.Or(h.published[repository+"/"+a.name.Tag()], a.updated)
			i, releases = 0, slices.Insert(releases, 0, releaseJSON{ID: id, Tag: a.name.Tag(), Published: published})
		}
		entry := assetJSON{ID: id, Name: a.name.Asset(), Size: len(a.data), State: "uploaded", Updated: a.updated}
		if !a.digest.IsZero() {
			entry.Digest = new(a.digest.String())
		}
		if !a.deleted {
			releases[i].Assets = append(releases[i].Assets, entry)
		}
	}
	return releases
}

func (h *Hub) api() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.apiCalls++
		w.Header().Set("X-Ratelimit-Remaining", strconv.Itoa(max(5000-h.apiCalls, 1)))
		repository, rest, ofReleases := strings.Cut(h.repositoryPath(r.URL.Path), "/releases")
		releases := h.releases(repository)
		if token := h.tokens[repository]; len(releases) == 0 || token != "" && r.Header.Get("Authorization") != "Bearer "+token {
			http.NotFound(w, r)
			return
		}
		if !ofReleases {
			fmt.Fprintf(w, `{"visibility":%q}`, map[bool]string{true: "public", false: "private"}[h.tokens[repository] == ""])
			return
		} else if rest == "" {
			writePage(w, r, releases)
			return
		}
		for i, release := range releases {
			if rest == "/tags/"+release.Tag || rest == "/latest" && i == 0 {
				_ = json.NewEncoder(w).Encode(release)
				return
			} else if rest == fmt.Sprintf("/%d/assets", release.ID) {
				writePage(w, r, release.Assets)
				return
			}
			for _, a := range release.Assets {
				if rest == fmt.Sprintf("/assets/%d", a.ID) && r.Header.Get("Accept") == "application/octet-stream" {
					h.redirect(w, r, a.ID)
					return
				}
			}
		}
		http.NotFound(w, r)
	})
}

func writePage[T any](w http.ResponseWriter, r *http.Request, items []T) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	size, page = min(cmp.Or(size, 30), 100), max(page, 1)
	if page*size < len(items) {
		w.Header().Set("Link", fmt.Sprintf(`<%s?per_page=%d&page=%d>; rel="next"`, r.URL.Path, size, page+1))
	}
	_ = json.NewEncoder(w).Encode(items[min((page-1)*size, len(items)):min(page*size, len(items))])
}
