// Package metrics counts what the mirror does, for Prometheus and for the web page.
package metrics

import (
	"errors"
	"hash/maphash"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// Metrics is one server's counters.
type Metrics struct {
	factory  promauto.Factory
	registry *prometheus.Registry

	// The totals that the web page also draws.
	Hits, Misses, Served, Saved, OriginBytes atomic.Int64

	// Clock dates the samples. Nil is the system's.
	Clock *clock.Clock

	history history
	size    storeSize
	waitsMu sync.Mutex
	waits   *memo.Memo[Download, int]

	Requests     *prometheus.CounterVec
	OriginErrors *prometheus.CounterVec
	OriginQuota  *prometheus.GaugeVec
	StoreLatency *prometheus.HistogramVec
	StoreErrors  *prometheus.CounterVec
	Jobs         *prometheus.CounterVec
	Changed      prometheus.Counter
	Damaged      prometheus.Counter
}

const namespace = "planton_mirror"

// New returns counters in a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{factory: promauto.With(registry), registry: registry}
	m.size.seed = maphash.MakeSeed()
	m.waits = memo.New[Download, int](1<<14, nil)

	m.total("hits", "Downloads by clients that the mirror served from what it held.", &m.Hits)
	m.total("misses", "Downloads by clients that had to wait for an origin.", &m.Misses)
	m.total("served_bytes", "Bytes of artifacts sent to clients.", &m.Served)
	m.total("saved_bytes", "Bytes that zstd and deltas saved over originals.", &m.Saved)
	m.total("origin_bytes", "Bytes downloaded from origins.", &m.OriginBytes)
	m.collect("store_bytes", "Bytes of content in the store, in all its forms.", nil, m.collectSize)

	m.Requests = m.counters("requests", "Requests answered.", "route", "status")
	m.OriginErrors = m.counters("origin_errors", "Fills that failed, by error code.", "code")
	m.StoreErrors = m.counters("store_errors", "Store calls that failed.", "op")
	m.Jobs = m.counters("jobs", "Background jobs finished.", "task", "result")
	m.Changed = m.counter("changed_assets", "Times that an origin offered other bytes under a held name.")
	m.Damaged = m.counter("damaged_objects", "Stored objects found not to match their digest.")

	m.OriginQuota = m.factory.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: namespace,
		Name:      "origin_quota_remaining",
		Help:      "API requests left in the origin's current window.",
	}, []string{"host"})
	m.StoreLatency = m.factory.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: namespace,
		Name:      "store_seconds",
		Help:      "Time taken by store calls.",
		Buckets:   prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"op"})
	return m
}

func counterOpts(name, help string) prometheus.CounterOpts {
	return prometheus.CounterOpts{Namespace: namespace, Name: name + "_total", Help: help}
}

func (m *Metrics) counter(name, help string) prometheus.Counter {
	return m.factory.NewCounter(counterOpts(name, help))
}

func (m *Metrics) counters(name, help string, labels ...string) *prometheus.CounterVec {
	return m.factory.NewCounterVec(counterOpts(name, help), labels)
}

// total reports a number that the web page also reads.
func (m *Metrics) total(name, help string, value *atomic.Int64) {
	m.factory.NewCounterFunc(counterOpts(name, help), func() float64 { return float64(value.Load()) })
}

// Gauge reports a value that its owner keeps.
func (m *Metrics) Gauge(name, help string, read func() int64) {
	opts := prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}
	m.factory.NewGaugeFunc(opts, func() float64 { return float64(read()) })
}

// Gauges is Gauge for several values that one label tells apart.
func (m *Metrics) Gauges(name, help, label string, read func() map[string]int64) {
	m.collect(name, help, []string{label}, func(report reporter) {
		for key, value := range read() {
			report(value, key)
		}
	})
}

// reporter takes one value of a gauge, and its labels.
type reporter func(value int64, labels ...string)

// collect registers a gauge that has the values which read reports, and may have none.
func (m *Metrics) collect(name, help string, labels []string, read func(reporter)) {
	desc := prometheus.NewDesc(namespace+"_"+name, help, labels, nil)
	m.registry.MustRegister(gauge{desc: desc, read: read})
}

type gauge struct {
	desc *prometheus.Desc
	read func(reporter)
}

func (g gauge) Describe(to chan<- *prometheus.Desc) { to <- g.desc }

func (g gauge) Collect(to chan<- prometheus.Metric) {
	g.read(func(value int64, labels ...string) {
		to <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(value), labels...)
	})
}

// collectSize reports nothing until the size is known, since a zero would be drawn as one.
func (m *Metrics) collectSize(report reporter) {
	if size, known := m.StoreSize(); known {
		report(size)
	}
}

// Handler serves the Prometheus text format.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// ObserveStore is for [store.Intercept].
func (m *Metrics) ObserveStore(call store.Call, do func() error) error {
	began := time.Now()
	err := do()
	m.StoreLatency.WithLabelValues(call.Op).Observe(time.Since(began).Seconds())
	if errors.Is(err, artifact.ErrUnavailable) {
		m.StoreErrors.WithLabelValues(call.Op).Inc()
	}
	if err == nil {
		m.size.observe(call)
	}
	return err
}

// ObserveOrigin notes the quota that a response reports.
func (m *Metrics) ObserveOrigin(resp *http.Response) {
	if left, err := strconv.ParseFloat(resp.Header.Get("X-Ratelimit-Remaining"), 64); err == nil {
		m.OriginQuota.WithLabelValues(resp.Request.URL.Host).Set(left)
	}
}

// ObserveJob counts a finished job.
func (m *Metrics) ObserveJob(job string, err error) {
	result := "ok"
	if err != nil {
		result = "error"
	}
	m.Jobs.WithLabelValues(job, result).Inc()
}
