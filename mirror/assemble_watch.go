package mirror

import (
	"context"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/metrics"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

func (a *assembly) makeMonitor() {
	watch, _ := a.blobs.Store.(*health.StoreWatch) // openStore has put it outermost
	a.health = health.New(health.Options{
		Store:    watch,
		Origins:  a.ingest.Origins(),
		Blobs:    a.blobs,
		Catalog:  a.catalog,
		Activity: a.activity,
		Group:    a.group,
		Jobs:     a.jobs,
		Offline:  a.config.Offline,
	})
}

// saveInterval bounds how much of the charts a crash can lose.
const saveInterval = 5 * time.Minute

func (a *assembly) startWatching() {
	a.addGauges()
	a.metrics.LoadHistory(a.inDataDir(historyFile), a.storeID)
	a.metrics.Record()
	a.group.Every(metrics.SampleInterval, func(context.Context) { a.metrics.Record() })
	a.group.Every(saveInterval, func(context.Context) { a.saveHistory() })
	a.onClose(func() error {
		a.saveHistory()
		return nil
	})
	a.group.Go(a.keepMeasuring)
	a.group.Go(a.health.Refresh)
	a.group.Every(health.RefreshInterval, a.health.Refresh)
}

const historyFile = "history.json"

func (a *assembly) saveHistory() {
	if a.blobs.Ready() != nil {
		return // what room is left is for decisions and gc
	}
	if err := a.metrics.SaveHistory(a.inDataDir(historyFile), a.storeID); err != nil {
		a.log.Warn("cannot save the page's charts", "error", err)
	}
}

func (a *assembly) keepMeasuring(ctx context.Context) {
	measurer := metrics.Measurer{Metrics: a.metrics, Store: a.blobs.Store, Indexed: a.indexedBytes}
	for {
		_ = measurer.Step(ctx) // health says what is wrong with the store
		if clock.Sleep(ctx, metrics.StepInterval) != nil {
			return
		}
	}
}

func (a *assembly) indexedBytes() (int64, error) {
	releases, err := a.catalog.Releases()
	if err != nil {
		return 0, err
	}
	var total int64
	for _, release := range releases {
		total += release.Size
	}
	return total, nil
}

func (a *assembly) addGauges() {
	m := a.metrics
	m.Gauge("cache_bytes", "Local disk taken by hot objects and temporary files.", a.blobs.Cache.Used)
	m.Gauge("cache_waiting", "Transfers that wait for room on local disk.", a.blobs.Cache.Waiting)
	m.Gauge("fills", "Downloads from origins in progress.", func() int64 { return int64(a.ingest.Filling()) })
	m.Gauge("jobs_pending", "Background jobs waiting or running.", func() int64 { return int64(a.derive.Pending()) })
	m.Gauges("problems", "What is wrong now, as the page's Health shows it.", "area", a.countProblems)
}

func (a *assembly) countProblems() map[string]int64 {
	report := a.health.Current()
	counts := map[string]int64{}
	for _, area := range health.Areas {
		counts[string(area)] = int64(len(report.In(area)))
	}
	return counts
}

func (a *assembly) noteDamage(o blobs.Object) {
	a.metrics.Damaged.Inc()
	a.activity.Add(wire.Entry{Actor: policy.Operator.Name, Action: "damage", Subject: o.Key(), Digest: o.Content})
	a.log.Error("a stored object is damaged", "key", o.Key())
}
