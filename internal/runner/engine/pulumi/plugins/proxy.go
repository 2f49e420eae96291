package plugins

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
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
	secret   string
	handover Handover

	mu       sync.Mutex
	served   map[pulumidist.Plugin]cache.File
	reported map[string]bool
}

// Handover says how the proxy gets a plugin to Pulumi.
type Handover int

const (
	// AsArchive sends the published archive, which a program may hold to a checksum of its own.
	AsArchive Handover = iota
	// InPlace installs the plugin's files, and sends an empty archive. Pulumi
	// takes the plugin's lock after its download, finds it installed, and unpacks nothing.
	InPlace
)

func startProxy(ctx context.Context, plugins *Plugins, handover Handover) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{
		plugins:  plugins,
		handover: handover,
		secret:   "/" + rand.Text(),
		served:   map[pulumidist.Plugin]cache.File{},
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
	archive, err := p.fetch(r.Context(), plugin, on)
	if err != nil {
		p.refuse(w, plugin, err)
		return
	}
	if archive.Path == "" {
		sendEmptyArchive(w)
		return
	}
	p.mu.Lock()
	p.served[plugin] = archive
	p.mu.Unlock()
	err = p.plugins.withArchive(r.Context(), archive, func(path string) error {
		http.ServeFile(w, r, path)
		return nil
	})
	if err != nil {
		p.refuse(w, plugin, err)
	}
}

// fetch returns the archive that Pulumi is to unpack. Its path is empty if the plugin is in place.
func (p *proxy) fetch(ctx context.Context, plugin pulumidist.Plugin, on platform.Platform) (cache.File, error) {
	if p.handover == AsArchive || on != platform.Host() {
		return p.plugins.Fetch(ctx, plugin, on)
	}
	pin, err := p.plugins.pinWith(plugin, on, artifact.Digest{})
	if err != nil {
		return cache.File{}, err
	}
	archive, err := p.plugins.putBinary(ctx, plugin, false, p.plugins.fetching(ctx, plugin, pin))
	if !errors.Is(err, plugincache.ErrNeedsPulumi) {
		return cache.File{}, err
	}
	_, err = p.plugins.cli.Get(ctx, pulumicli.Everything) // source code runs through a language host
	return archive, err
}

func sendEmptyArchive(w io.Writer) {
	z := gzip.NewWriter(w)
	_ = tar.NewWriter(z).Close() // Pulumi reports a download that fails
	_ = z.Close()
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
