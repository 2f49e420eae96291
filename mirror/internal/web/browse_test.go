package web

import (
	"context"
	"net/url"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/auth"
	"github.com/planton-mirror/planton-mirror/mirror/internal/testrig"
)

func TestASearchWaitsForItsTurnAndAReleasesListDoesNot(t *testing.T) {
	r := testrig.New(t, "")
	site := New(Options{Catalog: r.Catalog, Policy: r.Policy, Derive: r.Derive})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	browse := func(ctx context.Context, query string) error {
		_, err := site.Browse(ctx, Visit{Caller: auth.Anonymous, Query: tk.Must(url.ParseQuery(query))})
		return err
	}
	for range searchesAtOnce {
		tk.OK(t, browse(t.Context(), "q=job"))
		site.searching <- struct{}{}
	}
	tk.Is(t, browse(ended, "q=job"), context.Canceled)
	tk.OK(t, browse(ended, "source=acme/tools&tag=v1"))
}
