package mirror

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

func (a *assembly) makeMonitor() { a.health = &health.Monitor{} }

func (a *assembly) startWatching() {
	a.addGauges()
	a.metrics.Record()
	a.group.Every(metrics.SampleInterval, func(context.Context) { a.metrics.Record() })
}

func (a *assembly) addGauges() {
	m := a.metrics
	m.Gauge("cache_bytes", "Local disk taken by hot objects and temporary files.", a.blobs.Cache.Used)
	m.Gauge("cache_waiting", "Transfers that wait for room on local disk.", a.blobs.Cache.Waiting)
	m.Gauge("fills", "Downloads from origins in progress.", func() int64 { return int64(a.ingest.Filling()) })
	m.Gauge("jobs_pending", "Background jobs waiting or running.", func() int64 { return int64(a.derive.Pending()) })
	m.Gauge("store_bytes", "Bytes of content in the store.", m.StoreBytes.Load)
}

func (a *assembly) noteDamage(o blobs.Object) {
	a.metrics.Damaged.Inc()
	a.activity.Add(wire.Entry{Actor: policy.Operator.Name, Action: "damage", Subject: o.Key(), Digest: o.Content})
	a.log.Error("a stored object is damaged", "key", o.Key())
}
