package plugins

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// proxy is where Pulumi downloads plugins during a run. Pulumi checks no
// checksum and prints URL passwords in its errors, so it never sees the mirror:
// the proxy holds the token, and hands over only archives that it has verified.
type proxy struct {
	plugins *Plugins
	server  *http.Server
	url     string
	// secret starts every path. Other local users can reach the port, but cannot guess it.
	secret string

	mu       sync.Mutex
	served   map[pulumidist.Plugin]artifact.Digest
	reported map[string]bool
}

func startProxy(ctx context.Context, plugins *Plugins) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{
		plugins:  plugins,
		secret:   "/" + rand.Text(),
		served:   map[pulumidist.Plugin]artifact.Digest{},
		reported: map[string]bool{},
	}
	p.url = "http://" + listener.Addr().String() + p.secret
	p.server = &http.Server{
		Handler:           p,
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	go func() { _ = p.server.Serve(listener) }() // it ends with close
	return p, nil
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	prefix, rest, _ := strings.Cut(r.URL.Path, "/plugins/")
	if subtle.ConstantTimeCompare([]byte(prefix), []byte(p.secret)) != 1 {
		http.NotFound(w, r)
		return
	}
	plugin, on, err := pulumidist.ParsePluginPath(rest)
	if err != nil {
		p.refuse(w, plugin, err)
		return
	}
	archive, err := p.plugins.Fetch(r.Context(), plugin, on, artifact.Digest{})
	if err != nil {
		p.refuse(w, plugin, err)
		return
	}
	p.mu.Lock()
	p.served[plugin] = archive.Content.Digest
	p.mu.Unlock()
	http.ServeFile(w, r, archive.Path)
}

// refuse tells the user the cause, once. Pulumi shows only the status, and tries five times.
func (p *proxy) refuse(w http.ResponseWriter, plugin pulumidist.Plugin, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.reported[cause.Error()] {
		p.reported[cause.Error()] = true
		p.plugins.report.Noticef("Cannot get the plugin %s: %v", plugin, cause)
	}
	status, _ := wire.NewError(cause)
	w.WriteHeader(status)
}

// close also notes what Pulumi has unpacked, so that a later run can see damage to it.
func (p *proxy) close() {
	p.server.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for plugin, archive := range p.served {
		p.plugins.record(plugin, archive)
	}
}
