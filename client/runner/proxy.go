package runner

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
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// pluginProxy is where Pulumi downloads plugins during a run. Pulumi checks no
// checksum and prints URL passwords in its errors, so it never sees the mirror:
// the proxy holds the token, and hands over only archives that it has verified.
type pluginProxy struct {
	url   string
	close func()
}

func startPluginProxy(ctx context.Context, p *project.Project) (*pluginProxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// Other local users can reach the port, but cannot guess the path.
	secret := "/" + rand.Text()
	var reported sync.Map
	var served servedPlugins
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		prefix, rest, _ := strings.Cut(r.URL.Path, "/plugins/")
		if subtle.ConstantTimeCompare([]byte(prefix), []byte(secret)) != 1 {
			http.NotFound(w, r)
			return
		}
		plugin, platform, err := pulumidist.ParsePluginPath(rest)
		var f download.File
		if err == nil {
			f, err = p.FetchPlugin(r.Context(), plugin, platform, artifact.Digest{})
		}
		if err == nil {
			served.add(plugin, f.Content.Digest)
			http.ServeFile(w, r, f.Path)
			return
		}
		// Pulumi shows only the status, and tries five times.
		if _, seen := reported.LoadOrStore(err.Error(), true); !seen {
			p.Noticef("Cannot get the plugin %s: %v", plugin, err)
		}
		status, _ := wire.NewError(err)
		w.WriteHeader(status)
	})
	go func() { _ = server.Serve(listener) }() // it ends with Close
	stop := func() {
		server.Close()
		served.record(p)
	}
	return &pluginProxy{"http://" + listener.Addr().String() + secret, stop}, nil
}

// servedPlugins are the archives that Pulumi was given during a run.
type servedPlugins struct {
	mu       sync.Mutex
	archives map[pulumidist.Plugin]artifact.Digest
}

func (s *servedPlugins) add(plugin pulumidist.Plugin, archive artifact.Digest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.archives == nil {
		s.archives = map[pulumidist.Plugin]artifact.Digest{}
	}
	s.archives[plugin] = archive
}

// record notes what Pulumi has unpacked, so that a later run can see damage to it.
func (s *servedPlugins) record(p *project.Project) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for plugin, archive := range s.archives {
		p.RecordPlugin(plugin, archive)
	}
}
