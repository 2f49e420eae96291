// Package fakecharts stands in for the places that programs download from: HTTPS hosts with made-up names,
// which serve files, chart repositories and OCI registries, behind a proxy and with an authority of their own.
package fakecharts

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

// Internet answers for every host name, such as charts.test. It connects to nothing but itself.
type Internet struct {
	// ProxyURL is for HTTPS_PROXY, and CAFile for ca-file or SSL_CERT_FILE.
	ProxyURL, CAFile string
	// Address is that of the HTTPS server, which also answers as 127.0.0.1 with no proxy.
	Address string

	authority *authority

	mu       sync.Mutex
	handlers map[string]http.Handler // by URL without a query, or by host
	indexes  map[string][]helmrepo.Entry
	tags     map[string][]string // by the URL of their list
	down     bool
	requests []string
	sent     int64
}

// New starts an empty Internet, until the test ends.
func New(t testing.TB) *Internet {
	n := &Internet{
		authority: newAuthority(),
		handlers:  map[string]http.Handler{},
		indexes:   map[string][]helmrepo.Entry{},
		tags:      map[string][]string{},
	}
	n.CAFile = tk.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), n.authority.pem())
	server := httptest.NewUnstartedServer(http.HandlerFunc(n.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Listener = tls.NewListener(server.Listener, &tls.Config{GetCertificate: n.authority.certificateFor})
	server.Start()
	t.Cleanup(server.Close)
	n.Address = server.Listener.Addr().String()
	proxy := httptest.NewServer(http.HandlerFunc(n.tunnel))
	t.Cleanup(proxy.Close)
	n.ProxyURL = proxy.URL
	return n
}

// Use sends through the proxy the downloads of every mirror or project that the test opens from now on.
// Each also needs CAFile as its ca-file.
func (n *Internet) Use(t testing.TB) {
	for _, pair := range n.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Env returns the variables that send another process through the proxy.
func (n *Internet) Env() []string {
	return []string{"HTTPS_PROXY=" + n.ProxyURL, "https_proxy=" + n.ProxyURL, "NO_PROXY=", "no_proxy="}
}

// Handle gives a handler one URL, or with HOST[:PORT] all that is not otherwise handled there. Nil removes it.
func (n *Internet) Handle(urlOrHost string, handler http.Handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.handlers[urlOrHost] = handler
}

// Put publishes a file at an https URL, with an ETag.
func (n *Internet) Put(url string, data []byte) {
	n.Handle(url, file(data, "application/octet-stream"))
}

// Redirect has one URL lead to another.
func (n *Internet) Redirect(from, to string) {
	n.Handle(from, http.RedirectHandler(to, http.StatusFound))
}

func file(data []byte, contentType string) http.HandlerFunc {
	digest := verify.Bytes(data).Digest.String()
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("ETag", strconv.Quote(digest))
		w.Header().Set("Docker-Content-Digest", digest)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

// SetDown has every host answer 503, or work again.
func (n *Internet) SetDown(down bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down = down
}

// Requests returns the URLs that have been asked for since the last Reset, without their queries.
func (n *Internet) Requests() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.requests)
}

// Sent returns the bytes of the bodies that have been sent since the last Reset.
func (n *Internet) Sent() int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.sent
}

// Reset forgets the requests and the bytes.
func (n *Internet) Reset() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.requests, n.sent = nil, 0
}

func (n *Internet) serve(w http.ResponseWriter, r *http.Request) {
	n.handlerFor(r).ServeHTTP(counted{ResponseWriter: w, internet: n}, r)
}

func (n *Internet) handlerFor(r *http.Request) http.Handler {
	host := strings.TrimSuffix(r.Host, ":443")
	asked := (&url.URL{Scheme: "https", Host: host, Path: r.URL.Path}).String()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.requests = append(n.requests, asked)
	switch {
	case n.down:
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
		})
	case n.handlers[asked] != nil:
		return n.handlers[asked]
	case n.handlers[host] != nil:
		return n.handlers[host]
	}
	return http.NotFoundHandler()
}

type counted struct {
	http.ResponseWriter
	internet *Internet
}

func (c counted) Write(p []byte) (int, error) {
	c.internet.mu.Lock()
	c.internet.sent += int64(len(p))
	c.internet.mu.Unlock()
	return c.ResponseWriter.Write(p)
}

// tunnel joins a CONNECT for any host to the one server.
func (n *Internet) tunnel(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	server, err := net.Dial("tcp", n.Address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // a client that has left ends the copying
	go func() {
		_, _ = io.Copy(server, buffered)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}
