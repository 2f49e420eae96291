package mirror

import (
	"github.com/planton-mirror/planton-mirror/mirror/internal/web"
)

func (a *assembly) site() *web.Site {
	return web.New(web.Options{
		Catalog:  a.catalog,
		Blobs:    a.blobs,
		Trees:    a.trees,
		Activity: a.activity,
		Health:   a.health,
		Policy:   a.policy,
		Ingest:   a.ingest,
		Derive:   a.derive,
		Metrics:  a.metrics,
		Offline:  a.config.Offline,
	})
}
