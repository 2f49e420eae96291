// Package testmirror gives a test project a mirror. It is apart so that most tests need not link the server.
package testmirror

import (
	"log/slog"
	"net/http/httptest"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/mirror"
)

// Start runs a real mirror of a site's origins, and has its later projects use it.
func Start(t *testing.T, s *testproject.Site) *httptest.Server {
	server, err := mirror.Open(t.Context(), mirror.Config{
		Logger: slog.New(slog.DiscardHandler),
		Settings: map[string]string{
			"data-dir": t.TempDir(), "github-url": s.Hub.URL, "downloads-url": s.Host.URL,
			"registry-url": s.Registry.URL,
		},
	})
	tk.OK(t, err)
	t.Cleanup(func() { server.Close() })
	front := httptest.NewServer(server)
	t.Cleanup(front.Close)
	s.Settings["mirror"] = front.URL
	return front
}
