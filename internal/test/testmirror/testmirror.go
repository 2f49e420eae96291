// Package testmirror gives a test project a mirror. It is apart so that most tests need not link the server.
package testmirror

import (
	"log/slog"
	"net/http/httptest"
	"slices"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/mirror"
)

// Start runs a real mirror of a site's origins, and has its later projects use it.
// pairs are further settings: key, value.
func Start(t *testing.T, s *testproject.Site, pairs ...string) *httptest.Server {
	settings := map[string]string{
		"data-dir": t.TempDir(), "github-url": s.Hub.URL, "downloads-url": s.Host.URL, "registry-url": s.Registry.URL,
	}
	for pair := range slices.Chunk(pairs, 2) {
		settings[pair[0]] = pair[1]
	}
	server, err := mirror.Open(t.Context(), mirror.Config{Logger: slog.New(slog.DiscardHandler), Settings: settings})
	tk.OK(t, err)
	t.Cleanup(func() { server.Close() })
	front := httptest.NewServer(server)
	t.Cleanup(front.Close)
	s.Settings["mirror"] = front.URL
	return front
}
