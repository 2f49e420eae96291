package fakehub

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Downloads stands in for upstream's download host: a bucket behind HTTP, with no listing.
// It spells out its paths and formats itself, so that it can prove the tables in package contract wrong.
type Downloads struct {
	URL string

	server   *httptest.Server
	mu       sync.Mutex
	files    map[string][]byte // by path
	stable   []string          // the last announced first
	requests []string
	status   int
}

// NewDownloads starts an empty host on loopback.
func NewDownloads() *Downloads {
	d := &Downloads{files: map[string][]byte{}}
	d.server = httptest.NewServer(http.HandlerFunc(d.serve))
	d.URL = d.server.URL
	return d
}

// Close stops the host.
func (d *Downloads) Close() {
	d.server.CloseClientConnections()
	d.server.Close()
}

func (d *Downloads) serve(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	d.requests = append(d.requests, r.URL.Path)
	data, found := d.files[r.URL.Path]
	status := d.status
	d.mu.Unlock()
	switch {
	case status != 0:
		w.WriteHeader(status)
	case !found:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", `"`+verify.Bytes(data).Digest.Hex()[:32]+`"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

// Put uploads a file to a path that starts with a slash.
func (d *Downloads) Put(path string, data []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.files[path] = data
}

// Delete removes a file.
func (d *Downloads) Delete(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.files, path)
}

// Fail makes every answer a status, until it is called with zero.
func (d *Downloads) Fail(status int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.status = status
}

// Requests returns the paths that were asked for since it was last called.
func (d *Downloads) Requests() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	requests := d.requests
	d.requests = nil
	return requests
}

// PutBinary uploads a component in today's layout, and returns its path.
func (d *Downloads) PutBinary(tag, kind string, on platform.Platform, gzipped []byte) string {
	path := fmt.Sprintf("/releases/%s/modules/pulumi/%s/%s_%s%s.gz", tag, kind, on.OS, on.Arch, on.Exe())
	d.Put(path, gzipped)
	return path
}

// PutModule uploads a Terraform module in today's layout, and returns its path.
func (d *Downloads) PutModule(tag, kind string, zipped []byte) string {
	path := fmt.Sprintf("/releases/%s/modules/terraform/%s/module.zip", tag, kind)
	d.Put(path, zipped)
	return path
}

type manifestJSON struct {
	FormatVersion int                   `json:"formatVersion"`
	ReleaseTag    string                `json:"releaseTag"`
	Engine        string                `json:"engine,omitempty"`
	Modules       map[string]moduleJSON `json:"modules"`
}

type moduleJSON struct {
	Digest    string            `json:"digest"`
	Artifacts map[string]string `json:"artifacts"`
}

// Finish uploads the manifest of an engine, pulumi or terraform, listing the modules that are there now.
func (d *Downloads) Finish(tag, engine string) {
	manifest := manifestJSON{FormatVersion: 2, ReleaseTag: tag, Engine: engine, Modules: d.modules(tag, engine)}
	text, _ := json.Marshal(manifest) // plain data always encodes
	d.Put("/releases/"+tag+"/modules/"+engine+"/manifest.json", text)
}

// FinishInFormat1 uploads one manifest for both engines.
func (d *Downloads) FinishInFormat1(tag string) {
	modules := d.modules(tag, "pulumi")
	maps.Copy(modules, d.modules(tag, "terraform"))
	// plain data always encodes
	text, _ := json.Marshal(manifestJSON{FormatVersion: 1, ReleaseTag: tag, Modules: modules})
	d.Put("/releases/"+tag+"/modules/manifest.json", text)
}

func (d *Downloads) modules(tag, engine string) map[string]moduleJSON {
	d.mu.Lock()
	defer d.mu.Unlock()
	modules := map[string]moduleJSON{}
	lines := map[string]string{} // by module: what its digest is taken of
	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		rest, ofEngine := strings.CutPrefix(path, "/releases/"+tag+"/modules/"+engine+"/")
		kind, file, inFolder := strings.Cut(rest, "/")
		if !ofEngine || !inFolder || file == "source.zip" {
			continue
		}
		key := "catalog/example/" + kind + "/iac/" + strings.Replace(engine, "terraform", "tf", 1)
		artifacts := map[string]string{file: verify.Bytes(d.files[path]).Digest.Hex()}
		maps.Copy(artifacts, modules[key].Artifacts)
		lines[key] += file + " " + artifacts[file] + "\n"
		modules[key] = moduleJSON{Digest: verify.Bytes([]byte(lines[key])).Digest.Hex(), Artifacts: artifacts}
	}
	return modules
}

// Announce makes a tag the stable one, which upstream does before its modules are up.
func (d *Downloads) Announce(tag string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	others := slices.DeleteFunc(d.stable, func(other string) bool { return other == tag })
	d.stable = slices.Insert(others, 0, tag)
	index, _ := json.Marshal(map[string][]string{"releases": d.stable}) // strings always encode
	d.files["/definitions/stable/version.txt"] = []byte(tag + "\n")
	d.files["/definitions/releases/index.json"] = index
}

// PublishComponent adds a component for this machine to a release, which it finishes and announces.
func (d *Downloads) PublishComponent(tag, kind string, gzipped []byte) string {
	path := d.PutBinary(tag, kind, platform.Host(), gzipped)
	d.Finish(tag, "terraform")
	d.Finish(tag, "pulumi")
	d.Announce(tag)
	return path
}
