package fakehub

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Registry stands in for one provider registry, as its protocol is documented. Like the real ones
// it has only metadata, and points to files on another port. It does not know which host it plays.
type Registry struct {
	URL string

	api, files *httptest.Server
	mu         sync.Mutex
	zips       []providerZip
	quirks     map[string]Quirk // by NAMESPACE/TYPE
	filesURL   string
	token      string
	status     int
	requests   []string
	strayToken bool
}

type providerZip struct {
	provider, version string // provider is NAMESPACE/TYPE
	os, arch          string
	file              string
	data              []byte
	digest            artifact.Digest
}

// Quirk is a way in which a provider differs from one that is signed and sound.
type Quirk string

// The quirks. Only the first two leave a provider usable.
const (
	NoKey      Quirk = "no-key"
	ExpiredKey Quirk = "expired-key"
	// WrongChecksum has the registry give a shasum that SHA256SUMS does not list.
	WrongChecksum Quirk = "wrong-checksum"
	// WrongSignature has the provider's key sign other text than SHA256SUMS.
	WrongSignature Quirk = "wrong-signature"
	// OtherSigner has SHA256SUMS signed by a key that the registry does not list.
	OtherSigner Quirk = "other-signer"
	// WrongBytes serves a zip that differs in one bit from the one that was hashed and signed.
	WrongBytes Quirk = "wrong-bytes"
	// MissingZip lists a zip that is not there.
	MissingZip Quirk = "missing-zip"
)

// NewRegistry starts an empty registry on loopback.
func NewRegistry() *Registry {
	r := &Registry{quirks: map[string]Quirk{}}

	api := http.NewServeMux()
	api.HandleFunc("GET /.well-known/terraform.json", discovery)
	api.HandleFunc("GET /v1/providers/{namespace}/{type}/versions", r.guarded(r.versions))
	api.HandleFunc("GET /v1/providers/{namespace}/{type}/{version}/download/{os}/{arch}", r.guarded(r.download))
	r.api = httptest.NewServer(r.counted(api))

	files := http.NewServeMux()
	files.HandleFunc("GET /{namespace}/{type}/{version}/{file}", r.serveFile)
	r.files = httptest.NewServer(r.counted(files))

	r.URL = r.api.URL
	r.filesURL = r.files.URL
	return r
}

// Close stops the registry.
func (r *Registry) Close() {
	for _, server := range []*httptest.Server{r.api, r.files} {
		server.CloseClientConnections()
		server.Close()
	}
}

// Put publishes any bytes as a provider's zip, in place of any that it had, and returns their name.
func (r *Registry) Put(p tofudist.Package, data []byte) artifact.Name {
	return r.put(p, data, verify.Bytes(data).Digest)
}

func (r *Registry) put(p tofudist.Package, data []byte, digest artifact.Digest) artifact.Name {
	name, err := p.Name()
	if err != nil {
		panic(err)
	}
	added := providerZip{
		provider: p.Provider.Namespace + "/" + p.Provider.Type,
		version:  p.Version,
		os:       p.Platform.OS,
		arch:     p.Platform.Arch,
		file:     name.Asset(),
		data:     data,
		digest:   digest,
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	isReplaced := func(z providerZip) bool { return z.provider == added.provider && z.file == added.file }
	r.zips = append(slices.DeleteFunc(r.zips, isReplaced), added)
	return name
}

// SetQuirk changes every version of a provider. The empty quirk makes it sound again.
func (r *Registry) SetQuirk(address string, quirk Quirk) {
	provider := providerAt(address)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quirks[provider.Namespace+"/"+provider.Type] = quirk
}

// Fail makes every answer a status, until it is called with zero.
func (r *Registry) Fail(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// RequireToken hides the metadata from all who lack a bearer token.
func (r *Registry) RequireToken(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.token = token
}

// FilesURL returns where the files are.
func (r *Registry) FilesURL() string { return r.files.URL }

// PointTo makes the registry say that its files are below another URL.
func (r *Registry) PointTo(url string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.filesURL = url
}

// Requests returns the paths that were asked for since it was last called, those of files too.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// SawStrayToken reports whether a credential reached the host of the files.
func (r *Registry) SawStrayToken() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.strayToken
}

func (r *Registry) counted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, req.URL.Path)
		status := r.status
		r.mu.Unlock()
		if status != 0 {
			w.WriteHeader(status)
			return
		}
		next.ServeHTTP(w, req)
	})
}

func (r *Registry) serveFile(w http.ResponseWriter, req *http.Request) {
	data, found := r.file(req)
	if !found {
		http.NotFound(w, req)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, req, "", time.Time{}, bytes.NewReader(data))
}
